"""One point of the main grid as a researcher would write it, in NumPy and plain fp32 PyTorch.

It reads the weights, keys, frames and noise that amc-sweep uses, so the answers must agree. It gets
the best batch size and allocator, and keeps its model and data loaded between points.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.signal import lfilter

from amc_tasks.learning.hardware import assigned_device
from benchmarks import plain
from benchmarks.common import MainGrid, batched

WINDOW = slice(128, 256)


def export(path: Path, grid: MainGrid, batch: int) -> None:
    result, parcel = grid.result(), grid.parcels("eve")[0]
    eve, link = grid.arguments_of(parcel), grid.arguments_of(parcel.arguments["hearing"])["link"]
    frames = link.frames
    keys = {
        (attack, beta): [result[name].sel(attack=attack, beta=beta).values for name in ("key_taps", "key_waveform")]
        for attack in result["attack"].values.tolist()
        for beta in result["beta"].values.tolist()
    }
    shifts = frames.random(0, "key shift", lambda stream: stream.integers(128, size=128))
    network = plain.with_weights_of(eve["candidates"][0][0].network, grid.model, 128, 6).eval()
    torch.save([network, batch, keys, frames.bursts[:, :256], frames.labels, link.noise(128)[:, :256], shifts], path)


@cache
def _load(path: str) -> list[Any]:
    assigned_device()
    return list(torch.load(path, weights_only=False))


def accuracy(
    path: str,
    who: str,
    attack: str,
    tx_power_db: float,
    snr_min_db: float,
    alpha: float,
    beta: float,
    alpha_hat_ratio: float,
) -> float:
    network, batch, keys, bursts, labels, noise, shifts = _load(path)
    (taps, waveform), power = keys[attack, beta], 10 ** (tx_power_db / 10)
    if np.isfinite(taps).all():
        received = np.empty_like(bursts)
        for label, own in enumerate(taps):
            rows = labels == label
            heard = alpha * np.sqrt(power) * lfilter(own, [1, 0], bursts[rows]) + noise[rows]
            with np.errstate(over="ignore"):  # an unstable inverse
                received[rows] = lfilter([1], own, heard) if who == "bob" else heard
        received = received[:, WINDOW]
    else:
        signal = min(power, 10 ** (snr_min_db / 10) / alpha**2) if attack != "none" else power
        received = np.float32(alpha * np.sqrt(signal)) * bursts[:, WINDOW] + noise[:, WINDOW]
        if power > signal:
            left = alpha * (1 - alpha_hat_ratio * (who == "bob")) * np.sqrt(power - signal)
            received += (left * waveform[0]).astype(np.complex64)[(shifts[:, None] + np.arange(128)) % 128]
    answers = batched(network, features(torch.from_numpy(np.ascontiguousarray(received))), batch)
    return float(np.mean(answers.numpy() == labels))


def features(received: torch.Tensor) -> torch.Tensor:
    x = torch.view_as_real(received - received.mean(1, keepdim=True))
    return x * (2 * x.square().mean((1, 2), keepdim=True)).rsqrt()


def distinct_cells(grid: MainGrid) -> list[dict[str, Any]]:
    """A listener and a grid point for each distinct cell, which an expert has worked out by hand."""
    result, plan, cells = grid.result(), grid.inventory.plan, []
    labels = {dim: result[dim].values.tolist() for dim in plan.grid.sizes}
    for who in ("eve", "bob"):
        index = plan.outputs[f"{who}_accuracy"].index
        for at in zip(*np.unravel_index(np.unique(index.values, return_index=True)[1], index.shape), strict=True):
            position = dict(zip(index.dims, at, strict=True))
            cells.append({"who": who} | {dim: own[position.get(dim, 0)] for dim, own in labels.items()})
    return cells


def point(path: str, **where: Any) -> tuple[float, float]:
    return accuracy(path, "eve", **where), accuracy(path, "bob", **where)
