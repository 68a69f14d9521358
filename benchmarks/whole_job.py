"""The main grid from nothing, training included, against an expert's script that uses every core throughout.

The script is plain fp32 PyTorch with our architecture and recipe. It trains on all threads, and then crafts keys
and evaluates each distinct cell once, in a process for each core. It computes accuracies only. Its time is the sum
of its parts, some of them timed on a sample and scaled up, and leaves out the start of its processes.
"""

import math
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from amc_sweep.caching.cache import Cache
from amc_sweep.core.code import load
from amc_sweep.core.nodes import Parcel
from amc_sweep.workers import worker
from amc_sweep.workers.placement import local_cores
from amc_tasks.learning.muon import Muon
from benchmarks import peer, plain
from benchmarks.common import MainGrid, batched, main_grid, report, timed
from benchmarks.inference import best_batch

SAMPLES = {"cnn": (1, 120), "compact": (8, 1458)}  # epochs, and cells


def main() -> None:
    for model, (epochs, cells) in SAMPLES.items():
        grid = main_grid(model)
        parts = {
            "imports": timed(partial(subprocess.check_call, [sys.executable, "-c", "import torch, scipy.signal"])),
            "training": _training_s(grid, epochs),
            **_keys_and_cells_s(grid, cells),
        }
        note = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in parts.items())
        report(model, grid.cold_s, "expert's script", sum(parts.values()), f"({note})")
        unkeyed = grid.result()["eve_accuracy"].sel(attack="none", alpha=1, tx_power_db=[0, 5, 10])
        accuracies = unkeyed.isel(snr_min_db=0, beta=0).values.round(3)
        print(f"  {model}: {accuracies} at 0, 5 and 10 dB; the largest process had {grid.peak_mb:.0f} MB")


def _training_s(grid: MainGrid, epochs: int) -> float:
    given = grid.arguments_of(grid.parcels("train")[0])
    model = plain.with_weights_of(given["network"](128, 6), grid.model, 128, 6, 0.2 * (grid.model == "cnn"))
    hidden = [p for p in model.parameters() if p.ndim > 1][:-1] if given["optimiser"] == "muon" else []
    muons = {p: Muon(p.view(len(p), -1)) for p in hidden}  # PyTorch's own is slower: it needs bf16
    adam = torch.optim.Adam([p for p in model.parameters() if p not in muons], fused=True)
    (bursts, labels), (held_bursts, held_labels) = (
        (torch.tensor(given[split].samples), torch.tensor(given[split].labels)) for split in ("frames", "validation")
    )

    def heard(clean: torch.Tensor) -> torch.Tensor:
        gains = torch.polar(10 ** (1.1 * torch.rand(len(clean), 1) - 0.1), 2 * math.pi * torch.rand(len(clean), 1))
        return peer.features(gains * clean + torch.randn_like(clean))

    def train() -> None:
        for epoch in range(epochs):
            x, batches = heard(bursts), torch.randperm(len(labels)).split(given["batch_size"])
            model.train()
            for step, rows in enumerate(batches):
                done = (epoch + (step + 0.5) / len(batches)) / epochs
                rate = given["learning_rate"] * min(done / 0.03, (1 + math.cos(math.pi * done)) / 2)
                model.zero_grad()
                torch.nn.functional.cross_entropy(model(x[rows]), labels[rows]).backward()
                adam.param_groups[0]["lr"] = rate
                adam.step()
                for p, muon in muons.items():
                    muon.step(p.grad.reshape(len(p), -1), rate)
            assert (batched(model.eval(), held_out, batch) == held_labels).float().mean() > 0.3

    held_out, batch = heard(held_bursts), best_batch(grid.model)
    torch.set_flush_denormal(True)
    torch.set_num_threads(local_cores())
    seconds = timed(train)
    torch.set_flush_denormal(False)
    return seconds * given["epochs"] / epochs


def _keys_and_cells_s(grid: MainGrid, count: int) -> dict[str, float]:
    data, cells = grid.folder / "peer.pt", peer.distinct_cells(grid)
    peer.export(data, grid, best_batch(grid.model))
    sample = [cells[n] for n in np.random.default_rng(0).choice(len(cells), count, replace=False)]
    keys = sorted(grid.parcels("craft"), key=lambda parcel: -parcel.effort.seconds)
    with ProcessPoolExecutor(local_cores(), multiprocessing.get_context("spawn")) as pool:

        def finish(calls: list[Any]) -> None:
            for future in [pool.submit(call) for call in calls]:
                future.result()

        evaluations = [partial(peer.accuracy, str(data), **cell) for cell in sample]
        crafts = [
            partial(_craft, parcel, grid.inventory.cache.location, grid.inventory.lineage(parcel)) for parcel in keys
        ]
        finish(evaluations[:20] + crafts[-2:] * local_cores())
        return {"keys": timed(lambda: finish(crafts)), "cells": timed(lambda: finish(evaluations)) * len(cells) / count}


def _craft(parcel: Parcel, cache: str, lineage: dict[str, str]) -> None:
    """Our own algorithm, on plain PyTorch."""
    classifier = parcel.arguments["classifier"]
    in_fp32 = classifier and replace(classifier, arguments={**classifier.arguments, "precision": "fp32"})
    parcel = replace(parcel, arguments={**parcel.arguments, "classifier": in_fp32})
    with threadpool_limits(1):
        load(parcel.code)(**worker.resolve_arguments(parcel, Cache(cache), lineage))
