"""The driver's CPU time for each batch, and so how many workers it can keep busy."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import amc_sweep
from amc_sweep.running import queue, scheduler
from benchmarks.common import ROOT

BATCHES = 3000


def main() -> None:
    cpu_s, run = [], scheduler.Scheduler.run

    def measured(*arguments: object) -> None:
        started = time.process_time()  # of all the driver's threads, Ray's too
        run(*arguments)
        cpu_s.append(time.process_time() - started)

    grid = {"study": "trivial", "plugins": [ROOT / "benchmarks" / "trivial.py"], "axes": {"x": range(BATCHES)}}
    with (
        TemporaryDirectory() as folder,
        patch.object(queue, "BATCH_SECONDS", 0),
        patch.object(scheduler.Scheduler, "run", measured),
    ):
        amc_sweep.submit(grid, cache=Path(folder, "cache"), out=Path(folder, "out.zarr"), quiet=True)
    each_s = sum(cpu_s) / BATCHES
    print(f"  {1000 * each_s:.2f} ms a batch: {queue.BATCH_SECONDS / each_s:,.0f} workers")
