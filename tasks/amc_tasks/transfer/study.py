"""Wires the `transfer` study.

test frames ─▶ the attacker adds a perturbation, made on a source model ─▶ the defended target classifies
"""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from amc_sweep import (
    Column,
    Effort,
    InputError,
    Settings,
    Study,
    TableStage,
    Value,
    Variable,
    bind,
    choose,
    each,
    either,
    first_given,
    only,
    warm,
)
from amc_tasks.core.units import to_db
from amc_tasks.transfer.defences.catalogue import Defence
from amc_tasks.transfer.parameters import BUDGET, PARAMETERS, SYNTHETIC, SYNTHETIC_SNR_DB, paper_recipe
from amc_tasks.wiring.attacker import Attacker
from amc_tasks.wiring.channels import ChosenChannel
from amc_tasks.wiring.classifiers import TESTS_SIZED_BY, Trained, Trainer, seconds, testing_bytes
from amc_tasks.wiring.own_models import is_own
from amc_tasks.wiring.scoring import Scoring
from amc_tasks.wiring.sections import SECTIONS
from amc_tasks.wiring.sources import Sources, snr_range

_CLASSIFY = TableStage(
    "classify", "amc_tasks.transfer.classify:classify", ("budget", "psr_db"), gpu=True, sized_by=TESTS_SIZED_BY
)
_RADIOML_NORM = 1.05  # of a frame with sum|x| = 1, times the square root of its length
_UNIVERSAL_FRAMES = 500  # of each class


def wire(p: Settings) -> dict[str, Variable]:
    data = _frames(p)
    scale = data.test_scale()
    if (own := is_own(p, p.model)).any():  # a model that came trained gets the frames as they were recorded
        scale = only(scale, ~own)
    test = data.test(p.test_snr_db, scale=scale)
    trainer, scoring = Trainer(p, data, paper_recipe, p.features), Scoring(p, data.classes)
    target = _defended(p, trainer, replica=0)
    attacker = Attacker(
        p,
        _at_its_scale(p, _source(p, trainer, target), data.test_scale()),
        test,
        train=data.train(most=_UNIVERSAL_FRAMES),
    )
    size = _size(p)
    perturbation = attacker.perturbation(**size)
    _note_power_ratios(p, data, size["budget"])

    effort = each(
        Effort, seconds(p.model, "decision_us", test.samples), memory_bytes=testing_bytes(target, test, copies=7)
    )
    on_test = {"judge": scoring.judge(target.classifier), "frames": test.frames}
    spent = {name: column.where(perturbation.notnull()) for name, column in size.items()}
    attacked = _CLASSIFY(effort, **on_test, perturbation=perturbation, **spent)
    clean = _CLASSIFY(effort, **on_test, perturbation=None, budget=None, psr_db=None)

    others = {
        "clean_accuracy": Variable(clean, "accuracy", "Target's accuracy with no attack"),
        "achieved_psr_db": Variable(attacked, "psr_db", "Perturbations' power over the frames'", "dB"),
        "test_scale": Variable(scale, "test_scale", "Factor that brought test_data to the training set's power"),
        **trainer.variables(target),
    }
    if (least := attacker.least()).notnull().any():
        inner = {"modulation": data.classes, "frame": range(int(test.most_of_a_class.max()))}
        meaning = "Smallest power found to fool the source, over the frame's"
        others["fooling_psr_db"] = Variable(least, "fooling_psr_db", meaning, "dB", inner)
    return scoring.variables(attacked, "", "Target's", **others)


def _frames(p: Settings) -> Sources:
    if p.given("channel") and (p.data != "synthetic").any():
        raise InputError(
            "channel shapes synthetic frames, and a recording has been through its own; remove it", "channel"
        )
    channel = ChosenChannel.of(p)
    signal = bind("amc_tasks.transfer.reception:received", channel=channel.function, reach=channel.reach)
    return Sources(p, SYNTHETIC, signal, snr_range(p, "data_snr_db") or SYNTHETIC_SNR_DB)


def _defended(p: Settings, trainer: Trainer, replica: int) -> Trained:
    """The defence's whole classifier, with the weights of its member on the target's features."""
    harden, steps = p.pick("defence", part="training"), p.passed_to("defence", "defence_steps")

    def member(features: Value) -> Trained:
        return trainer.train(p.model, features, harden=harden, hardening_gradients=steps, replica=replica)

    def guarded(defence: Defence, inference: Value, own_features: str, **classifiers: Any) -> Value:
        members = [classifiers[features] for features in defence.features or [own_features]]
        return warm(inference, members=members) if inference else members[0]

    members = {features: member(features).classifier for features in ("iq", "dft")}
    whole = each(guarded, p.options("defence"), p.pick("defence", part="inference"), p.features, **members)
    return replace(
        member(p.features), classifier=whole, passes=first_given(p.passed_to("defence", "smoothing_draws"), 1)
    )


def _source(p: Settings, trainer: Trainer, target: Trained) -> Trained:
    surrogate = first_given(p.source_model, p.model)

    def named(name: str) -> Trained:
        if name in ("iq", "dft"):
            return trainer.train(surrogate, features=name)
        return target if name == "self" else _defended(p, trainer, replica=1)

    sources = {name: named(name) for name in p.source.values.flat}
    by_source = ({name: getattr(own, field.name) for name, own in sources.items()} for field in fields(Trained))
    return Trained(*(choose(p.source, **columns) for columns in by_source))


def _at_its_scale(p: Settings, source: Trained, scale: Column) -> Trained:
    """`test_data` is at the target's scale, which is not the source's if just one of them came trained."""
    exponent = is_own(p, p.model).astype(int) - is_own(p, source.model).astype(int)
    if not (differs := (exponent != 0) & scale.notnull()).any():
        return source
    rescaled = warm("amc_tasks.learning.rescaled:Rescaled", inner=source.classifier, scale=scale, exponent=exponent)
    return replace(source, classifier=either(differs, rescaled, source.classifier))


def _size(p: Settings) -> dict[str, Column]:
    """The budget, in one of its two forms."""
    if p.psr_db.isnull().all():
        return {"budget": p.default("budget", BUDGET), "psr_db": p.psr_db}
    if p.budget.notnull().any() or p.psr_db.isnull().any():
        raise InputError("give budget or psr_db, not both", "psr_db")
    return {"budget": p.budget, "psr_db": p.psr_db}


def _note_power_ratios(p: Settings, data: Sources, budget: Column) -> None:
    """A norm in the data's own units means little until it is set beside the frames'."""
    frame_norms = np.unique(first_given(data.frame_norm, _RADIOML_NORM / data.length**0.5))
    norms = {"budget": budget.where(p.attack != "none")}
    norms |= {name: p.passed_to("defence", name) for name in ("defence_budget", "smoothing_noise")}
    for name, column in norms.items():
        if largest := float(column.fillna(0).max()):
            ratios = " or ".join(f"{2 * to_db(largest / norm):.1f} dB" for norm in frame_norms)
            p.notes.append(f"A {name} of {largest:g} is a perturbation-to-signal ratio of {ratios} on a typical frame")


STUDY = Study(
    "transfer",
    "How well attacks on one classifier transfer to another, on IQ or DFT features (Sahay et al.).",
    PARAMETERS,
    wire,
    figures="amc_tasks.transfer.figures:draw",
    sections=SECTIONS,
    starter={
        "features": "[iq, dft]",
        "attack": "[noise, fgsm, bim]",
        "budget": "{start: 0, stop: 0.02, step: 0.005}",
        "train_frames": "1500",
        "test_frames": "200",
        "epochs": "5",
    },
)
