"""Memory follows the frames selected, not the file."""

import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from recording_writers import annotation, iq, noise, write_hdf5, write_npz, write_sigmf

from amc_tasks.recordings.formats import open_recording

# VmHWM, because a child's ru_maxrss starts from that of its parent.
MEASURE = """
import pathlib, re, sys, time
import numpy as np
from amc_tasks.recordings.formats import open_recording
start = time.perf_counter()
recording = open_recording(pathlib.Path(sys.argv[1]))
rows = np.arange(0, len(recording), int(sys.argv[2]))
assert (recording.read(rows)[:, 0].real == rows + 1).all()
peak_kib = re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]
print(int(peak_kib) * 1024, time.perf_counter() - start)
"""


@pytest.mark.parametrize(
    "write",
    [
        lambda path, X, y: write_npz(path, X=X, y=y, snr=None),
        lambda path, X, y: write_npz(path, np.savez_compressed, X=X, y=y, snr=None),
        lambda path, X, y: write_npz(path, X=np.asfortranarray(X), y=y, snr=None),
        write_hdf5,
        lambda path, X, y: write_sigmf(path, X.tobytes(), [annotation("FM", 0)]),
    ],
    ids=["npz", "compressed npz", "Fortran npz", "hdf5", "sigmf"],
)
def test_a_few_rows_cost_a_fraction_of_the_file(tmp_path, write):
    frames = np.ones((8000, 1024), np.complex64)
    path = write(tmp_path / "frames", X=frames, y=np.zeros(len(frames)))
    open_recording(path)  # so that importing the reader is not counted
    tracemalloc.start()
    try:
        open_recording(path, 1024).read(np.arange(0, len(frames), 400))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < frames.nbytes / 3


@pytest.fixture
def radioml_2018(tmp_path):
    """A sparse file of 4.3 GB, in which every 32nd frame is written and starts with its row number + 1."""
    path, count = tmp_path / "2018.hdf5", 1 << 19
    frame = iq(noise(1024))
    with h5py.File(path, "w") as file:
        file["Y"] = np.eye(24, dtype=np.int64)[np.arange(count) * 24 // count]
        file["Z"] = np.zeros((count, 1), np.int64)
        frames = file.create_dataset("X", (count, 1024, 2), np.float32)
        for row in range(0, count, 32):
            frame[0, 0] = row + 1
            frames[row] = frame
    yield path
    path.unlink()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_peak_memory_follows_the_selection_in_a_file_of_several_gb(radioml_2018):
    file_bytes = radioml_2018.stat().st_size
    assert file_bytes > 4e9
    for stride in (512, 32):
        output = subprocess.check_output([sys.executable, "-c", MEASURE, radioml_2018, str(stride)])
        peak_bytes, seconds = map(float, output.split())
        selected_bytes = (1 << 19) // stride * 1024 * 8
        print(
            f"file {file_bytes / 1e9:.1f} GB, selected {selected_bytes / 1e6:.0f} MB, "
            f"peak {peak_bytes / 1e6:.0f} MB, {seconds:.1f} s"
        )
        assert peak_bytes < 130e6 + 1.5 * selected_bytes
