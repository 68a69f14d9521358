"""Gradient-ascent filters. They differ in how free parameters become taps."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from amc_sweep import Arrays
from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.eavesdropper.keys.ascent import Ascent
from amc_tasks.eavesdropper.schemes.fir import autocorrelations


def unconstrained(design: Design, taps: int, **ascent: Any) -> Arrays:
    return _train(design, taps, taps, lambda free: free, Ascent(**ascent))


def first_tap_constrained(design: Design, taps: int, beta: float, **ascent: Any) -> Arrays:
    def taps_of(free: Tensor) -> Tensor:
        others = math.sqrt(1 - beta**2) * free / torch.linalg.vector_norm(free, dim=-1, keepdim=True)
        return functional.pad(others, (1, 0), value=beta)

    return _train(design, taps, taps - 1, taps_of, Ascent(**ascent))


def root_training(design: Design, taps: int, beta: float, **ascent: Any) -> Arrays:
    return _train(design, taps, taps - 1, lambda free: taps_with_zeros(_within_radius(free, beta)), Ascent(**ascent))


def taps_with_zeros(zeros: Tensor) -> Tensor:
    """The coefficients of Π (1 − z_k·z⁻¹), along the last axis."""
    taps = torch.ones_like(zeros[..., :1])
    for zero in zeros.unbind(-1):
        taps = functional.pad(taps, (0, 1)) - zero[..., None] * functional.pad(taps, (1, 0))
    return taps


def _within_radius(free: Tensor, radius: float) -> Tensor:
    """radius·tanh|w|·w/|w|: any complex w, mapped into the open disc."""
    return radius * free.abs().tanh() * free.sgn()


def _train(design: Design, taps: int, size: int, taps_of: Callable[[Tensor], Tensor], ascent: Ascent) -> Arrays:
    frames, tensor = design.frames, design.classifier.tensor
    spans, classes = tensor(frames.bursts[:, frames.margin - taps + 1 : frames.window.stop]), tensor(frames.labels)
    correlations = tensor(autocorrelations(frames, taps))

    def transmit(free: Tensor, rows: Tensor) -> Tensor:
        h = taps_of(free)
        # Scaled for each class: with one scale for all, the optimiser would starve a class of power.
        powers = torch.einsum("rk,ckl,rl->rc", h.conj(), correlations, h).real
        filtered = torch.einsum("bnk,rk->rbn", spans[rows].unfold(1, taps, 1), h.flip(-1).to(spans.dtype))
        return filtered * powers.rsqrt().float()[:, classes[rows], None]

    return {"taps": taps_of(ascent.best(design, size, transmit)).cpu().numpy()}
