"""Guesses at the time that each stage's cells take, and the cores that they can use."""

from collections.abc import Sequence

from amc_sweep import Column, Effort, Settings, each, either, first_given
from amc_tasks.eavesdropper.keys.pieces import FRAMES_PER_STEP, RESTARTS_IN_A_PIECE
from amc_tasks.wiring import frame_source
from amc_tasks.wiring.classifiers import seconds
from amc_tasks.wiring.sources import FrameSet, Sources

SIZED_BY = ("test_frames", *frame_source.SIZED_BY)
FLOOR = Effort(1e-5)
_EVE_S_PER_SAMPLE, _BOB_S_PER_SAMPLE, _EMISSION_S_PER_SAMPLE = 3e-9, 15e-9, 50e-9  # besides any classifier's
_WHOLE_S_PER_SAMPLE, _PILOTS_S_PER_SAMPLE = 4e-7, 1.5e-6  # more, for a Bob who works on whole bursts
_EVE_COPIES, _BOB_COPIES, _WHOLE_COPIES, _EMISSION_COPIES, _CRAFTING_COPIES = 8, 10, 24, 8, 6  # of their bursts
_STEP_S = 5e-4  # besides the classifier's, in training a key


def eve(candidates: Sequence[tuple[Column, Column]], test: FrameSet, validation: FrameSet, validates: Column) -> Column:
    """For each Eve's model, and where she is tried."""
    samples = test.samples + either(validates, validation.samples, 0)
    memory_bytes = _EVE_COPIES * (test.memory_bytes + either(validates, validation.memory_bytes, 0))
    each_s = (
        either(is_tried, seconds(model, "decision_us", samples) + _EVE_S_PER_SAMPLE * samples, 0)
        for model, is_tried in candidates
        if is_tried.any()
    )
    return each(Effort, each(lambda *parts_s: sum(parts_s), *each_s), memory_bytes=memory_bytes)


def bob(model: Column, test: FrameSet, is_whole: Column, has_pilots: Column) -> Column:
    per_sample_s = _BOB_S_PER_SAMPLE + is_whole * _WHOLE_S_PER_SAMPLE + has_pilots * _PILOTS_S_PER_SAMPLE
    work_s = seconds(model, "decision_us", test.samples) + per_sample_s * test.samples
    return each(Effort, work_s, memory_bytes=test.memory_bytes * either(is_whole, _WHOLE_COPIES, _BOB_COPIES))


def emission(test: FrameSet) -> Column:
    return each(Effort, _EMISSION_S_PER_SAMPLE * test.samples, memory_bytes=_EMISSION_COPIES * test.memory_bytes)


def crafting(p: Settings, data: Sources, frames: FrameSet, scope: Column) -> Column:
    keys = either(scope == "per_class", len(data.classes), 1)
    steps, restarts = p.passed_to("attack", "key_steps"), first_given(p.passed_to("attack", "key_restarts"), 1)
    pieces = -(-restarts // RESTARTS_IN_A_PIECE)
    step_s = seconds(p.model, "gradient_us", restarts * FRAMES_PER_STEP * data.length) + pieces * _STEP_S
    work_s = first_given(keys * steps * step_s, seconds(p.model, "gradient_us", frames.samples))
    return each(Effort, work_s, either(keys > 1, keys, pieces), _CRAFTING_COPIES * frames.memory_bytes)
