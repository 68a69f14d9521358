"""Timing, reporting, and the main grid's trained model and keys."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch

from amc_sweep import worker
from amc_sweep.cache import Cache
from amc_sweep.inventory import Inventory
from amc_sweep.nodes import Job
from amc_sweep.plan import make_plan
from amc_sweep.request import Request
from amc_tasks.hardware import assigned_device

ROOT = Path(__file__).parents[1]
MAIN_GRID = ROOT / "grids" / "eve_vs_power.yaml"
CACHE = Path(os.environ.get("BENCH_CACHE", ROOT / ".sweep-cache"))  # shared with `make run`
# Through a small parent, since a child's peak memory starts at its parent's.
_MEASURE = """import resource, subprocess, sys
subprocess.check_call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
TABLES = ("eve", "bob", "floor", "emission")


def fastest(*works: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each one's least time. They take turns, so that a slow spell of the machine hits all alike."""
    assigned_device()  # one thread and the tuned allocator, for the peers too
    seconds = [[timed(work) for work in works] for _ in range(rounds)]
    return [min(own) for own in zip(*seconds, strict=True)]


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
    peak_kb = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *pinned, *command])
    return time.perf_counter() - started, int(peak_kb) / 1000


def write_grid(folder: Path, grid: dict[str, Any]) -> Path:
    (folder / "grid.yaml").write_text(json.dumps(grid))
    return folder / "grid.yaml"


@cache
def main_grid() -> Inventory:
    """With its model trained and its keys crafted."""
    plan = make_plan(Request.from_file(MAIN_GRID), str(CACHE), print)
    if any(job.stage.name not in TABLES for job in Inventory(plan).needed()):
        sweep("submit", MAIN_GRID, "--cache", CACHE)
    return Inventory(plan)


def copy_without_tables(target: Path) -> Path:
    return shutil.copytree(CACHE, target, ignore=shutil.ignore_patterns(*TABLES), copy_function=os.symlink)


def arguments_of(job: Job) -> dict[str, Any]:
    """What the job's function receives on a worker."""
    return worker.resolve_arguments(job, Cache(str(CACHE)), main_grid().lineage(job))


def batched(network: torch.nn.Module, features: torch.Tensor, batch: int) -> torch.Tensor:
    with torch.inference_mode():
        return torch.cat([network(part) for part in features.split(batch)]).argmax(1)
