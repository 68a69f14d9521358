"""npz, HDF5 and MATLAB files."""

from functools import partial

import h5py
import numpy as np
import pytest
from recording_writers import (
    FRAMES,
    NAMES,
    iq,
    noise,
    read_all,
    write_hdf5,
    write_matlab5,
    write_matlab73,
    write_npz,
)

from amc_sweep import InputError
from amc_tasks.recordings.formats import open_recording

CLASSES = np.array(["bpsk", "16qam", "psk8"])
NUMBERS = np.repeat([2, 0, 1], 4)
both_matlabs = pytest.mark.parametrize("write", [write_matlab5, write_matlab73])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "frames"


@pytest.mark.parametrize("write", [write_npz, write_matlab5, write_matlab73])
@pytest.mark.parametrize(
    "layout",
    [
        FRAMES.astype(complex),
        iq(FRAMES),
        iq(FRAMES, 2),
        iq(FRAMES).astype(">f8"),
        np.asfortranarray(iq(FRAMES)),
    ],
)
def test_every_layout_of_x_gives_the_same_frames(path, write, layout):
    np.testing.assert_array_equal(read_all(open_recording(write(path, X=layout))), FRAMES)


@pytest.mark.parametrize(
    "labels",
    [
        {"y": NAMES.astype("S")},
        {"y": CLASSES[NUMBERS][:, None]},
        {"y": NUMBERS, "classes": CLASSES},
        {"y": NUMBERS.astype(float), "classes": CLASSES.astype("S")},
        {"y": np.eye(3)[NUMBERS], "classes": CLASSES},
        {"y": np.eye(3, dtype=bool)[NUMBERS], "classes": CLASSES},
    ],
)
def test_every_form_of_y_gives_the_same_names(path, labels):
    assert open_recording(write_npz(path, **labels)).modulation.tolist() == NAMES.tolist()


@pytest.mark.parametrize("labels", [NUMBERS, NUMBERS.astype(float), np.eye(24)[NUMBERS]])
def test_numbers_without_classes_name_themselves(path, labels):
    assert "".join(open_recording(write_npz(path, y=labels)).modulation) == "222200001111"


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [({"snr": None}, np.nan), ({"snr": 18}, 18.0), ({"snr": None, "SNRs": [6] * 12}, 6.0)],
)
def test_snr_may_be_absent_common_or_spelt_otherwise(path, arrays, expected):
    snr_db = open_recording(write_npz(path, **arrays)).snr_db
    np.testing.assert_array_equal(snr_db, np.full(12, expected), strict=True)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": iq(FRAMES[:, :2])}, "ambiguous"),
        ({"X": FRAMES.real}, "not IQ frames"),
        ({"X": iq(FRAMES).astype(complex)}, "not IQ frames"),
        ({"X": np.ones((12, 2, 16), np.uint8)}, "not IQ frames"),
        ({"X": FRAMES[:0]}, "empty"),
        ({"X": FRAMES.T}, "along the first axis"),
        ({"y": None}, r"no labels found among its arrays \(X, snr\)"),
        ({"Y": NUMBERS}, "y and Y could each be y"),
        ({"y": NAMES.astype(object)}, "object array"),
        ({"y": np.full(12, "")}, "empty label"),
        ({"y": NUMBERS / 2}, "neither names nor whole numbers"),
        ({"y": NUMBERS + 1, "classes": CLASSES}, "from 1 to 3, which does not index"),
        ({"y": NUMBERS - 1, "classes": CLASSES}, "from -1 to 1, which does not index"),
        ({"y": np.eye(3)[NUMBERS] * NUMBERS[:, None].astype(bool)}, "row 4 of y is not one-hot"),
        ({"y": np.ones((12, 3))}, "row 0 of y is not one-hot"),
        ({"y": np.eye(4)[NUMBERS], "classes": CLASSES}, "4 columns for 3 classes"),
        ({"snr": np.zeros(5)}, "one number for each of the 12 frames"),
    ],
)
def test_doubtful_arrays_are_refused(path, arrays, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_npz(path, **arrays))


def test_a_flipped_bit_in_an_npz_is_noticed(path):
    frames = noise(300, 4096)
    content = bytearray(write_npz(path, X=frames, y=np.zeros(300), snr=None).read_bytes())
    content[content.index(frames[0].tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="CRC"):
        open_recording(path).read([0])


@pytest.mark.parametrize(
    "write",
    [
        partial(write_npz, snr=None),
        lambda path, X, y: write_npz(path, X=np.asfortranarray(X), y=y, snr=None),
        partial(write_matlab5, snr=0),
        partial(write_matlab73, snr=np.zeros(1)),
        write_hdf5,
        partial(write_hdf5, options={"chunks": True}),
    ],
)
def test_scattered_rows_are_found_across_blocks(path, write):
    frames = noise(600, 1024)
    rows = np.random.default_rng(0).integers(600, size=200)
    recording = open_recording(write(path, X=iq(frames, 2), y=np.arange(600)))
    np.testing.assert_array_equal(recording.read(rows), frames[rows])
    assert recording.modulation[rows].tolist() == [str(row) for row in rows]


def test_radioml_2018_columns_have_their_true_names(path):
    columns = [0, 3, 4, 5, 12, 14, 17, 21, 23]
    write_hdf5(path, X=iq(noise(9, 1024), 2), Y=np.eye(24, dtype=int)[columns], Z=np.arange(9)[:, None])
    recording = open_recording(path)
    assert " ".join(recording.modulation) == "OOK BPSK QPSK 8PSK QAM16 QAM64 AM-SSB-WC FM OQPSK"
    assert recording.snr_db.tolist() == list(range(9))


def test_a_files_own_classes_outrank_radioml_2018s(path):
    classes = [f"C{column}" for column in range(24)]
    write_hdf5(path, X=FRAMES, Y=np.eye(24)[:12], Z=np.zeros(12), classes=classes)
    assert open_recording(path).modulation.tolist() == classes[:12]


@both_matlabs
@pytest.mark.parametrize(
    "labels",
    [
        {"y": NAMES.astype(object)},
        {"y": NUMBERS + 1, "classes": CLASSES.astype(object)},
        {"y": NUMBERS, "classes": CLASSES},
        {"y": np.eye(3)[NUMBERS], "classes": CLASSES},
    ],
)
def test_matlab_labels(path, write, labels):
    assert open_recording(write(path, **labels)).modulation.tolist() == NAMES.tolist()


@both_matlabs
def test_matlab_numbers_that_fit_either_origin_are_refused(path, write):
    with pytest.raises(InputError, match="from 0 or from 1"):
        open_recording(write(path, y=np.ones(12), classes=CLASSES))


def test_a_matlab_struct_is_refused(path):
    with pytest.raises(InputError, match="y is not a numeric array"):
        open_recording(write_matlab5(path, y={"names": NAMES}))


def test_a_matlab_categorical_is_not_taken_for_numbers(path):
    with h5py.File(write_matlab73(path, y=NUMBERS), "r+") as file:
        file["y"].attrs.update(MATLAB_class=np.bytes_("categorical"), MATLAB_object_decode=3)
    with pytest.raises(InputError, match="cellstr"):
        open_recording(path)
