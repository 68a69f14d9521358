"""Wires the `transfer` study."""

from typing import Any

import numpy as np
import xarray as xr

from amc_sweep import Column, Effort, InputError, Settings, Study, TableStage, Variable, bind, each, warm
from amc_tasks.transfer.attacker import Attacker
from amc_tasks.transfer.parameters import BUDGET, PARAMETERS, SYNTHETIC, SYNTHETIC_SNR_DB, paper_recipe
from amc_tasks.units import to_db
from amc_tasks.wiring import classifiers
from amc_tasks.wiring.sources import Sources, snr_range

_CLASSIFY = TableStage("classify", "amc_tasks.transfer.classify:classify", ("budget", "psr_db"), gpu=True)
_RADIOML_NORM = 1.05  # of a frame with sum|x| = 1, times the square root of its length
_UNIVERSAL_FRAMES = 500  # of each class


def wire(p: Settings) -> dict[str, Variable]:
    usual_snr_db = snr_range(p, "data_snr_db") or SYNTHETIC_SNR_DB
    data = Sources(
        p, SYNTHETIC, lambda snr_db: bind("amc_tasks.signals.radioml:received", snr_db=snr_db or usual_snr_db)
    )
    scale = data.test_scale(data.train())
    test, trained = data.test(p.test_snr_db, scale=scale), classifiers.Trainer(p, data, paper_recipe, p.features).train

    def defended(replica: int) -> classifiers.Trained:
        """With the weights of its member on the target's features."""
        defence, harden = p.options("defence"), p.pick("defence", part="training")
        members = {name: trained(p.model, name, harden=harden, replica=replica).classifier for name in ("iq", "dft")}
        classifier = each(_guarded, defence, p.pick("defence", part="inference"), p.features, **members)
        return classifiers.Trained(trained(p.model, p.features, harden=harden, replica=replica).weights, classifier)

    target, surrogate = defended(replica=0), each(lambda own, target: own or target, p.source_model, p.model)
    sources = {
        "iq": lambda: trained(surrogate, "iq"),
        "dft": lambda: trained(surrogate, "dft"),
        "self": lambda: target,
        "twin": lambda: defended(replica=1),
    }
    named = {name: sources[name]().classifier for name in p.source.values.flat}
    source = each(lambda name, /, **classifiers: classifiers[name], p.source, **named)

    size, attack = _size(p), p.options("attack")
    _note_power_ratios(p, data)
    frames = each(lambda a, *both: both[a.kind == "universal"], attack, test, data.train(most=_UNIVERSAL_FRAMES))
    source_model = each(lambda name, own, other: other if name in ("iq", "dft") else own, p.source, p.model, surrogate)
    attacker = each(Attacker, attack, p.pick("attack"), source, source_model, frames, data.samples_in(frames), p.seed)
    least, perturbation = each(Attacker.least, attacker), each(Attacker.perturbation, attacker, **size)
    effort = each(Effort, classifiers.seconds(p.model, "decision_us", data.samples_in(test)))
    on_test = {"classifier": target.classifier, "frames": test, "half_width": p.ci_half_width}
    is_attacked = perturbation.notnull()
    attacked = _CLASSIFY(
        effort, **on_test, perturbation=perturbation, **{name: s.where(is_attacked) for name, s in size.items()}
    )
    clean = _CLASSIFY(effort, **on_test, perturbation=None, budget=None, psr_db=None)
    return {
        **classifiers.score_variables(attacked, "", "Target's", data.classes),
        "clean_accuracy": Variable(clean, "accuracy", "Target's accuracy with no attack"),
        "achieved_psr_db": Variable(attacked, "psr_db", "Perturbations' power over the frames'", "dB"),
        **({"fooling_psr_db": _per_frame(least, data)} if least.notnull().any() else {}),
        "test_scale": Variable(scale, "test_scale", "Factor that brought test_data to the training set's power"),
        **classifiers.training_variables(target.weights, p.epochs, data.classes),
    }


def _size(p: Settings) -> dict[str, Column]:
    """The budget, in one of its two forms."""
    if p.psr_db.isnull().all():
        return {"budget": p.default("budget", BUDGET), "psr_db": p.psr_db}
    if p.budget.notnull().any() or p.psr_db.isnull().any():
        raise InputError("give budget or psr_db, not both", "psr_db")
    return {"budget": p.budget, "psr_db": p.psr_db}


def _note_power_ratios(p: Settings, data: Sources) -> None:
    """A norm in the data's own units means little until it is set beside the frames'."""
    frame_norm = xr.where(data.frame_norm.notnull(), data.frame_norm, _RADIOML_NORM / np.sqrt(data.length))
    in_use = {
        "budget": p.attack != "none",
        "defence_budget": p.defence == "adversarial",
        "smoothing_noise": p.defence == "smoothing",
    }
    for name, is_used in in_use.items():
        if is_used.any() and (largest := float(getattr(p, name).fillna(0).max())):
            ratios = " or ".join(f"{2 * to_db(largest / norm):.1f} dB" for norm in np.unique(frame_norm))
            p.notes.append(f"A {name} of {largest:g} is a perturbation-to-signal ratio of {ratios} on a typical frame")


def _guarded(defence: Any, inference: Any, own_features: str, **members: Any) -> Any:
    chosen = [members[features] for features in defence.features or [own_features]]
    return warm(inference.code.reference, members=chosen, **inference.arguments) if inference else chosen[0]


def _per_frame(least: Column, data: Sources) -> Variable:
    inner = {"modulation": data.classes, "frame": range(data.most_test_frames)}
    return Variable(least, "fooling_psr_db", "Smallest power found to fool the source, over the frame's", "dB", inner)


STUDY = Study(
    "transfer",
    "How well attacks on one classifier transfer to another, on IQ or DFT features (Sahay et al.).",
    PARAMETERS,
    wire,
    figures="amc_tasks.figures.transfer:draw",
    starter={
        "features": "[iq, dft]",
        "attack": "[noise, fgsm, bim]",
        "budget": "{start: 0, stop: 0.02, step: 0.005}",
        "train_frames": "1500",
        "test_frames": "200",
        "epochs": "5",
    },
)
