"""The contract that every reader keeps."""

import subprocess
import sys

import numpy as np
import pytest
from recording_writers import FRAMES, NAMES, SNR_DB, WRITERS, read_all

from amc_sweep import InputError
from amc_tasks.recordings.formats import files_of, open_recording


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    """Writes to a name without an extension, so only the content can tell the format."""
    return lambda *frames: WRITERS[request.param](tmp_path / "frames", *frames)


def test_the_same_frames_and_labels_load(write):
    recording = open_recording(write())
    assert recording.frame_length == 16
    assert recording.modulation.tolist() == NAMES.tolist()
    assert recording.snr_db.tolist() == SNR_DB.tolist()
    assert len(set(recording.group)) == len(FRAMES)
    np.testing.assert_array_equal(read_all(recording), FRAMES, strict=True)


@pytest.mark.parametrize("rows", [[11, 0, 5, 5, 6, 1], [7], []])
def test_rows_come_back_in_the_order_asked(write, rows):
    np.testing.assert_array_equal(open_recording(write()).read(rows), FRAMES[rows], strict=True)


@pytest.mark.parametrize("rows", [[-1], [12], [True, False]])
def test_only_row_numbers_are_read(write, rows):
    with pytest.raises(IndexError):
        open_recording(write()).read(rows)


def test_a_shorter_frame_length_takes_the_first_samples(write):
    np.testing.assert_array_equal(read_all(open_recording(write(), 10)), FRAMES[:, :10])


def test_a_longer_frame_length_is_refused(write):
    with pytest.raises(InputError, match="16 samples, not 17"):
        open_recording(write(), 17)


@pytest.mark.parametrize(
    ("samples", "value", "fault"),
    [(3, np.nan, "holds NaN"), (3, np.inf, "holds NaN"), (..., 0, "is all zeros")],
)
def test_the_first_unusable_row_read_is_named(write, samples, value, fault):
    frames = FRAMES.copy()
    frames[[5, 9], samples] = value
    recording = open_recording(write(frames))
    np.testing.assert_array_equal(recording.read([4, 6]), FRAMES[[4, 6]])
    with pytest.raises(InputError, match=rf"row 5 \(BPSK\) {fault}"):
        recording.read([9, 0, 5])


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_truncated_file_is_refused(write, kept):
    path = write()
    for file in files_of(path):
        whole = file.read_bytes()
        file.write_bytes(whole[: int(len(whole) * kept)])
        with pytest.raises(InputError, match=r"frames.*: (?s:.*)is truncated") as error:
            open_recording(path)
        assert len(str(error.value).splitlines()) <= 2
        file.write_bytes(whole)


def test_files_of_lists_all_that_was_written(write, tmp_path):
    assert files_of(write()) == sorted(tmp_path.iterdir())


@pytest.mark.parametrize("call", [open_recording, files_of])
def test_a_missing_path_or_an_empty_folder_is_refused(call, tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        call(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no SigMF recordings"):
        call(tmp_path)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"i,q\n1,2\n", "no known format")])
def test_other_files_are_refused(tmp_path, content, cause):
    (tmp_path / "frames.npz").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / "frames.npz")


def test_libraries_are_imported_only_for_their_format(tmp_path):
    script = """
import pathlib, sys
import amc_tasks.commands
assert "numpy" not in sys.modules
from amc_tasks.recordings.formats import open_recording
open_recording(pathlib.Path(sys.argv[1])).read([0])
print(*{"h5py", "ray", "scipy", "sigmf", "torch", "zarr"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, WRITERS["npz"](tmp_path / "frames")]
    assert subprocess.check_output(command, text=True).split() == []
