"""Tries a user's model on a few labelled frames, before the sweep, and says what the grid has wrong about it."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import Arrays, InputError
from amc_sweep.core.errors import describe
from amc_tasks.core.frames import Frames
from amc_tasks.gradients import loss_gradient
from amc_tasks.learning.hardware import assigned_device
from amc_tasks.learning.own.logits import WrongOutputs
from amc_tasks.learning.own.network import LAYOUTS, Declared
from amc_tasks.models.network import Network

_LENGTHS = [2**power for power in range(5, 13)]
_SCALINGS = ("none", "power", "radioml")
_KEPT_FRAMES, _BATCH = 32, 64
_FEWEST_OF_A_CLASS = 8
_MOST_FLAT = 0.1  # of the frames
_FAR_BETTER = 0.3  # in accuracy
_ELSEWHERE, _AT_HOME = 0.5, 0.2  # shares of a class's frames
_OVERRULE = "If the entry is right, add `check: false`"


def check(name: str, declared: Declared, frames: Frames, judges_answers: bool) -> Arrays:
    """Returns some of the frames, on which a worker can try its tuned path."""
    try:
        network = _running(declared, frames)
        rows = np.linspace(0, len(frames) - 1, _KEPT_FRAMES, dtype=int)
        _require_steady(network, torch.tensor(frames.samples[rows]))
        if judges_answers:
            _require_gradients(network, torch.tensor(frames.samples[rows]), torch.tensor(frames.labels[rows]))
        if judges_answers and frames.counts.min() >= _FEWEST_OF_A_CLASS:
            answers = _answers(network, frames)
            _require_best_reading(declared, frames, float(np.mean(answers == frames.labels)))
            _require_order(declared, frames, answers)
    except InputError as error:
        raise InputError(f"the model {name}: {error}") from None
    return {"frames": frames.samples[rows], "labels": frames.labels[rows]}


def _running(declared: Declared, frames: Frames) -> Network:
    try:
        return declared.network(frames.length, frames.classes, assigned_device())
    except Exception as error:
        if isinstance(error, InputError) and not isinstance(error, WrongOutputs) and not declared.is_built_in:
            raise
        layouts = [declared.layout, *(layout for layout in LAYOUTS if layout != declared.layout)]
        for length, layout in ((length, layout) for length in (frames.length, *_LENGTHS) for layout in layouts):
            if _tried(replace(declared, layout=layout), length, frames):
                faults = [f"it takes `input: {layout}`, not {declared.layout}"] * (layout != declared.layout)
                faults += [f"it takes frames of {length} samples, and these have {frames.length}"] * (
                    length != frames.length
                )
                raise InputError("; ".join(faults)) from None
        raise InputError(
            str(error)
            if isinstance(error, InputError)
            else f"it fails on frames of {frames.length} samples, in every layout: {describe(error)}"
        ) from None


def _tried(declared: Declared, length: int, frames: Frames) -> Network | None:
    try:
        return declared.network(length, frames.classes, assigned_device())
    except Exception:
        return None


def _require_steady(network: Network, samples: Tensor) -> None:
    with torch.no_grad():
        together, apart = network(samples)[:4], network(samples[:4])
    if not together.isfinite().all():
        raise InputError("it gives NaN or infinite logits; check `scaling`")
    if not torch.allclose(together, apart, rtol=0, atol=1e-3 * float(together.abs().max())):
        raise InputError("a frame's logits depend on chance or on other frames; call `.eval()` before you export it")
    if not network(samples[:4].clone().requires_grad_()).requires_grad:
        raise InputError(
            "no gradient passes through it, so every attack would fail; remove `no_grad` or `detach` from it"
        )


def _require_gradients(network: Network, samples: Tensor, labels: Tensor) -> None:
    if (flat := int((loss_gradient(network, samples, labels) == 0).all(1).sum())) > _MOST_FLAT * len(samples):
        raise InputError(
            f"its gradient is zero on {flat} of {len(samples)} frames, so attacks would fail and it would seem robust; "
            f"make it return its logits. {_OVERRULE}"
        )


def _answers(network: Network, frames: Frames) -> NDArray[np.intp]:
    with torch.no_grad():
        return torch.cat([network(batch).argmax(1) for batch in torch.tensor(frames.samples).split(_BATCH)]).numpy()


def _require_best_reading(declared: Declared, frames: Frames, accuracy: float) -> None:
    """A network that flattens its input runs on any layout and any scale, and is then merely wrong."""
    if accuracy + _FAR_BETTER >= 1:
        return
    others = {f"input: {own}": replace(declared, layout=own) for own in LAYOUTS if own != declared.layout}
    others |= {f"scaling: {own}": replace(declared, scaling=own) for own in _SCALINGS if own != declared.scaling}
    for line, other in others.items():
        network = _tried(other, frames.length, frames)
        if network and (better := np.mean(_answers(network, frames) == frames.labels)) > accuracy + _FAR_BETTER:
            raise InputError(
                f"it is right on {accuracy:.0%} of {len(frames)} frames, and on {better:.0%} with `{line}`. {_OVERRULE}"
            )


def _require_order(declared: Declared, frames: Frames, answers: NDArray[np.intp]) -> None:
    """In a wrong order, some classes each go to an output of their own, which has another's name."""
    outputs = [*frames.classes, *(name for name in declared.classes if name not in frames.classes)]
    shares = np.array(
        [
            np.bincount(answers[frames.labels == own], minlength=len(outputs)) / count
            for own, count in enumerate(frames.counts)
        ]
    )
    usual = shares.argmax(1)
    is_moved = (shares.max(1) >= _ELSEWHERE) & (shares.diagonal() <= _AT_HOME) & (np.bincount(usual)[usual] == 1)
    if is_moved.sum() > 1:
        moves = ", ".join(f"{outputs[usual[own]]} for {frames.classes[own]}" for own in np.flatnonzero(is_moved))
        raise InputError(f"`classes` seems to be in the wrong order, since it answers {moves}. {_OVERRULE}")
