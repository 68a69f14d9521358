"""The main grid with ten seeds, from an empty cache: when its first curves arrive, and how true its estimates are."""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from amc_sweep.grids.request import Request
from amc_sweep.running import run
from amc_sweep.running.display import Display, StageProgress, TimeLeft
from amc_sweep.workers.placement import Placement
from benchmarks.common import MAIN_GRID


class _Watcher(Display):
    def __init__(self, result: Path) -> None:
        super().__init__(quiet=True)
        self._result = result
        self.estimates: list[tuple[float, float]] = []
        self.first_seed_at: float | None = None

    def show(self, stages: Sequence[StageProgress], left: TimeLeft) -> None:
        self.estimates.append((time.monotonic(), left.seconds))
        if self.first_seed_at is None:
            statuses = xr.open_zarr(self._result, chunks=None)[["eve_status", "bob_status"]].to_dataarray()
            if (statuses == 1).all([dim for dim in statuses.dims if dim != "seed"]).any():
                self.first_seed_at = time.monotonic()


def main() -> None:
    with TemporaryDirectory() as folder:
        request, out = Request.from_file(MAIN_GRID, ["seed={start: 0, stop: 9, step: 1}"]), Path(folder, "out.zarr")
        watcher, started = _Watcher(out), time.monotonic()
        run.submit(request, f"{folder}/cache", str(out), Placement(), False, watcher)
        ended = time.monotonic()
        unkeyed = xr.open_zarr(out)["eve_accuracy"].sel(attack="none", alpha=1, tx_power_db=[0, 5, 10])
        unkeyed = unkeyed.isel(snr_min_db=0, beta=0).load()
    whole_s = ended - started
    first_seed = (watcher.first_seed_at - started) / whole_s
    print(f"  {whole_s:.0f} s; all of one seed's curves were stored after {first_seed:.0%}")
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        own = [(left_s, ended - at) for at, left_s in watcher.estimates if low <= (at - started) / whole_s < high]
        errors, worst_s = [left_s / true_s - 1 for left_s, true_s in own], max(abs(a - b) for a, b in own)
        print(
            f"  from {low:.0%} to {high:.0%}: off by {min(errors):+.0%} to {max(errors):+.0%}, {worst_s:.0f} s at most"
        )
    for name in ("mean", "min", "max"):
        print(f"  unkeyed at 0, 5 and 10 dB, {name} over seeds: {getattr(unkeyed, name)('seed').values.round(3)}")
