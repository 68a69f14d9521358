"""Trains the poles of an all-pass filter."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.core.units import mean_power
from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.eavesdropper.keys.ascent import Ascent

_START = 3.0  # a radius starts near beta × sigmoid of this


def craft(design: Design, poles: int, beta: float, **ascent: Any) -> Arrays:
    frames, tensor = design.frames, design.classifier.tensor
    # The lead-in is far longer than the response, so a circular filter is the causal one within the frame.
    spectra = torch.fft.fft(tensor(frames.bursts[:, : frames.window.stop]))
    radians = 2 * np.pi * np.fft.fftfreq(spectra.shape[1])
    delay = tensor(np.exp(-1j * radians).astype(np.complex64))
    # Only poles close to the circle and inside the signals' band disperse them, so angles are in units of it.
    band = float(np.sqrt(np.average(radians**2, weights=mean_power(spectra.cpu().numpy(), axis=0))))

    def poles_of(free: Tensor) -> Tensor:
        return torch.polar(beta * torch.sigmoid(_START + 2 * free.real), band * free.imag)

    def transmit(free: Tensor, rows: Tensor) -> Tensor:
        p = poles_of(free).to(spectra.dtype)[..., None]
        response = ((delay - p.conj()) / (1 - p * delay)).prod(1)
        filtered: Tensor = torch.fft.ifft(response[:, None] * spectra[rows])
        return filtered[..., frames.margin :]

    return {"poles": poles_of(Ascent(**ascent).best(design, poles, transmit)).cpu().numpy()}
