"""Whole commands on inputs that nothing was tuned on. Time and memory should grow no faster than the work."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.common import MAIN_GRID, sweep, timed, write_grid

BASE = {"model": "fcnn", "attack": "fgsm", "train_frames": 1000, "test_frames": 200, "epochs": 4}
LINK = {"attack": "rtgaf", "eve": "naive", "train_frames": 1000, "test_frames": 200, "epochs": 8}
POWERS = {"tx_power_db": {"start": 0, "stop": 20, "step": 1}}
FEATURES = {
    "eavesdropper": {},
    "a key for each class": {"key_scope": "per_class"},
    "allpass": {"attack": "allpass"},
    "an equalising Eve": {"eve": "equalising"},
    "the best Eve": {"eve": "best"},
    "mixing, with pilots": {"attack": "mixing", "bob_estimates": "pilots"},
    "multipath": {"channel": "multipath", "doppler": 0.001},
    "two metrics": {"metrics": ["confidence", "cross_entropy"]},
}


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)

        def show(label: str, *arguments: object) -> None:
            print("  {}: {:.1f} s, {:.0f} MB".format(label, *sweep(*arguments)), flush=True)

        def submit(label: str, budgets: int = 20, seeds: int = 1, **fixed: Any) -> None:
            axes = {"budget": {"start": 0.001, "stop": 0.02, "num": budgets}, "seed": list(range(seeds))}
            grid, place = write_grid(folder, {"study": "transfer", "axes": axes, "fixed": BASE | fixed}), folder / label
            show(label, "submit", grid, "--in-process", "--cache", place / "cache", "--out", place / "out.zarr")

        submit("base")
        submit("2,000 cells", budgets=2000)
        submit("10 times the frames", train_frames=10_000, test_frames=2000)
        submit("1,024 samples", frame_length=1024)
        submit("5 seeds", seeds=5)
        submit("50 seeds", seeds=50)
        submit("24 classes", data=_tones(folder / "tones.npz"))
        for model in ("cnn", "crnn", "resnet"):
            submit(model, model=model, epochs=2)
        for label, fixed in FEATURES.items():
            grid, place = (
                write_grid(folder, {"study": "eavesdropper", "axes": POWERS, "fixed": LINK | fixed}),
                folder / label,
            )
            show(label, "submit", grid, "--in-process", "--cache", place / "cache", "--out", place / "out.zarr")
        places = {"cache": f"{name}/api", "out": f"{name}/api.zarr"}
        call = [sys.executable, "-c", f"import amc_sweep; amc_sweep.submit({str(grid)!r}, **{places!r}, quiet=True)"]
        print(f"  the last through Python, on Ray: {timed(lambda: subprocess.check_call(call)):.1f} s")
        result = folder / "50 seeds" / "out.zarr"
        show("status, 50 seeds", "status", result)
        show("export, 50 seeds", "export", result)
        show("plot, 50 seeds", "plot", result)
        show("--help", "--help")
        show("plan, main grid", "plan", MAIN_GRID, "--cache", folder)
        show(
            "plan, 50 seeds of it", "plan", MAIN_GRID, "--cache", folder, "--set", "seed={start: 1, stop: 50, step: 1}"
        )


def _tones(path: Path) -> str:
    """A recording with 24 classes, each a noisy tone."""
    labels, stream = np.repeat(np.arange(24), 1430), np.random.default_rng(0)
    turns = labels[:, None] * np.arange(128) / 64 + stream.random((len(labels), 1))
    np.savez(
        path, X=(np.exp(2j * np.pi * turns) + stream.normal(size=turns.shape)).astype(np.complex64) / 128, y=labels
    )
    return str(path)
