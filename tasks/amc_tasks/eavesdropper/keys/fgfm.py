"""The fast gradient filter method: one step from the filter that only delays."""

import numpy as np
import torch
from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.attacks.principal import principal_direction
from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.eavesdropper.schemes.fir import autocorrelations, delayed_copies

_SMALLEST_EIGENVALUE = 1e-10


def tap_gradients(input_gradients: Tensor, copies: Tensor) -> Tensor:
    """g_k = Σ G[n]·conj(s[n − k]) for each frame, where `copies` holds s[n − k] as (frames, n, k)."""
    return torch.einsum("fn,fnk->fk", input_gradients.to(copies.dtype), copies.conj())


def craft(design: Design, taps: int) -> Arrays:
    copies = design.classifier.tensor(delayed_copies(design.frames, taps).astype(complex))
    noise, centre = design.noise(len(design.frames)), design.classifier.tensor(np.eye(taps, dtype=complex)[taps // 2])
    # Oversampled signals hardly change under most tap directions. Unwhitened, the step would be a mere delay.
    values, vectors = np.linalg.eigh(autocorrelations(design.frames, taps).mean(0))
    whiten = design.classifier.tensor(vectors / np.sqrt(values.clip(_SMALLEST_EIGENVALUE)) @ vectors.conj().T)

    def received(filter_taps: Tensor) -> Tensor:
        sent = (copies @ filter_taps).to(noise.dtype)
        return design.received(sent / sent.abs().square().mean().sqrt(), noise)

    rows = tap_gradients(design.gradients(received(centre)), copies) @ whiten.T
    step = principal_direction(rows, lambda direction: design.loss(received(centre + whiten @ direction)))
    return {"taps": (centre + whiten @ step).cpu().numpy()}
