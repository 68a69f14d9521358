"""Each layout that a published data set or a user's own has, on files that are written here."""

import json
import pickle
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import torch
from recording_writers import iq, noise, write_matlab73
from support import invoke

from amc_sweep import InputError
from amc_sweep.caching.cache import Cache
from amc_sweep.core.nodes import Node
from amc_sweep.grids.grid import read_grid
from amc_sweep.grids.request import Request
from amc_sweep.planning.settings import Settings
from amc_sweep.workers import worker
from amc_tasks.recordings import selection
from amc_tasks.wiring import datasets

CLASSES = np.array(["BPSK", "QAM16", "QPSK"])
NUMBERS, SNR = np.repeat(np.arange(3), 20), np.tile(np.repeat([-4, 18], 10), 3)
NAMES, FRAMES, X = CLASSES[NUMBERS], noise(60, 128), iq(noise(60, 128))
HOT = np.eye(3, dtype=np.int8)[NUMBERS]
LAYOUTS = {}


@pytest.fixture(autouse=True)
def in_lab(lab):
    yield
    worker.cool_down()


def opened(entry):
    """As a grid reads it. Without `files`, the text is a path that is read unaided."""
    is_entry = "files:" in entry
    section = "datasets:\n  mine:\n" + "".join(f"    {line}\n" for line in entry.splitlines()) if is_entry else ""
    Path("grid.yaml").write_text(f"study: transfer\n{section}")
    p = Settings(read_grid(Request.from_file("grid.yaml")), cache := Cache(str(Path("cache").absolute())))
    node = datasets.recording(p, "data", "mine" if is_entry else entry, None).item()
    return worker.resolve_arguments(Node(node.code, {"own": node}), cache, {})["own"]


def assert_right(recording, snr=SNR):
    """Every frame, with its own class and SNR, in any order."""
    frames = recording.read(np.arange(len(recording)))
    rows = np.abs(frames[:, None, :4] - FRAMES[:, :4]).sum(2).argmin(1)
    assert sorted(rows) == list(range(60))
    np.testing.assert_allclose(frames, FRAMES[rows], atol=1e-5)
    assert recording.modulation.tolist() == NAMES[rows].tolist()
    np.testing.assert_array_equal(recording.snr_db, np.broadcast_to(snr, 60)[rows])


def layout(entry, snr=SNR):
    assert len(entry.splitlines()) <= 6
    return lambda write: LAYOUTS.setdefault(write.__name__, (write, entry, snr))


def sigmf(name, samples, annotations, suffix=".sigmf-meta", wrap=lambda meta: meta, datatype="cf32_le"):
    samples.tofile(f"{name}.sigmf-data")
    captures = [{"core:sample_start": 0, "core:frequency": 2.4e9}]
    meta = {"global": {"core:datatype": datatype, "core:sample_rate": 2e6}, "captures": captures}
    Path(name + suffix).write_text(json.dumps(wrap(meta | {"annotations": annotations})))


def boxes(field="core:label", **more):
    return [
        {"core:sample_start": 128 * n, "core:sample_count": 128, field: name, **more} for n, name in enumerate(NAMES)
    ]


def cells(key=lambda name, snr: (name, snr)):
    return {key(name, snr): X[(name == NAMES) & (snr == SNR)] for name in CLASSES.tolist() for snr in (-4, 18)}


def captures():
    return [(name, snr, FRAMES[(name == NAMES) & (snr == SNR)].ravel()) for name in CLASSES for snr in (-4, 18)]


@layout("f.mat")
def snr_under_another_name():
    scipy.io.savemat("f.mat", {"X": X, "Y": NAMES.astype(object), "snrEst": SNR})


@layout("f.npz")
def names_in_class_names():
    np.savez("f.npz", X=X, y=NUMBERS, snr=SNR, class_names=CLASSES)


@layout("f.npz")
def numbers_in_another_order():
    np.savez("f.npz", X=X, y=2 - NUMBERS, snr=SNR, mods=CLASSES[::-1])


@layout("f.npz")
def twenty_four_columns_and_a_mod_list():
    np.savez(
        "f.npz", X=X, Y=np.eye(24)[NUMBERS + 5], Z=SNR[:, None], mod_list=[*"abcde", *CLASSES, *"fghijklmnopqrstu"]
    )


@layout("f.h5")
def twenty_four_columns_and_an_attribute():
    with h5py.File("f.h5", "w") as file:
        file["X"], file["Y"], file["Z"] = X.swapaxes(1, 2), np.eye(24)[NUMBERS], SNR[:, None]
        file.attrs["classes"] = [*CLASSES.tolist(), *"abcdefghijklmnopqrstu"]


@layout("f.pkl", snr=np.nan)
def migou_mod():
    Path("f.pkl").write_bytes(pickle.dumps(cells(lambda name, snr: (np.str_(name), np.str_(f"ota_{snr}m"))), 3))


@layout("files: data.csv\nlabels: labels.csv\nsnr: snr.csv\nclasses: {0: BPSK, 10: QPSK, 21: 16QAM}")
def hisarmod_as_published():
    Path("data.csv").write_text("".join(",".join(f"{x.real:.8g}{x.imag:+.8g}i" for x in row) + "\n" for row in FRAMES))
    np.savetxt("labels.csv", np.array([0, 21, 10])[NUMBERS], "%d")
    np.savetxt("snr.csv", SNR, "%d")


@layout("files: set/train.mat\nframes: data_save\nlabels: labels.csv\nsnr: snr.csv\nclasses: [BPSK, QAM16, QPSK]")
def hisarmod_as_converted():
    Path("set").mkdir()
    write_matlab73(Path("set/train.mat"), data_save=X)
    np.savetxt("set/labels.csv", NUMBERS)
    np.savetxt("set/snr.csv", SNR)


@layout("files: signals.npy\nlabels: tags.csv:mode\nsnr: tags.csv:snr\nid: tags.csv:idx")
def panoradio_with_its_tags_sorted():
    np.save("signals.npy", FRAMES)
    rows = [f"{row}, {NAMES[row].lower()}, {SNR[row]}\n" for row in np.argsort(SNR)]
    Path("tags.csv").write_text("idx, mode, snr\n" + "".join(rows))


@layout("files: X.npy\nlabels: y.npy\nsnr: snr.npy")
def three_npy_files():
    for name, array in {"X": X, "y": NAMES, "snr": SNR}.items():
        np.save(name, array)


@layout(
    "files: signal_{id}.tim\ndtype: complex64\nheader_bytes: 8\n"
    "id: record.txt:1\nlabels: record.txt:2\nsnr: record.txt:4"
)
def cspb_ml():
    lines = []
    for number, (name, snr, samples) in enumerate(captures(), 7):
        Path(f"signal_{number}.tim").write_bytes(np.array([2, len(samples)], "<i4").tobytes() + samples.tobytes())
        lines.insert(0, f"{number} {name.lower()}  0.35 {snr}\n")
    Path("record.txt").write_text("".join(lines))


@layout("files: sinks/{modulation}_{snr}dB.dat\ndtype: complex64")
def file_sinks():
    Path("sinks").mkdir()
    for name, snr, samples in captures():
        samples.tofile(f"sinks/{name}_{snr}dB.dat")


@layout("files: '**/{modulation}/*{snr}dB.dat'\ndtype: complex64")
def a_folder_for_each_class():
    for name, snr, samples in captures():
        Path("all", name).mkdir(parents=True, exist_ok=True)
        samples.tofile(f"all/{name}/run2_{snr}dB.dat")


@layout("files: f.npz\nclasses: names.csv")
def names_under_a_heading():
    np.savez("f.npz", X=X, y=NUMBERS, snr=SNR)
    Path("names.csv").write_text("\n".join(["Modulation", *CLASSES]))


@layout("files: f.npz\nclasses: names.csv:name")
def names_beside_their_numbers():
    np.savez("f.npz", X=X, y=NUMBERS, snr=SNR)
    Path("names.csv").write_bytes("#,name,note\n2,QPSK,45°\n0,BPSK,\n1,QAM16,\n".encode("cp1252"))


@layout("files: frame{modulation}{number}.mat\nsnr: 30", snr=30)
def matlabs_example():
    for row, name in enumerate(NAMES):
        scipy.io.savemat(
            f"frame{name}{row + 1:03d}.mat", {"frame": FRAMES[row, :, None].astype(complex), "label": name}
        )


@layout("files: frame*.mat\nlabels: label", snr=np.nan)
def a_label_in_each_file():
    for row, name in enumerate(NAMES):
        scipy.io.savemat(f"frame{row}.mat", {"frame": FRAMES[row, None], "label": name})


@layout("files: f.npz\nframes: data\nlabels: label\nrename: {two: BPSK}")
def other_names_for_arrays_and_classes():
    np.savez("f.npz", data=X, label=np.where(NUMBERS, NAMES, "Two"), snr=SNR)


@layout("f.npz")
def an_axis_of_size_one():
    np.savez("f.npz", X=X[:, None], y=NAMES, snr=SNR)


@layout("files: f.h5\nlabels: metadata/*/class_name\nsnr: metadata/*/snr_db")
def torchsig():
    with h5py.File("f.h5", "w") as file:
        file["data/999"], file["metadata/999/class_name"], file["metadata/999/snr_db"] = FRAMES[0], "part", 0
        for row, name in enumerate(NAMES.tolist()):
            file[f"index/{row}"], file[f"data/{100 - row}"] = str(100 - row), FRAMES[row]
            file[f"metadata/{100 - row}/class_name"], file[f"metadata/{100 - row}/snr_db"] = name.lower(), SNR[row]


@layout("files: f.pt\nclasses: [BPSK, QAM16, QPSK]", snr=np.nan)
def batches_of_tensors():
    torch.save(list(zip(torch.tensor(X).split(25), torch.tensor(NUMBERS).split(25), strict=True)), "f.pt")


@layout("files: f.sigmf-meta\nlabels: core:description", snr=np.nan)
def sigmf_with_descriptions():
    sigmf("f", FRAMES, boxes("core:description"))


@layout("f.sigmf-data", snr=np.nan)
def sigmf_with_a_double_suffix():
    sigmf("f", FRAMES, boxes(), ".sigmf-data.sigmf-meta")


@layout("files: f.sigmf-meta\ndtype: complex128", snr=np.nan)
def sigmf_wrapped_and_misdeclared():
    sigmf("f", FRAMES.astype(complex), boxes(), wrap=lambda meta: {"_metadata": meta}, datatype="cf32")


@layout("files: f.own\nreader: own_reader.py:read")
def a_format_of_ones_own():
    Path("f.own").write_bytes(FRAMES.tobytes()[::-1])
    Path("own_reader.py").write_text(
        "import numpy as np\ndef read(path):\n"
        "    frames = np.frombuffer(path.read_bytes()[::-1], np.complex64).reshape(60, -1)\n"
        f"    return dict(X=frames, y={NAMES.tolist()}, snr={SNR.tolist()})"
    )


@pytest.mark.parametrize("name", LAYOUTS)
def test_it_gives_its_right_reading(name):
    write, entry, snr = LAYOUTS[name]
    write()
    assert_right(opened(entry), snr)
    if "files:" in entry:
        assert "frames        60" in invoke("inspect", "grid.yaml").stdout


TAGS = [["idx", "mode", "snr"], *([str(row), NAMES[row], f"{SNR[row]}.0"] for row in range(60))]


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: "\ufeff" + "\r\n".join(map(",".join, rows)) + "\r\n,,\r\n\r\n",
        lambda rows: "sep=;\n" + "\n".join(";".join(row).replace(".", ",") + ";" for row in rows),
        lambda rows: "\r".join(",".join(f'"{cell}"' for cell in row) for row in rows).upper(),
        lambda rows: "\r\n".join(map("\t".join, rows)).encode("utf-16"),
        lambda rows: "\n".join(",".join(row) for row in rows).replace("-4.0", "−4 dB"),
    ],
)
@pytest.mark.parametrize("columns", [("mode", "snr"), ("2", "3")])
def test_a_file_of_tags_as_a_spreadsheet_saves_it_reads_as_the_clean_one(saved, columns):
    np.save("signals.npy", FRAMES)
    content = saved(TAGS)
    Path("tags.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert_right(opened("files: signals.npy\nlabels: tags.csv:{}\nsnr: tags.csv:{}".format(*columns)))


def test_a_csv_of_frames_as_a_spreadsheet_saves_it_reads_as_the_clean_one():
    write, entry, _ = LAYOUTS["hisarmod_as_published"]
    write()
    lines = Path("data.csv").read_text().splitlines()
    Path("data.csv").write_bytes(
        ("\ufeff" + "".join('"' + line.replace(",", '","') + '",\r\n' for line in lines) + "\r\n").encode()
    )
    assert_right(opened(entry))


def split(recording, name, snr_db=None, seed=0):
    return selection.select(recording, tuple(CLASSES), snr_db, name, None, seed, ())


@pytest.mark.parametrize(
    "entry", ["f.npz", "files: f.npz\nframes: X_{split}\nlabels: Y_{split}", "files: '{split}.npz'"]
)
def test_a_ready_split_is_kept_and_validation_comes_from_its_training_frames(entry):
    np.savez("f.npz", X_train=X[::2], Y_train=HOT[::2], X_test=X[1::2], Y_test=HOT[1::2], classes=CLASSES)
    np.savez("train.npz", X=X[::2], y=NAMES[::2])
    np.savez("test.npz", X=X[1::2], y=NAMES[1::2])
    assert_right(recording := opened(entry), np.nan)
    train, validation, test = ({*split(recording, name)["bursts"][:, 0]} for name in ("train", "validation", "test"))
    assert (train | validation, test, len(validation)) == ({*FRAMES[::2, 0]}, {*FRAMES[1::2, 0]}, 6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["overlapping windows", "one annotation for each class", "a file for each label"])
def test_a_long_signal_is_split_by_stretches_of_time_with_gaps(kind, seed):
    streams = noise(3, 128 * 40)
    if kind == "overlapping windows":
        windows = np.lib.stride_tricks.sliding_window_view(streams, 128, axis=1)[:, ::48]
        scaled = windows / np.abs(windows).sum(2, keepdims=True)
        Path("f").write_bytes(
            pickle.dumps({(name, 18): iq(own) for name, own in zip(CLASSES.tolist(), scaled, strict=True)})
        )
    elif kind == "one annotation for each class":
        spans = [
            {"core:sample_start": 5120 * n, "core:sample_count": 5120, "core:label": c} for n, c in enumerate(CLASSES)
        ]
        sigmf("f", streams, spans)
    else:
        for name, stream in zip(CLASSES, streams, strict=True):
            for snr in (0, 10, 18):
                (stream * np.exp(1j * (18 - snr))).astype(np.complex64).tofile(f"{name}_{snr}.dat")
    recording = opened("files: '{modulation}_{snr}.dat'\ndtype: complex64" if "file" in kind else "f")

    def starts(name):
        """Of the first class's frames, in its stream."""
        part = split(recording, name, (18, 18), seed)
        phases = np.angle(part["bursts"][part["modulation"] == "BPSK", :3])
        windows = np.angle(np.lib.stride_tricks.sliding_window_view(streams[0], 3))
        return np.abs(phases[:, None] - windows).sum(2).argmin(1)

    train, validation, test = map(starts, ("train", "validation", "test"))
    assert len(train) > 4 * len(test) == 4 * len(validation) > 16
    for first, second in ((train, test), (train, validation), (validation, test)):
        assert np.abs(first[:, None] - second).min() > 128


def test_steady_and_independent_frames_are_not_taken_for_overlapping():
    for frames in (FRAMES, 100 + FRAMES, np.exp(0.3j * np.arange(60 * 128)).reshape(60, 128)):
        np.savez("f.npz", X=frames, y=NAMES)
        assert opened("f.npz").overlapping_neighbours == 0


def test_a_sigmf_annotations_band_is_brought_to_the_centre_and_its_neighbour_taken_out():
    time = np.arange(60 * 128)
    wanted = np.exp(2j * np.pi * 0.02 * time) + np.exp(-2j * np.pi * 0.045 * time)
    wide = wanted * np.exp(2j * np.pi * 0.25 * time) + 10 * np.exp(2j * np.pi * 0.1 * time)
    upper = boxes(**{"core:freq_lower_edge": 2.4004e9, "core:freq_upper_edge": 2.4006e9})
    lower = [box | {"core:label": "CW", "core:freq_lower_edge": 1.9e5, "core:freq_upper_edge": 2.1e5} for box in upper]
    sigmf("f", wide.astype(np.complex64), upper + lower)
    recording = opened("f")
    frames = recording.read(np.flatnonzero(recording.modulation != "CW"))
    np.testing.assert_allclose(frames[2:-2].ravel(), wanted[256:-256], atol=0.01)
    np.testing.assert_allclose(recording.read(np.flatnonzero(recording.modulation == "CW")[30:31]), 10, atol=0.01)


def test_matlabs_names_for_analogue_classes_are_radiomls():
    np.savez("f.npz", X=X, y=np.array(["DSB-AM", "B-FM", "SSB-AM"])[NUMBERS])
    assert list(dict.fromkeys(opened("f.npz").modulation)) == ["AM-DSB", "WBFM", "AM-SSB"]


def test_only_frames_of_radioml_2018s_shape_get_its_names():
    with h5py.File("f.h5", "w") as file:
        file["X"], file["Y"], file["Z"] = X.swapaxes(1, 2), np.eye(24)[NUMBERS], SNR[:, None]
    assert sorted(set(opened("f.h5").modulation)) == ["0", "1", "2"]


def packed(kind):
    Path("inner.pkl").write_bytes(pickle.dumps(cells()))
    with tarfile.open("f", "w:bz2") if kind == "tar" else zipfile.ZipFile("f", "w") as archive:
        (archive.add if kind == "tar" else archive.write)("inner.pkl")


@pytest.mark.parametrize(
    ("write", "entry", "words"),
    [
        (lambda: packed("tar"), "f", "archive holds no SigMF recording; unpack it"),
        (lambda: packed("zip"), "f", "archive holds no SigMF recording; unpack it"),
        (lambda: Path("f").write_text("version https://git-lfs.github.com/spec/v1\n"), "f", "git lfs pull"),
        (lambda: Path("f").write_bytes(pickle.dumps(cells(), 0).replace(b"\n", b"\r\n")), "f", "changed to CRLF"),
        (lambda: Path("f").write_bytes(pickle.dumps(cells(), 2).replace(b"\n", b"\r\n")), "f", "changed to CRLF"),
        (lambda: np.savez("f", X=X, y=NUMBERS, kinds=CLASSES), "f.npz", "say `classes: kinds`"),
        (lambda: np.savez("f", X=X, y=NAMES), "files: f.npz\nlabels: Ys", "unknown array 'Ys'; did you mean 'y'"),
        (
            lambda: FRAMES.astype(complex).tofile("BPSK"),
            "files: '{modulation}PSK'\ndtype: complex64",
            "no sense as complex64",
        ),
        (lambda: FRAMES.tofile("f"), "files: 'f{snr}.dat'", "no file fits"),
        (lambda: (np.save("f", X), np.savetxt("y.csv", NUMBERS[1:])), "files: f.npy\nlabels: y.csv", "59 rows, for 60"),
        (
            lambda: (np.save("f", X), np.savetxt("y.csv", np.arange(61))),
            "files: f.npy\nlabels: y.csv",
            "61 rows, for 60",
        ),
        (lambda: (np.save("f", X), np.savetxt("y.csv", HOT)), "files: f.npy\nlabels: y.csv", "several columns"),
        (lambda: FRAMES.tofile("AM_DSB_0.dat"), "files: '{modulation}_*.dat'", "could be AM or AM_DSB"),
        (lambda: FRAMES.tofile("A_m4dB.dat"), "files: '{modulation}_{snr}dB.dat'", "nearly fits"),
        (lambda: np.savez("f", X=X, y=NAMES), "files: f.npz\nrename: {QPKS: A}", "did you mean 'QPSK'"),
        (
            lambda: (np.savez("f", X=X, y=NUMBERS), Path("n.txt").write_text("Kind\nA\nB\nC")),
            "files: f.npz\nclasses: n.txt",
            "if Kind is its heading",
        ),
        (lambda: None, "files: f\nlabel: y", "grid.yaml:5: unknown field of datasets 'label'; did you mean 'labels'"),
    ],
)
def test_a_refusal_names_the_true_cause(write, entry, words):
    write()
    with pytest.raises(InputError, match=words):
        opened(entry).read([0])


def plan(**fixed):
    Path("grid.yaml").write_text(json.dumps({"study": "transfer", "fixed": fixed}))
    return invoke("plan", "grid.yaml", "--json")


def test_labels_that_cannot_be_selected_by_are_never_recorded_as_selected():
    np.savez("f.npz", X=X, y=NAMES, level=SNR)
    assert "say `snr: level`" in plan(data="f.npz", data_snr_db=[18, 18]).stderr
    np.savez("f.npz", X=X, y=NAMES)
    planned = plan(data="f.npz", data_snr_db=[18, 18])
    assert "data_snr_db affects nothing, since the recording has no SNR labels" in planned.stderr
    assert json.loads(planned.stdout)["parameters"]["data_snr_db"] is None


def test_plan_makes_the_checks_that_need_the_frames_and_one_file_serves_at_two_labels():
    np.savez("f.npz", X=X, y=NAMES, snr=SNR)
    both = {"data": "f.npz", "test_data": "f.npz", "data_snr_db": [18, 18]}
    assert "both a training and a test frame" in plan(**both).stderr
    assert plan(**both, test_data_snr_db=[-4, -4]).exit_code == 0


@pytest.mark.parametrize("name", ["other_names_for_arrays_and_classes", "torchsig", "snr_under_another_name"])
def test_the_entry_that_inspect_drafts_reads_the_file(name):
    LAYOUTS[name][0]()
    [path] = Path().glob("f.*")
    draft = invoke("inspect", path).stdout.partition("  mine:\n")[2].partition("\n\n")[0]
    assert_right(
        opened("\n".join([*map(str.strip, draft.splitlines()), *["rename: {two: BPSK}"] * name.startswith("other")]))
    )
