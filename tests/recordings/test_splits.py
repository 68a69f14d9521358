import json

import numpy as np
import pytest
import tiny
from support import assert_same_values

import amc_sweep
from amc_sweep import InputError
from amc_sweep.grids.request import Request
from amc_sweep.planning.plan import make_plan
from amc_tasks.recordings import formats, selection


@pytest.fixture
def opened(tmp_path):
    def opened(arrays, name="frames.npz"):
        np.savez(tmp_path / name, **arrays)
        return formats.open_recording(tmp_path / name)

    return opened


def split(recording, name, count=None, snr_db=None, seed=0, avoid=()):
    return selection.select(recording, tiny.CLASSES, snr_db, name, count, seed, avoid)


def identities(part):
    return {frame.tobytes() for frame in part["bursts"]}


def cached_frames(lab):
    """The frames that each `read` cell of the last plan holds, by split."""
    request = Request.from_file("grid.yaml")
    plan = make_plan(request, str(lab.cache), print)
    reads = [parcel for parcel in plan.parcels if parcel.stage.name == "read"]
    return {parcel.arguments["split"]: plan.cache.read(plan.cache.name(parcel))[1]["bursts"] for parcel in reads}


def spoil(arrays, fault):
    if fault == "nan":
        arrays["X"][:600, 5] = np.nan
    if fault == "zeros":
        arrays["X"][300:310] = 0
    if fault == "small class":
        return {name: array[598:] for name, array in arrays.items()}
    if fault == "missing class":
        return {name: array[600:] for name, array in arrays.items()}
    if fault == "labels":
        arrays["snr"][::2] = 0
    return arrays


def test_the_split_is_70_15_15_and_no_setting_moves_a_frame_across_it(opened):
    recording = opened(tiny.recording(200, labels=(0, 10)))
    train, validation, test = (identities(split(recording, name)) for name in ("train", "validation", "test"))
    assert [len(train), len(validation), len(test), len(train | validation | test)] == [420, 90, 90, 600]
    assert identities(split(recording, "test", count=5)) < identities(split(recording, "test", count=9)) < test
    assert identities(split(recording, "test", snr_db=(10, 10))) < test
    assert identities(split(recording, "test", seed=1)) != test


def test_frames_of_one_annotation_share_a_split(opened):
    recording = opened(tiny.recording(200))
    recording.group[:] //= 10
    rows = {frame.tobytes(): row for row, frame in enumerate(recording.read(np.arange(600)))}
    groups = [
        {rows[frame] // 10 for frame in identities(split(recording, name))} for name in ("train", "validation", "test")
    ]
    assert sum(map(len, groups)) == 60


@pytest.mark.parametrize("overlap", ["test_data is a rescaled, rounded part of data", "data holds each frame twice"])
def test_no_test_frame_is_trained_on(lab, overlap):
    arrays, fixed = tiny.recording(), tiny.TRANSFER["fixed"] | {"data": "data.npz", "test_frames": None}
    if overlap.startswith("test_data"):
        np.savez("test.npz", X=(arrays["X"][::3] * 1e4).round(), y=arrays["y"][::3])
        fixed["test_data"] = "test.npz"
    else:
        arrays = {name: np.concatenate([array, array]) for name, array in arrays.items()}
    np.savez("data.npz", **arrays)
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": "transfer", "fixed": fixed}))
    result, parts = amc_sweep.submit("grid.yaml", in_process=True, quiet=True), cached_frames(lab)
    seen, tested = np.concatenate([parts["train"], parts["validation"]]), parts.get("test", parts.get(None))
    seen, tested = (frames / np.linalg.norm(frames, axis=1, keepdims=True) for frames in (seen, tested))
    assert (tested @ seen.conj().T).real.max() < 0.9995
    assert result["count"] == len(tested)
    assert result["train_count"].sum() == len(parts["train"]) > 500
    if "test_data" in fixed:
        assert (len(tested), result["test_scale"]) == (600, pytest.approx(1e-4, rel=0.01))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("nan", "holds NaN"),
        ("zeros", "is all zeros"),
        ("small class", "BPSK is too small to split"),
        ("missing class", "has no class BPSK; it has GFSK, QPSK"),
        ("labels", "has 2 SNR labels, from 0 to 18; say which to keep"),
        ("same file", "both a training and a test frame"),
    ],
)
def test_an_unusable_recording_is_refused_before_any_training(lab, fault, words):
    np.savez("data.npz", **spoil(tiny.recording(), fault))
    fixed = tiny.TRANSFER["fixed"] | {"data": "data.npz"} | ({"test_data": "data.npz"} if fault == "same file" else {})
    with pytest.raises(InputError, match=words):
        amc_sweep.submit({"study": "transfer", "fixed": fixed}, in_process=True, quiet=True)
    assert not (lab.cache / "v1" / "train").exists()
    assert not (lab.folder / "results" / "transfer.zarr").exists()


def test_a_recording_is_parsed_once_and_identified_by_its_contents(lab, monkeypatch):
    calls, original = [], formats.open_recording
    monkeypatch.setattr(formats, "open_recording", lambda **given: calls.append(given) or original(**given))

    def digests(path, **options):
        grid = {"study": "transfer", "axes": {"seed": [0, 1]}, "fixed": tiny.TRANSFER["fixed"] | {"data": path}}
        tiny.write_recording(path, **options)
        result = amc_sweep.submit(grid, in_process=True, quiet=True)
        return result.attrs["stages"]["train"]["from_cache"], *result.attrs["data_digests"].values()

    (cached, first), (cached_copy, second) = digests("a.npz"), digests("copy.npz")
    assert (cached, cached_copy, first, len(calls)) == (0, 2, second, 1)
    assert digests("a.npz", split="edited")[0] == 0


def test_nearly_constant_frames_are_not_taken_for_copies(opened):
    arrays = tiny.recording(200)
    recording = opened(arrays | {"X": 1 + arrays["X"]})
    assert len(split(recording, "test", avoid=[split(recording, "train")])["bursts"]) == 90


def test_a_cell_on_test_data_does_not_depend_on_the_other_labels_in_the_grid(run_transfer, tmp_path):
    arrays = tiny.recording(labels=(0, 10, 18))
    np.savez(tmp_path / "data.npz", X=arrays["X"], y=arrays["y"])
    louder = arrays | {"X": arrays["X"] * (1 + arrays["snr"][:, None])}
    np.savez(tmp_path / "test.npz", **{name: array[::4] for name, array in louder.items()})
    files = {"data": tmp_path / "data.npz", "test_data": tmp_path / "test.npz", "attack": "fgsm", "budget": 0.002}
    assert_same_values(
        run_transfer(files, test_snr_db=[0, 18]).sel(test_snr_db=[0]), run_transfer(files, test_snr_db=[0])
    )
