import pickle
import tracemalloc

import numpy as np
import pytest
from recording_writers import FRAMES, NAMES, SNR_DB, cells, iq, noise, read_all, write_pickle

from amc_sweep import InputError
from amc_tasks.recordings.formats import open_recording

every_protocol = pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))


@every_protocol
@pytest.mark.parametrize(("text", "number"), [(str, int), (str.encode, float), (np.str_, np.int64)])
def test_every_protocol_and_kind_of_key(tmp_path, protocol, text, number):
    content = {(text(name), number(snr_db)): array for (name, snr_db), array in cells().items()}
    recording = open_recording(write_pickle(tmp_path / "RML22", content, protocol))
    assert recording.modulation.tolist() == NAMES.tolist()
    assert recording.snr_db.tolist() == SNR_DB.tolist()
    np.testing.assert_array_equal(read_all(recording), FRAMES)


@every_protocol
@pytest.mark.parametrize(
    "array",
    [np.asfortranarray(iq(FRAMES)), iq(FRAMES).astype(">f8"), iq(FRAMES, 0).swapaxes(0, 1), FRAMES],
)
def test_memory_order_and_byte_order_are_kept(tmp_path, protocol, array):
    content = {("BPSK", 0): array, ("AM-SSB", 0): array[:0]}
    recording = open_recording(write_pickle(tmp_path / "frames", content, protocol))
    np.testing.assert_array_equal(read_all(recording), FRAMES)


@every_protocol
def test_a_pickle_that_calls_anything_else_is_refused_unrun(tmp_path, protocol):
    marker = tmp_path / "ran"

    class Call:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(InputError, match=r"refused without running it.*calls \w+\.open"):
        open_recording(write_pickle(tmp_path / "frames", {("BPSK", 0): Call()}, protocol))
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({("BPSK", 0): iq(FRAMES).astype(object)}, "holds an array of object"),
        ({("BPSK", 0): np.load}, r"calls numpy\.load"),
        ([FRAMES], "not a dict of"),
        ({}, "not a dict of"),
        ({"BPSK": FRAMES}, "not a dict of"),
        ({("BPSK", 0): [1.0]}, "not a dict of"),
        ({("BPSK", 0): iq(FRAMES), ("BPSK", 2): iq(FRAMES, 2)}, "differ in frame shape"),
    ],
)
def test_other_contents_are_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_pickle(tmp_path / "frames", content))


@every_protocol
def test_the_samples_are_in_memory_once(tmp_path, protocol):
    content = {("BPSK", snr_db): iq(noise(100, 128)) for snr_db in range(60)}
    path = write_pickle(tmp_path / "frames", content, protocol)
    tracemalloc.start()
    try:
        open_recording(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 1.4 * sum(array.nbytes for array in content.values())
