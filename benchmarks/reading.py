"""Data sets of awkward shapes: `sweep plan`, which reads every selected frame, against the plain library call."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.io

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.recordings.formats import open_recording
from benchmarks.common import report, sweep, timed, write_grid

CLASSES = ("BPSK", "QPSK", "8PSK", "GFSK")
FILES, LINES, LENGTH = 10_000, 46_000, 1024


def planned(folder: Path, name: str, entry: dict[str, str], **fixed: int) -> tuple[float, float]:
    """Seconds beyond those of a plan with no files, and the peak memory."""
    grid = {"study": "transfer", "datasets": {"own": entry}, "fixed": {"model": "fcnn", **fixed}}
    path, cache = write_grid(folder, grid), folder / name
    start_s, _ = sweep("plan", path, "--cache", cache)
    seconds, peak = sweep("plan", path, "--cache", cache, "--set", "data=own")
    return seconds - start_s, peak


def small_files(folder: Path) -> None:
    for number, frame in enumerate(complex_normal(rng(0, "files"), FILES, LENGTH)):
        scipy.io.savemat(
            folder / f"frame{CLASSES[number % 4]}{number:05d}.mat", {"frame": frame[:, None].astype(complex)}
        )
    ours_s, peak = planned(folder, "all", {"files": "frame{modulation}{number}.mat"})
    plain_s = timed(lambda: np.stack([scipy.io.loadmat(path)["frame"] for path in folder.glob("*.mat")]))
    alone_s = timed(lambda: open_recording(folder / "frame{modulation}{number}.mat").read(np.arange(FILES)))
    report(f"{FILES:,} one-frame files, read", alone_s, "scipy.io.loadmat", plain_s)
    report(f"{FILES:,} one-frame files, planned", ours_s, "scipy.io.loadmat", plain_s, f"peak {peak:.0f} MB")


def large_csv(folder: Path) -> None:
    stream = rng(0, "lines")
    words = np.array([f"{x.real:.8f}{x.imag:+.8f}i" for x in complex_normal(stream, 2**16)], object)
    with (folder / "data.csv").open("w") as file:
        file.writelines(",".join(stream.choice(words, LENGTH)) + "\n" for _ in range(LINES))
    (folder / "labels.csv").write_text("\n".join(CLASSES * (LINES // 4)))

    def plain() -> None:
        np.loadtxt(io.BytesIO((folder / "data.csv").read_bytes().replace(b"i", b"j")), np.complex64, delimiter=",")

    entry, work = (
        {"files": "data.csv", "labels": "labels.csv"},
        f"a CSV of {(folder / 'data.csv').stat().st_size / 1e9:.1f} GB",
    )
    timings = {
        "all": planned(folder, "all", entry),
        "few": planned(folder, "few", entry, train_frames=200, test_frames=50),
    }
    plain_s = timed(plain)
    for name, (ours_s, peak) in timings.items():
        report(f"{work}, {name} of its frames", ours_s, "numpy.loadtxt", plain_s, f"peak {peak:.0f} MB")


def main() -> None:
    for measure in (small_files, large_csv):
        with TemporaryDirectory() as folder:
            measure(Path(folder))
