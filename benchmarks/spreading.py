"""One long PGD cell on Ray, on one core and on all. Each time is the command's, less that with a one-step attack."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from amc_sweep.workers.placement import local_cores
from benchmarks.common import report, sweep, write_grid

FIXED = {"attack": "pgd", "steps": 1, "restarts": 1, "train_frames": 1500, "epochs": 2}


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        grid = write_grid(folder, {"study": "transfer", "fixed": FIXED})
        sweep("submit", grid, "--set", "attack=none", "--cache", folder / "trained", "--out", folder / "trained.zarr")

        def command_s(cores: int, steps: int) -> float:
            cache = shutil.copytree(folder / "trained", folder / f"{cores}-{steps}")
            return sweep(
                "submit", grid, "--set", f"steps={steps}", "--cache", cache, "--out", f"{cache}.zarr", cores=cores
            )[0]

        (one_s, short_one_s), (all_s, short_all_s) = ([command_s(c, s) for s in (60, 1)] for c in (1, local_cores()))
        first, second = (xr.open_zarr(folder / f"{cores}-60.zarr").load() for cores in (1, local_cores()))
        note = "identical" if first.equals(second) else "DIFFERENT"
        report(f"60 steps on {local_cores()} cores", all_s - short_all_s, "on 1", one_s - short_one_s, note)
        report("the whole command", all_s, "on 1", one_s)
