"""Timing, reporting, and the main grid's trained model and keys."""

import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import torch
import xarray as xr

from amc_sweep.core.nodes import Parcel
from amc_sweep.grids.request import Request
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.plan import make_plan
from amc_sweep.workers import task, worker
from amc_tasks.learning.hardware import assigned_device
from amc_tasks.signals.catalogue import MODULATIONS
from amc_tasks.signals.modulators import Modulator

ROOT = Path(__file__).parents[1]
MAIN_GRID = ROOT / "grids" / "eve_vs_power.yaml"
TABLES = ("eve", "bob", "floor", "delay", "emission")
_SCRATCH = TemporaryDirectory()


def fastest(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's least time. They take turns, so that a slow spell of the machine hits all alike."""
    assigned_device()  # one thread and the tuned allocator, for the peers too
    seconds = [[timed(work) for work in works] for _ in range(rounds)]
    return [min(own) for own in zip(*seconds, strict=True)]


@contextmanager
def on_cores(cores: int) -> Iterator[None]:
    """As if the scheduler had granted them."""
    token = task.running.set(task.Task(cores=cores))
    try:
        yield
    finally:
        task.running.reset(token)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def report(work: str, ours_s: float, peer: str, peer_s: float, note: str = "") -> None:
    print(f"  {work}: {ours_s:.3g} s; {peer}: {peer_s:.3g} s; {peer_s / ours_s:.2f}×  {note}", flush=True)


def sweep(*arguments: object, cores: int | None = None) -> tuple[float, float]:
    """Run the command. Returns its seconds and the peak memory of its largest process, in MB."""
    command = [sys.executable, "-m", "amc_sweep", *map(str, arguments)]
    pinned = ["taskset", "-c", f"0-{cores - 1}"] if cores else []
    started = time.perf_counter()
    process, peak_kb = psutil.Popen([*pinned, *command], stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error, OSError, TypeError):  # any of them may be ending
            for member in (process, *process.children(recursive=True)):
                status = Path(f"/proc/{member.pid}/status").read_text()
                peak_kb = max(peak_kb, int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
        with suppress(psutil.TimeoutExpired):
            process.wait(min(0.5, (time.perf_counter() - started) / 10))
    assert process.returncode == 0
    return time.perf_counter() - started, peak_kb / 1000


def modulation(name: str) -> Callable[[], Modulator]:
    return pkgutil.resolve_name(MODULATIONS[name].code)


def write_grid(folder: Path, grid: dict[str, Any]) -> Path:
    (folder / "grid.yaml").write_text(json.dumps(grid))
    return folder / "grid.yaml"


@dataclass(frozen=True)
class MainGrid:
    """The main grid, run by the command from an empty cache."""

    model: str
    folder: Path
    inventory: Inventory
    cold_s: float
    peak_mb: float  # of the largest process

    def result(self) -> xr.Dataset:
        return xr.open_zarr(self.folder / "out.zarr").load()

    def parcels(self, stage: str) -> list[Parcel]:
        return list(self.inventory.plan.ledgers[stage].cells)

    def arguments_of(self, parcel: Parcel) -> dict[str, Any]:
        """What the parcel's function receives on a worker."""
        return worker.resolve_arguments(parcel, self.inventory.cache, self.inventory.lineage(parcel))

    def copy_without_tables(self, target: Path) -> Path:
        ignore = shutil.ignore_patterns(*TABLES)
        return shutil.copytree(self.folder / "cache", target, ignore=ignore, copy_function=os.symlink)


@cache
def main_grid(model: str) -> MainGrid:
    folder, choice = Path(_SCRATCH.name, model), f"model={model}"
    measured = sweep("submit", MAIN_GRID, "--set", choice, "--cache", folder / "cache", "--out", folder / "out.zarr")
    plan = make_plan(Request.from_file(MAIN_GRID, [choice]), str(folder / "cache"), print)
    return MainGrid(model, folder, Inventory(plan), *measured)


def batched(network: torch.nn.Module, features: torch.Tensor, batch: int) -> torch.Tensor:
    with torch.inference_mode():
        return torch.cat([network(part) for part in features.split(batch)]).argmax(1)
