"""Guesses at the time that each stage's cells take, and the cores that they can use."""

import math
from typing import Any

from amc_sweep import Column, Effort, each
from amc_tasks.eavesdropper.keys.pieces import FRAMES_PER_STEP, RESTARTS_IN_A_PIECE
from amc_tasks.wiring.classifiers import seconds
from amc_tasks.wiring.sources import Sources

FLOOR = Effort(1e-5)
_EVE_S_PER_SAMPLE, _BOB_S_PER_SAMPLE, _EMISSION_S_PER_SAMPLE = 3e-9, 15e-9, 50e-9  # besides any classifier's
_STEP_S = 5e-4  # besides the classifier's, in training a key


def eve(model: Column, samples: Column) -> Column:
    return each(Effort, seconds(model, "decision_us", samples) + _EVE_S_PER_SAMPLE * samples)


def bob(model: Column, samples: Column) -> Column:
    return each(Effort, seconds(model, "decision_us", samples) + _BOB_S_PER_SAMPLE * samples)


def emission(samples: Column) -> Column:
    return each(Effort, _EMISSION_S_PER_SAMPLE * samples)


def crafting(model: Column, attack: Column, scope: Column, data: Sources, frames: Column) -> Column:
    def effort(model: str, attack: Any, scope: str, samples: int, length: int) -> Effort:
        settings, keys = attack.arguments if attack else {}, len(data.classes) if scope == "per_class" else 1
        if "key_steps" not in settings:
            return Effort(seconds(model, "gradient_us", samples), keys)
        restarts = settings.get("key_restarts", 1)
        pieces = math.ceil(restarts / RESTARTS_IN_A_PIECE)
        step_s = seconds(model, "gradient_us", restarts * FRAMES_PER_STEP * length) + pieces * _STEP_S
        return Effort(keys * settings["key_steps"] * step_s, keys if keys > 1 else pieces)

    return each(effort, model, attack, scope, data.samples_in(frames), data.length)
