"""Real files, which are kept outside the repository."""

from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
from recording_writers import read_all

from amc_sweep import InputError
from amc_tasks.recordings.formats import open_recording

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"the test recordings are not in {DATA}")


@pytest.fixture(scope="module")
def radioml():
    """Names, SNR labels and frames, read by NumPy alone."""
    with np.load(DATA / "radioml/rml2016_10b_sample.npz") as arrays:
        return arrays["y"], arrays["snr"], arrays["X"][:, 0] + 1j * arrays["X"][:, 1]


def labelled(names, snr_db, frames):
    return Counter(zip(names, snr_db, map(np.ndarray.tobytes, frames), strict=True))


@pytest.mark.parametrize("suffix", ["npz", "dat"])
def test_radioml_2016(radioml, suffix):
    recording = open_recording(DATA / f"radioml/rml2016_10b_sample.{suffix}")
    assert labelled(recording.modulation, recording.snr_db, read_all(recording)) == labelled(*radioml)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("cf32_le", 1e-6), ("ci16_le", 1e-4), ("ci16_le_archive.sigmf", 1e-4), ("cu8", 2e-2)],
)
def test_radioml_as_sigmf(radioml, name, tolerance):
    names, snr_db, frames = radioml
    recording = open_recording(DATA / f"sigmf/rml10b_18dB_{name}")
    assert recording.modulation.tolist() == names[snr_db == 18].tolist()
    read, expected = read_all(recording), frames[snr_db == 18]
    gain = 1 if name == "cf32_le" else np.linalg.norm(read) / np.linalg.norm(expected)
    np.testing.assert_allclose(read, gain * expected, atol=tolerance)


def test_radioml_2018():
    path = DATA / "radioml/rml2018_sample.hdf5"
    recording = open_recording(path)
    cells = Counter(zip(recording.modulation, recording.snr_db, strict=True))
    assert (len(cells), set(cells.values())) == (24 * 5, {2})
    frames = read_all(recording)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(frames, file["X"][..., 0] + 1j * file["X"][..., 1])
    # The signals bear out the class order: with the carrier removed, only these keep a steady envelope.
    envelope = np.abs(frames - frames.mean(axis=1, keepdims=True))
    steady = (envelope.std(axis=1) < 0.2 * envelope.mean(axis=1)) & (recording.snr_db == 30)
    assert set(recording.modulation[steady]) == {"FM", "GMSK"}


def test_gnu_radio():
    recording = open_recording(DATA / "gnuradio/four_classes_18db.npz")
    assert Counter(recording.modulation) == dict.fromkeys(["CPFSK", "GFSK", "PAM4", "QPSK"], 6000)
    assert read_all(recording).shape == (24000, 128)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("radioml/unlabelled.hdf5", "no frames or labels"),
        ("sigmf/sigmf_logo", "real-valued .* 2 channels"),
        ("sigmf/0x0.sigmf-data", "no labels"),
        ("sigmf/minimal.sigmf-meta", "data file is missing"),
    ],
)
def test_unusable_files_name_the_cause(name, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(DATA / name)
