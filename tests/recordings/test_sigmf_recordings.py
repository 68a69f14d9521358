import shutil
import tarfile

import numpy as np
import pytest
import sigmf
from recording_writers import FRAMES, annotation, iq, noise, read_all, write_sigmf, write_sigmf_frames

from amc_sweep import InputError
from amc_tasks.recordings.formats import files_of, open_recording

SAMPLES = noise(2048)


@pytest.fixture
def write(tmp_path):
    def write(*annotations, data=None, **fields):
        return write_sigmf(tmp_path / "r", data or SAMPLES.tobytes(), annotations, **fields)

    return write


@pytest.fixture
def folder(tmp_path):
    write_sigmf(tmp_path / "set" / "a", SAMPLES[:32].tobytes(), [annotation("bpsk", 0, 32)])
    write_sigmf(tmp_path / "set" / "more" / "b", SAMPLES[32:80].tobytes(), [annotation("qpsk", 0, 48)])
    (tmp_path / "set" / "._a.sigmf-meta").write_bytes(b"\0\5\26\7")  # macOS leaves these
    return tmp_path / "set"


@pytest.mark.parametrize("suffix", ["", ".sigmf-meta", ".sigmf-data"])
def test_any_of_a_recordings_names_opens_it(tmp_path, suffix):
    write_sigmf_frames(tmp_path / "2.4GHz")
    path = tmp_path / f"2.4GHz{suffix}"
    np.testing.assert_array_equal(read_all(open_recording(path)), FRAMES)
    assert [file.name for file in files_of(path)] == ["2.4GHz.sigmf-data", "2.4GHz.sigmf-meta"]


@pytest.mark.parametrize(
    ("datatype", "dtype", "full_scale", "zero"),
    [
        ("cf32_be", ">f4", 1, 0),
        ("cf64_le", "<f8", 1, 0),
        ("ci32_le", "<i4", 2**31, 0),
        ("ci16_be", ">i2", 2**15, 0),
        ("cu16_le", "<u2", 2**15, 2**15),
        ("ci8", "i1", 128, 0),
        ("cu8", "u1", 128, 128),
    ],
)
def test_samples_are_decoded_to_full_scale_one(write, datatype, dtype, full_scale, zero):
    samples = np.round(SAMPLES[:64] * 16) / 128
    data = (iq(samples).astype(float) * full_scale + zero).astype(dtype).tobytes()
    recording = open_recording(write(annotation("FM", 8, 56), data=data, datatype=datatype))
    np.testing.assert_array_equal(read_all(recording), [samples[8:]])


def test_headers_trailers_and_offset_are_skipped(write):
    path = write(
        annotation("FM", 1004, 32),
        annotation("FM", 1040),
        data=b"\xff" * 5 + SAMPLES[:20].tobytes() + b"\xff" * 3 + SAMPLES[20:56].tobytes() + b"\xff" * 70,
        captures=[
            {"core:sample_start": 1000, "core:header_bytes": 5},
            {"core:sample_start": 1020, "core:header_bytes": 3},
        ],
        offset=1000,
        trailing_bytes=70,
        dataset="capture.bin",
    )
    np.testing.assert_array_equal(read_all(open_recording(path, 8)).ravel(), SAMPLES[np.r_[4:36, 40:56]])
    assert files_of(path) == [path.with_name("capture.bin"), path]


def test_an_annotation_without_a_count_ends_with_its_capture(write):
    path = write(annotation("FM", 10), captures=[{"core:sample_start": 0}, {"core:sample_start": 50}])
    np.testing.assert_array_equal(read_all(open_recording(path)), [SAMPLES[10:50]])


@pytest.mark.parametrize(
    ("counts", "length", "groups"),
    [([1024, 1024], 1024, [0, 1]), ([1025], 128, [0] * 8), ([300, 100, 130], 128, [0, 0, 2])],
)
def test_the_frame_length_follows_the_annotations(write, counts, length, groups):
    starts = np.cumsum([0, *counts[:-1]]).tolist()
    recording = open_recording(write(*map(annotation, ["FM"] * 3, starts, counts)))
    assert (recording.frame_length, recording.group.tolist()) == (length, groups)
    assert np.isnan(recording.snr_db).all()


def test_overlapping_annotations_share_a_group(write):
    spans = [(40, 16), (0, 32), (8, 16), (24, 16)]
    path = write(*(annotation("FM", *span) for span in spans), annotation(None, 0, 99))
    assert open_recording(path, 16).group.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("packing", [None, "tar", "gztar", "xztar", "zip"])
def test_folders_and_archives_keep_each_recording_with_its_labels(folder, packing):
    path = folder
    if packing:
        path = folder.with_suffix(".sigmf")
        shutil.move(shutil.make_archive(folder, packing, folder), path)
    recording = open_recording(path, 16)
    assert recording.modulation.tolist() == ["BPSK"] * 2 + ["QPSK"] * 3
    assert recording.group.tolist() == [0, 0, 1, 1, 1]
    np.testing.assert_array_equal(recording.read([4, 0, 2]), SAMPLES[:80].reshape(5, 16)[[4, 0, 2]])
    assert len(files_of(path)) == (1 if packing else 4)


def test_an_archive_cut_between_two_recordings_is_refused(folder, tmp_path):
    path = tmp_path / "set.tar"
    with tarfile.open(shutil.make_archive(folder, "tar", folder)) as tar:
        cut = tar.getmember("./more").offset
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(InputError, match="truncated"):
        open_recording(path, 16)


def test_the_librarys_archive_loads_but_not_beside_its_copy(tmp_path):
    written = sigmf.fromfile(write_sigmf_frames(tmp_path / "source" / "r"))
    written.archive(tmp_path / "packed.sigmf")
    np.testing.assert_array_equal(read_all(open_recording(tmp_path / "packed")), FRAMES)
    (tmp_path / "source" / "r.sigmf-meta").write_text(written.dumps())
    with pytest.raises(InputError, match="holds the same samples as"):
        open_recording(tmp_path)


def test_an_archive_of_something_else_is_refused(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "RML2016.10a_dict.pkl").touch()
    shutil.make_archive(tmp_path / "set", "bztar", tmp_path / "set")
    with pytest.raises(InputError, match="unpack it"):
        open_recording(tmp_path / "set.tar.bz2")


@pytest.mark.parametrize(
    "samples",
    [
        SAMPLES.astype(complex) / 3,
        SAMPLES.astype(complex),
        np.round(SAMPLES * 999).astype(complex),
        SAMPLES.byteswap(),
    ],
    ids=["doubles", "widened singles", "ADC counts", "big-endian"],
)
def test_samples_that_are_not_the_declared_cf32_are_refused(write, samples):
    with pytest.raises(InputError, match=r"no sense as cf32_le(?s:.*)complex128"):
        read_all(open_recording(write(annotation("FM", 0, 128), data=samples.tobytes())))


@pytest.mark.parametrize(
    ("annotations", "fields", "cause"),
    [
        ([annotation(None, 0, 16)], {}, "no labels"),
        ([annotation("FM", 2040, 16)], {}, "2048 samples, but an annotation needs 2056"),
        ([annotation("FM", 4000)], {}, "truncated"),
        ([annotation("FM", -16, 16)], {}, "whole number"),
        ([annotation("FM", 0, 16), annotation("OOK", 8, 16)], {}, "FM and OOK overlap"),
        ([annotation("FM", 0, 128), annotation("OOK", 128, 99)], {}, "longest OOK annotation has 99"),
        ([annotation("FM", 0, 16) | {"lab:snr": "high"}], {}, "number of dB"),
        ([], {"offset": 5}, "before core:offset"),
        ([], {"datatype": "rf32_le"}, "real-valued"),
        ([], {"datatype": "cf32"}, "not valid"),
        ([], {"num_channels": 2}, "2 channels"),
    ],
)
def test_doubtful_metadata_is_refused(write, annotations, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write(*annotations, **fields))


@pytest.mark.parametrize("call", [open_recording, files_of])
@pytest.mark.parametrize(("lost", "kept"), [("data", "meta"), ("meta", "data")])
def test_half_a_recording_is_refused(tmp_path, call, lost, kept):
    write_sigmf_frames(tmp_path / "r").with_suffix(f".sigmf-{lost}").unlink()
    with pytest.raises(InputError, match=f"missing; put r.sigmf-{lost} beside it"):
        call(tmp_path / f"r.sigmf-{kept}")
