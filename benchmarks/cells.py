"""A million trivial cells, resumable, against pipefunc with storage and xyzpy with workers."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pipefunc
import xarray as xr
import xyzpy

from amc_sweep.workers.placement import local_cores
from benchmarks.common import ROOT, report, sweep, timed, write_grid

SIDE, PEER_SIDE = 1000, 200


def add(x: int, y: int) -> int:
    return x + y


def submit(folder: Path, rows: int, columns: int = SIDE, *options: str) -> tuple[float, float]:
    axes = {"x": {"start": 1, "stop": rows, "step": 1}, "y": {"start": 1, "stop": columns, "step": 1}}
    grid = write_grid(folder, {"study": "trivial", "plugins": [str(ROOT / "benchmarks" / "trivial.py")], "axes": axes})
    return sweep("submit", grid, "--cache", folder / f"cache-{rows}", "--out", folder / f"{rows}.zarr", *options)


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (start_up_s, _), (whole_s, peak_mb) = submit(folder, 1, 4), submit(folder, SIDE)
        result = xr.open_zarr(folder / f"{SIDE}.zarr")
        assert (result["total"] == result["x"] + result["y"]).all()
        print(f"  the command: {whole_s:.1f} s, of which start-up {start_up_s:.1f} s; peak memory {peak_mb:.0f} MB")
        print("  resuming it: {:.1f} s, {:.0f} MB".format(*submit(folder, SIDE)))
        large_s, large_mb = submit(folder, 10 * SIDE)
        print(f"  ten million cells: {large_s:.1f} s, {large_mb:.0f} MB")
        # Start-up varies by more than a million cells take, so the rate comes from the larger run.
        ours_s, values, scale = (large_s - start_up_s) / 10, list(range(PEER_SIDE)), (SIDE / PEER_SIDE) ** 2
        with ProcessPoolExecutor(local_cores(), multiprocessing.get_context("spawn")) as pool:
            list(pool.map(add, values, values))
            seconds = timed(lambda: xyzpy.combo_runner(add, {"x": values, "y": values}, executor=pool, verbosity=0))
            report("a million cells", ours_s, "xyzpy", scale * seconds)
            pipeline = pipefunc.Pipeline([pipefunc.PipeFunc(add, "total", mapspec="x[i], y[j] -> total[i, j]")])
            inputs = {"x": np.array(values), "y": np.array(values)}
            seconds = timed(
                lambda: pipeline.map(inputs, folder / "run", executor=pool, storage="file_array", show_progress=False)
            )
            report("a million cells", ours_s, "pipefunc", scale * seconds)
