"""Runs an attack on the test frames. The attack only proposes: its budget and its success are judged here."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.attacks.budget import radii
from amc_tasks.attacks.shards import rows_of
from amc_tasks.attacks.victims import Victims
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK, complex_normal
from amc_tasks.core.units import to_db
from amc_tasks.learning.classifier import Decider
from amc_tasks.learning.hardware import repeatable_arithmetic

_BATCHES_AT_ONCE = 4  # a backward pass repacks the weights each time, so it pays to be larger than inference
_WHOLE = (0, 1)  # the first shard of one


Propose = Callable[[Victims], Tensor]  # an attack's function, bound to its parameters


def perturb(
    propose: Propose,
    classifier: Decider,
    frames: Frames,
    budget: float | None,
    psr_db: float | None,
    seed: int,
    shard: tuple[int, int] = _WHOLE,
) -> Arrays:
    """`direction` is in units of the budget. Without one, it serves every budget."""
    radius, rows = radii(frames, 1 if budget is psr_db is None else budget, psr_db), rows_of(shard, len(frames))
    direction = _proposals(propose, classifier, frames, rows, radius, seed) / radius[rows]
    return {"direction": direction / _norms(direction).clip(min=1)}


def perturb_universally(
    propose: Propose, classifier: Decider, frames: Frames, budget: float | None, psr_db: float | None, seed: int
) -> Arrays:
    """The attack sees all of `frames`, which are training frames, at once, and finds one direction for any frame."""
    everything, radius = slice(0, len(frames)), radii(frames, budget, psr_db)
    found = _proposals(propose, classifier, frames, everything, radius, seed, batch_size=len(frames))[:1]
    return {"direction": found / _norms(found)}


def search(propose: Propose, classifier: Decider, frames: Frames, seed: int, shard: tuple[int, int] = _WHOLE) -> Arrays:
    """For an attack that seeks the smallest perturbation, with no budget."""
    return {"found": _proposals(propose, classifier, frames, rows_of(shard, len(frames)), radii(frames, None, 0), seed)}


def perturb_least(searched: Arrays, classifier: Decider, frames: Frames) -> Arrays:
    """Judges what a `search` found. `enough` is each perturbation's norm, or infinite where it fails."""
    found = searched["found"]
    enough = np.where(
        classifier.decide(frames.samples + found)[:, None] != frames.labels[:, None], _norms(found), np.inf
    )
    enough[classifier.decide(frames.samples) != frames.labels] = 0
    psr_db = np.full((len(frames.classes), frames.counts.max()), np.nan)
    psr_db[frames.labels, frames.ranks] = 2 * to_db(enough / _norms(frames.samples))[:, 0]
    return {"direction": found / _norms(found).clip(min=1e-30), "enough": enough, "fooling_psr_db": psr_db}


def _proposals(
    propose: Propose,
    classifier: Decider,
    frames: Frames,
    rows: slice,
    radius: NDArray[Any],
    seed: int,
    batch_size: int | None = None,
) -> Samples:
    def proposal(batch: slice) -> Tensor:
        @cache
        def noise(draw: int) -> Samples:
            return frames.random(seed, f"attack {draw}", lambda s: complex_normal(s, BLOCK, frames.length), batch)

        samples, labels, own_radius = (classifier.tensor(a[batch]) for a in (frames.samples, frames.labels, radius))
        victims = Victims(classifier, samples, labels, own_radius, lambda draw: classifier.tensor(noise(draw)))
        return propose(victims).detach().to(samples.dtype)

    size = batch_size or _BATCHES_AT_ONCE * classifier.batch_size
    batches = [slice(start, min(start + size, rows.stop)) for start in range(rows.start, rows.stop, size)]
    if not batches:  # a recording can have fewer test frames than its plan expected
        return frames.samples[:0]
    with repeatable_arithmetic():
        found = torch.cat([proposal(batch) for batch in batches])
    if not found.isfinite().all():
        raise ValueError("the attack returned NaN or infinite samples")
    return found.cpu().numpy()


def _norms(frames: Samples) -> NDArray[np.float32]:
    return np.asarray(np.linalg.norm(frames, axis=1, keepdims=True))
