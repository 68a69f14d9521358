"""What `ci_half_width` saves on real cells, and how often its intervals cover in simulation."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import amc_sweep
from amc_tasks.core.frames import Frames
from amc_tasks.metrics.scores import score
from benchmarks.common import MAIN_GRID, main_grid

HALF_WIDTH, TRIALS = 0.01, 4000
ENOUGH_FOR_ANY = 1600  # frames a class, for six classes: the interval's width at an accuracy of one half


def main() -> None:
    fixed = {"snr_min_db": 0, "alpha": 1, "beta": 0.5, "alpha_hat_ratio": 1, "tx_power_db": [0, 10, 20]}
    with TemporaryDirectory() as folder:
        places = {
            "cache": main_grid("compact").copy_without_tables(Path(folder, "cache")),
            "out": Path(folder, "out.zarr"),
        }
        adaptive = fixed | {"test_frames": ENOUGH_FOR_ANY, "ci_half_width": HALF_WIDTH}
        result = amc_sweep.submit(MAIN_GRID, set=adaptive, **places, in_process=True, quiet=True)
    used = (result["eve_count"].mean() + result["bob_count"].mean()).item() / 2
    print(f"  {used:,.0f} frames a point, against {6 * ENOUGH_FOR_ANY:,}: {1 - used / 6 / ENOUGH_FOR_ANY:.0%} saved")
    print("  coverage:", *(f"{coverage(accuracy):.3f} at {accuracy};" for accuracy in (0.17, 0.5, 0.8, 0.95, 0.99)))


def coverage(accuracy: float) -> float:
    labels, stream = np.repeat(np.arange(6), ENOUGH_FOR_ANY), np.random.default_rng(0)
    frames = Frames(np.empty((len(labels), 0), np.complex64), labels, tuple("abcdef"))
    runs = (
        score(lambda rows: (labels[rows] + (stream.random(len(rows)) > accuracy)) % 6, frames, HALF_WIDTH)
        for _ in range(TRIALS)
    )
    return sum(run["accuracy_low"] <= accuracy <= run["accuracy_high"] for run in runs) / TRIALS
