"""A model that comes trained, in each form that it is saved in."""

import argparse
import shutil
from functools import partial
from pathlib import Path

import foolbox
import numpy as np
import pytest
import safetensors.torch
import tiny
import torch
from support import assert_same_values, invoke, shared_data
from torch import nn

import amc_sweep
from amc_sweep import InputError

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")
NET = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width=8, sureness=0.0):
        super().__init__()
        self.sureness = sureness
        self.maps = nn.Sequential(nn.BatchNorm1d(2), nn.Conv1d(2, width, 16, 4), nn.BatchNorm1d(width))
        self.head = nn.Sequential(nn.Conv1d(width, 16, 3), nn.ReLU(), nn.Dropout(0.1), nn.AvgPool1d(27), nn.Flatten())
        self.last = nn.Linear(16, 4)

    def forward(self, x):
        logits = self.last(self.head(self.maps(100 * x).square()))
        return torch.softmax(self.sureness * logits, 1) if self.sureness > 0 else logits
"""
OUTPUTS = ["QPSK", "OOK", "GFSK", "BPSK"]  # one more than is tested, and in another order
BUDGET = 0.015
STATE = {"architecture": "my_net.py:Net", "arguments": {"width": 16}}


def frames(count, split):
    recorded = tiny.recording(count, split=split)
    samples = torch.view_as_real(torch.tensor(recorded["X"])).transpose(1, 2).contiguous()
    return samples, torch.tensor([OUTPUTS.index(name) for name in recorded["y"]])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the network saved in every form, and `test.npz`."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "my_net.py").write_text(NET)
    tiny.write_recording(folder / "test.npz", count=100, split="test")
    exec(NET, names := {})
    torch.manual_seed(0)
    net, (samples, labels) = names["Net"](16), frames(500, "train")
    optimiser = torch.optim.Adam(net.parameters(), 0.01)
    for rows in torch.randint(len(labels), (300, 64)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(net(samples[rows]), labels[rows]).backward()
        optimiser.step()
    torch.export.save(torch.export.export(net, (samples[:7],)), folder / "training.pt2")
    net.eval().requires_grad_(False)
    torch.save(net.state_dict(), folder / "bare.pt")
    parallel = {f"module.{name}": tensor for name, tensor in net.state_dict().items()}
    others = {"optimiser": optimiser.state_dict(), "arguments": argparse.Namespace(a=1), "best": np.float64(0.9)}
    torch.save({"model": parallel, **others}, folder / "checkpoint.pt")
    torch.save({"model": parallel, "ema": parallel}, folder / "two.pt")
    torch.save(nn.Sequential(nn.Linear(2, 2)), folder / "whole.pt")
    safetensors.torch.save_file(net.state_dict(), folder / "net.safetensors")
    for net.sureness, name in ((1000.0, "soft"), (0.0, "net")):
        any_batch = ({0: torch.export.Dim.DYNAMIC},)
        torch.export.save(torch.export.export(net, (samples[:7],), dynamic_shapes=any_batch), folder / f"{name}.pt2")
        torch.export.save(torch.export.export(net, (samples[:7],)), folder / f"{name}_of_7.pt2")
        torch.jit.trace(net, samples[:7]).save(folder / f"{name}.ts")
    return folder, net


@pytest.fixture
def own(folder, lab):
    shutil.copytree(folder[0], lab.folder, dirs_exist_ok=True)

    def run(entry, study="transfer", axes=(), **fixed):
        fixed = {"model": "mine", "test_data": "test.npz"} | fixed
        fixed = {name: value for name, value in fixed.items() if value is not None and name not in axes}
        grid = {"study": study, "models": {"mine": {"classes": OUTPUTS} | entry}, "axes": dict(axes), "fixed": fixed}
        return amc_sweep.submit(grid, in_process=True, quiet=True)

    return run


@pytest.fixture(scope="module")
def plain(folder):
    """What a plain script and Foolbox find."""
    net, (samples, labels) = folder[1], frames(100, "test")
    torch.manual_seed(0)
    attack = foolbox.attacks.L2PGD(steps=40, abs_stepsize=2.5 * BUDGET / 40)
    *_, is_fooled = attack(foolbox.PyTorchModel(net, bounds=(-1, 1)), samples, labels, epsilons=BUDGET)
    confusion = np.zeros((4, 4))
    np.add.at(confusion, (labels, net(samples).argmax(1)), 1)
    return confusion, 1 - float(is_fooled.float().mean())


@pytest.mark.parametrize(
    "entry",
    [
        {"weights": "bare.pt", **STATE},
        {"weights": "checkpoint.pt", **STATE},
        {"weights": "net.safetensors", **STATE},
        {"weights": "bare.pt", **STATE, "arguments": {"width": 16, "sureness": 1000}},
        *({"weights": f"{name}{form}"} for name in ("net", "soft") for form in (".pt2", "_of_7.pt2", ".ts")),
    ],
    ids=lambda entry: entry["weights"],
)
def test_its_decisions_are_a_plain_scripts_and_pgd_is_as_strong_as_foolboxs(own, plain, entry):
    result = own(entry, axes={"budget": [0, BUDGET]}, attack="pgd", steps=40)
    order = [OUTPUTS.index(name) for name in result["modulation"].values]
    np.testing.assert_array_equal(result["confusion"][0], plain[0][np.ix_(order, order)])
    assert 0.2 < plain[1] < result["accuracy"][0] - 0.1
    assert result["accuracy"][1].item() == pytest.approx(plain[1], abs=0.01)
    assert "train" not in result.attrs["stages"]
    assert result["test_scale"].isnull()
    assert result.attrs["entries"]["models"]["mine"]["weights"] == entry["weights"]
    assert list(result.attrs["code"]["plugins"]) == ["my_net.py"] * ("architecture" in entry)


@pytest.mark.parametrize("form", ["bare.pt", "own.pt2", "own.ts"])
@pytest.mark.parametrize(
    "ending", ["z.softmax(1).clamp(1e-7, 1 - 1e-7)", "z.sigmoid()", "x.sum(2), (z.softmax(1) + 1e-8).log()"]
)
def test_other_endings_that_saturate_are_attacked_at_full_strength(own, plain, ending, form):
    text = NET.partition("        return torch.softmax")[0] + f"        z = 1000 * logits\n        return {ending}\n"
    Path("my_net.py").write_text(text)
    exec(text, names := {})
    (net := names["Net"](16).eval()).load_state_dict(torch.load("bare.pt"))
    if form == "own.ts":
        torch.jit.trace(net, torch.ones(2, 2, 128)).save(form)
    elif form == "own.pt2":
        torch.export.save(torch.export.export(net, (torch.ones(150, 2, 128),)), form)
    result = own({"weights": form} | (STATE if form == "bare.pt" else {}), attack="pgd", steps=40, budget=BUDGET)
    assert result["accuracy"].item() == pytest.approx(plain[1], abs=0.01)


def test_a_model_whose_gradients_vanish_is_refused(own):
    Path("my_net.py").write_text(NET.replace("else logits", "else (1000 * logits).tanh()"))
    with pytest.raises(InputError, match="its gradient is zero on"):
        own({"weights": "bare.pt", **STATE})


def test_two_architectures_never_share_a_helper_that_only_has_the_same_name(own):
    for name in "ab":
        Path(name).mkdir()
        Path(name, "utils.py").write_text(f"NAME = {name!r}")
        Path(name, f"net_{name}.py").write_text(f"import utils\n{NET}")
    models = {name: {"weights": "bare.pt", "architecture": f"{name}/net_{name}.py:Net"} for name in "ab"}
    with pytest.raises(InputError, match=r"net_b imports utils, which would be .*a/utils.py and not .*b/utils.py"):
        amc_sweep.submit({"study": "transfer", "models": models}, in_process=True)


def test_an_answer_outside_the_tested_classes_is_wrong(own):
    swapped = ["OOK", "QPSK", "GFSK", "BPSK"]
    result = own({"weights": "net.ts", "classes": swapped, "check": False})
    assert result["confusion"].sel(modulation="QPSK").sum() < 30
    assert (result["count"], result["accuracy"]) == (300, pytest.approx(np.trace(result["confusion"]) / 300))


def test_an_edit_to_its_weights_or_its_class_is_noticed(own):
    entry = {"weights": "bare.pt", **STATE, "check": False}
    first = own(entry)["accuracy"].item()
    Path("my_net.py").write_text(NET.replace("100 * x", "1 * x"))
    assert own(entry)["accuracy"] < first - 0.2
    Path("my_net.py").write_text(NET)
    torch.save(
        {name: 0 * tensor if "last" in name else tensor for name, tensor in torch.load("bare.pt").items()}, "bare.pt"
    )
    assert own(entry)["accuracy"] < 0.4


@pytest.mark.parametrize(
    ("entry", "fixed", "words"),
    [
        ({"weights": "net.ts", "classes": sorted(OUTPUTS)}, {}, "wrong order, since it answers QPSK for BPSK"),
        ({"weights": "net.ts", "classes": [*OUTPUTS, "FM"]}, {}, r"shape \(4, 4\), but `classes` lists 5"),
        ({"weights": "net.ts", "classes": ["A", "B", "GFSK", "BPSK"]}, {}, "no output for QPSK"),
        ({"weights": "net.pt2", "input": "channels_last"}, {}, "it takes `input: channels_first`"),
        ({"weights": "net.ts"}, {"frame_length": 64}, "takes frames of 128 samples, and these have 64"),
        ({"weights": "net.ts", "scaling": 0.001}, {}, "with `scaling: none`"),
        ({"weights": "training.pt2"}, {}, "call `.eval"),
        ({"weights": "bare.pt"}, {}, "a state_dict needs its class"),
        ({"weights": "bare.pt", "architecture": "my_net.py:Net"}, {}, r"maps.1.weight is \(16, 2, 16\) in them"),
        ({"weights": "bare.pt", "architecture": "my_net.py:Nett"}, {}, "did you mean 'Net'"),
        ({"weights": "two.pt", **STATE}, {}, "state_dicts model, ema; say which"),
        ({"weights": "whole.pt", **STATE}, {}, "a whole pickled model"),
        ({"weights": "net.ts"}, {"features": "dft", "source": "self"}, "cannot be given DFT features"),
        ({"weights": "net.ts"}, {"defence": "adversarial"}, "cannot be trained for a defence"),
        ({"weights": "net.ts"}, {"source": "twin", "attack": "fgsm"}, "cannot have a twin"),
        ({"weights": "net.ts"}, {"source_model": "fcnn", "attack": "fgsm"}, "give `data`"),
    ],
)
def test_a_slip_is_named_before_the_sweep(own, lab, entry, fixed, words):
    with pytest.raises(InputError, match=words):
        own(entry, **fixed)
    assert not list(lab.folder.glob("results/*.zarr"))


class Bomb:
    def __reduce__(self):
        return open, ("ran", "w")


def test_nothing_in_a_checkpoint_is_run(own):
    torch.save({"model": torch.load("bare.pt"), "extra": Bomb()}, "bomb.pt")
    assert own({"weights": "bomb.pt", **STATE})["accuracy"] > 0.8
    assert not Path("ran").exists()


def test_beside_a_trained_model_each_hears_test_data_at_its_own_scale(own):
    louder = tiny.recording()
    np.savez("data.npz", X=1000 * louder["X"], y=louder["y"])
    run = partial(own, {"weights": "net.ts"}, attack="fgsm", psr_db=-15, epochs=6, data="data.npz")
    models = {"model": ["mine", "fcnn"], "source_model": ["mine", "fcnn"]}
    mixed = run(axes=models)
    assert mixed["clean_accuracy"].sel(model="mine") == run(data=None)["clean_accuracy"]
    assert mixed["test_scale"].isnull().values.tolist() == [True, False]
    np.savez("data.npz", X=louder["X"], y=louder["y"])
    np.testing.assert_allclose(mixed["accuracy"], run(axes=models)["accuracy"], atol=0.03)


def test_it_serves_as_eve_and_as_bob(own):
    fixed = tiny.EAVESDROPPER["fixed"] | {"model": "mine", "eve": "naive", "test_data": None, "tx_power_db": 30}
    result = own(
        {"weights": "bare.pt", **STATE, "scaling": "radioml"},
        "eavesdropper",
        {"attack": ["none", "fgm"]},
        snr_min_db=25,
        **fixed,
    )
    assert "train" not in result.attrs["stages"]
    assert result["bob_accuracy"].min() > 0.75
    assert result["eve_accuracy"][1] < result["eve_accuracy"][0] - 0.2


def test_an_extracted_model_describes_itself_and_repeats_its_accuracy(lab):
    fixed = tiny.TRANSFER["fixed"] | {"features": "dft", "source": "self", "attack": "fgsm", "precision": "fp32"}
    first = amc_sweep.submit({"study": "transfer", "fixed": fixed}, in_process=True, quiet=True)
    invoke("extract", "results/transfer.zarr")
    shutil.move(*Path("extracted").glob("*.pt2"), "alone.pt2")
    grid = {
        "study": "transfer",
        "models": {"back": {"weights": "alone.pt2"}},
        "fixed": fixed | {"model": "back", "features": "iq"},
    }
    again = amc_sweep.submit(grid, in_process=True, quiet=True)
    assert_same_values(again[["clean_accuracy", "confusion"]], first[["clean_accuracy", "confusion"]])


@pytest.mark.slow
def test_the_published_awn_and_a_class_of_ones_own_run_on_ray(lab, own):
    Path("awn.yaml").write_text(f"""\
study: transfer
models:
  awn:
    weights: {shared_data("models/awn_2016_10a.pt")}
    architecture: awn
    classes: [QAM16, QAM64, 8PSK, WBFM, BPSK, CPFSK, AM-DSB, GFSK, PAM4, QPSK, AM-SSB]
fixed:
  model: awn
  test_data: {shared_data("radioml/rml2016_10b_sample.npz")}
  test_data_snr_db: [14, 18]
""")
    lab.run("submit", "awn.yaml")
    result = amc_sweep.open_result("results/awn.zarr")
    assert (np.trace(result["confusion"]), result["count"]) == (275, 300)
    assert "state_dict, of 124,301 numbers" in invoke("inspect", "awn.yaml").stdout

    here = own({"weights": "bare.pt", **STATE}, attack="fgsm")
    Path("mine.yaml").write_text(here.attrs["grid"])
    lab.run("submit", "mine.yaml", "--cache", "other")
    assert_same_values(amc_sweep.open_result("results/mine.zarr"), here)
