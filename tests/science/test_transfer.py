import json
import pkgutil
from functools import partial

import foolbox
import numpy as np
import pytest
import tiny
import torch
from support import assert_same_values, invoke, shared_data

import amc_sweep
from amc_sweep import InputError
from amc_sweep.plan import make_plan
from amc_sweep.request import Request
from amc_tasks.learning.classifier import Classifier
from amc_tasks.randomness import complex_normal, rng
from amc_tasks.recordings import formats, selection
from amc_tasks.transfer.attacks import gradient
from amc_tasks.transfer.attacks.catalogue import ATTACKS
from amc_tasks.transfer.perturb import Victims, perturb

FRAMES = tiny.frames(16)
SAMPLES, LABELS = torch.tensor(FRAMES.samples), torch.tensor(FRAMES.labels)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny.runner(tiny.TRANSFER, tmp_path_factory)


def victims(model, radius, labels=LABELS):
    def noise(draw):
        return torch.tensor(complex_normal(rng(draw, "start"), *SAMPLES.shape))

    return Victims(model, SAMPLES, labels, torch.full((len(SAMPLES), 1), radius), noise)


def untrained(name, features="iq"):
    torch.manual_seed(0)
    return tiny.network(name, features, "constant")(128, 3).eval().requires_grad_(False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["fcnn", "cnn", "rnn", "crnn"])
@pytest.mark.parametrize("features", ["iq", "dft"])
def test_fgsm_and_bim_agree_with_foolbox(name, features):
    network = untrained(name, features)

    class OnReals(torch.nn.Module):
        def forward(self, x):
            return network(torch.view_as_complex(x))

    model, x = foolbox.PyTorchModel(OnReals().eval(), bounds=(-1e9, 1e9), device="cpu"), torch.view_as_real(SAMPLES)
    pairs = [
        (foolbox.attacks.L2FastGradientAttack(), partial(gradient.fgsm, norm="l2")),
        (
            foolbox.attacks.L2BasicIterativeAttack(rel_stepsize=0.5, steps=5),
            partial(gradient.bim, norm="l2", steps=5, bim_alpha=None),
        ),
    ]
    for theirs, ours in pairs:
        expected = theirs(model, x, LABELS, epsilons=0.3)[1] - x
        misses = (torch.view_as_real(ours(victims(network, 0.3))) - expected).flatten(1).norm(dim=1) / 0.3
        assert misses.median() < 1e-4
        assert misses.max() < 0.05  # rounding can tip one ReLU, and the two paths then part a little


@pytest.mark.parametrize("norm", ["l2", "linf"])
@pytest.mark.parametrize("confidence", [1, 1e6], ids=["ordinary", "saturated softmax"])
@pytest.mark.parametrize(
    "attack",
    [
        gradient.fgsm,
        partial(gradient.bim, steps=7, bim_alpha=None),
        partial(gradient.pgd, steps=40, bim_alpha=1, restarts=2),
    ],
)
def test_attacks_find_a_linear_classifiers_optimum(attack, confidence, norm):
    weights = torch.tensor(complex_normal(rng(0, "weights"), 128))

    def model(frames):
        score = confidence * (frames * weights.conj()).real.sum(1)
        return torch.stack([-score, score], 1)

    labels = model(SAMPLES).argmax(1)
    best = weights if norm == "l2" else torch.complex(weights.real.sign(), weights.imag.sign())
    expected = 0.5 * (1 - 2 * labels[:, None]) * best / best.norm()
    torch.testing.assert_close(attack(victims(model, 0.5, labels), norm=norm), expected, atol=1e-5, rtol=0)


def test_restarts_keep_each_frames_worst():
    target = victims(untrained("fcnn"), 3.0)
    once, often = (target.harm(gradient.pgd(target, "l2", 2, None, restarts)) for restarts in (1, 4))
    assert (often >= once).all()
    assert (often > once).any()


@pytest.mark.parametrize("name", [name for name, attack in ATTACKS.items() if attack.code] + ["a cheat"])
@pytest.mark.parametrize("size", [{"budget": 0.7, "psr_db": None}, {"budget": None, "psr_db": -20}])
def test_no_perturbation_exceeds_its_budget(name, size):
    def attack(target):
        if name == "a cheat":
            return 9 * target.frames
        option = ATTACKS[name]
        return pkgutil.resolve_name(option.code)(target, **{p.name: p.default for p in option.parameters})

    state = {f"weights/{key}": value.numpy() for key, value in untrained("fcnn").state_dict().items()}
    classifier = Classifier(tiny.network("fcnn"), state | {"frame_length": 128, "classes": tiny.CLASSES}, "auto")
    norms = np.linalg.norm(perturb(attack, classifier, FRAMES, seed=0, **size)["direction"], axis=1)
    assert 0.01 < norms.max() <= 1 + 1e-6


def test_the_study_sets_attacks_beside_their_controls(run):
    swept = run(
        features=["iq", "dft"],
        source=["iq", "dft", "self", "twin"],
        attack=["none", "noise", "fgsm", "bim"],
        budget=[0, 0.01],
    )
    accuracy, clean = swept["accuracy"], swept["clean_accuracy"]
    assert clean.dims == ("features",)
    assert (accuracy.sel(budget=0) == clean).all()
    assert (accuracy.sel(attack="none") == clean).all()
    for features in ("iq", "dft"):
        own = accuracy.sel(features=features, budget=0.01)
        assert (own.sel(source="self") == own.sel(source=features)).all()
        assert (
            own.sel(source="self", attack="bim")
            < own.sel(source="twin", attack="bim")
            < own.sel(source="self", attack="noise")
        )
    np.testing.assert_allclose(swept["achieved_psr_db"].sel(attack=["noise", "fgsm"], budget=0.01), -19.4, atol=0.2)


def test_one_gradient_serves_every_budget_and_one_perturbation_every_target(lab):
    axes = {"model": ["fcnn", "rnn"], "features": ["iq", "dft"], "attack": ["fgsm", "bim"], "budget": [0, 0.01, 0.02]}
    (lab.folder / "grid.yaml").write_text(
        json.dumps({"study": "transfer", "axes": axes, "fixed": {"source_model": "cnn"}})
    )
    planned = invoke("plan", "grid.yaml", "--json")
    stages = json.loads(planned.stdout)["stages"]
    assert [stages[name]["total"] for name in ("train", "perturb", "classify")] == [
        5,
        1 + 2 * 4,
        4 * (1 + 4),
    ]  # 4 shards
    assert json.loads(planned.stdout)["parameters"]["epochs"] == [75, 75, 150, 75]
    assert "A budget of 0.02 is a perturbation-to-signal ratio of -13.3 dB" in planned.stderr
    assert "not both" in invoke("plan", "grid.yaml", "--set", "psr_db=-10").stderr


def test_a_power_ratio_is_met_in_both_norms_and_accuracy_follows_the_snr(run):
    swept = run(
        {"attack": "fgsm", "data_snr_db": [0, 20]}, norm=["l2", "linf"], psr_db=[-25, -10], test_snr_db=[-15, 20]
    )
    assert abs(swept["achieved_psr_db"] - swept["psr_db"]).max(skipna=False) < 1e-3
    assert swept["clean_accuracy"].diff("test_snr_db") > 0.2
    assert swept["validation_accuracy"].dims == ("epoch",)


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


def cached_frames(lab):
    """The frames that each `read` cell of the last plan holds, by split."""
    request = Request.from_file("grid.yaml")
    plan = make_plan(request, str(lab.cache), print)
    reads = [job for job in plan.jobs if job.stage.name == "read"]
    return {job.arguments["split"]: plan.cache.read(plan.cache.name(job))[1]["bursts"] for job in reads}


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


@pytest.mark.slow
def test_a_cnn_trained_on_synthetic_frames_reads_real_radioml(run):
    fixed = {"model": "cnn", "epochs": 6, "modulations": ["CPFSK", "GFSK", "PAM4", "QPSK"], "train_frames": 4200}
    real = run(fixed | {"test_data": shared_data("radioml/rml2016_10b_sample.npz"), "test_data_snr_db": [8, 18]})
    assert real["count"] == 240
    assert real["accuracy"] >= 0.95


def test_nearly_constant_frames_are_not_taken_for_copies(opened):
    arrays = tiny.recording(200)
    recording = opened(arrays | {"X": 1 + arrays["X"]})
    assert len(split(recording, "test", avoid=[split(recording, "train")])["bursts"]) == 90


def test_a_cell_on_test_data_does_not_depend_on_the_other_labels_in_the_grid(run, tmp_path):
    arrays = tiny.recording(labels=(0, 10, 18))
    np.savez(tmp_path / "data.npz", X=arrays["X"], y=arrays["y"])
    louder = arrays | {"X": arrays["X"] * (1 + arrays["snr"][:, None])}
    np.savez(tmp_path / "test.npz", **{name: array[::4] for name, array in louder.items()})
    files = {"data": tmp_path / "data.npz", "test_data": tmp_path / "test.npz", "attack": "fgsm", "budget": 0.002}
    assert_same_values(run(files, test_snr_db=[0, 18]).sel(test_snr_db=[0]), run(files, test_snr_db=[0]))
