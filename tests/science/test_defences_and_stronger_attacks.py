import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import tiny
import torch
from support import invoke

from amc_tasks.learning.classifier import Decider
from amc_tasks.randomness import complex_normal, rng
from amc_tasks.transfer.attacks.bisection import bisection
from amc_tasks.transfer.attacks.carlini_wagner import carlini_wagner
from amc_tasks.transfer.attacks.gradient import pgd
from amc_tasks.transfer.attacks.universal import universal
from amc_tasks.transfer.defences.ensemble import Ensemble
from amc_tasks.transfer.defences.smoothing import Smoothed
from amc_tasks.transfer.perturb import SURELY_FOOLED, perturb, perturb_least, perturb_universally, search
from amc_tasks.units import amplitude_of

FRAMES = tiny.frames(40, ["QPSK", "GFSK"])


class Linear(Decider):
    """Class 1 leads by Re⟨w, x⟩ + bias."""

    device, batch_size, precisions = torch.device("cpu"), 32, ("fp32",)

    def __init__(self, seed=0, bias=0.0, gain=1):
        self.weights, self.bias = gain * complex_normal(rng(seed, "weights"), 128), bias

    def __call__(self, frames):
        lead = (frames * torch.tensor(self.weights).conj()).real.sum(1) + self.bias
        return torch.stack([0 * lead, lead], 1)

    def logits(self, frames, precision):
        return self(frames)


def least(attack, model):
    return perturb_least(search(attack, model, FRAMES, seed=0), model, FRAMES)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny.runner(tiny.TRANSFER, tmp_path_factory)


@pytest.mark.parametrize(
    "attack", [partial(bisection, norm="l2", steps=3, bisections=10), partial(carlini_wagner, steps=50, bisections=5)]
)
def test_the_smallest_perturbation_is_the_distance_to_a_linear_boundary(attack):
    model = Linear()
    lead = model(torch.tensor(FRAMES.samples))[:, 1].numpy() * (2 * FRAMES.labels - 1)
    found, correct = least(attack, model), lead > 0
    enough, distance = found["enough"][:, 0], (lead + SURELY_FOOLED) / np.linalg.norm(model.weights)
    assert 20 < correct.sum() < 60
    assert (enough[~correct] == 0).all()
    assert (enough[correct] >= 0.999 * distance[correct]).all()
    assert np.median(enough[correct] / distance[correct]) < 1.05
    np.testing.assert_allclose(
        amplitude_of(found["fooling_psr_db"]).ravel() * np.linalg.norm(FRAMES.samples, axis=1), enough, rtol=1e-4
    )


def test_a_frame_that_cannot_be_fooled_is_not_reported_as_fooled():
    found = least(partial(bisection, norm="l2", steps=2, bisections=4), Linear(bias=1e4))
    assert found["fooling_psr_db"][:, 0].tolist() == [-np.inf, np.inf]


def test_momentum_and_the_universal_attack_find_a_linear_classifiers_weights():
    model, frames = Linear(bias=-30.0), FRAMES.select(slice(40))
    best = model.weights / np.linalg.norm(model.weights)
    momentum = partial(pgd, norm="l2", steps=30, bim_alpha=1, restarts=1, momentum=0.9)
    np.testing.assert_allclose(
        perturb(momentum, model, frames, 1, None, 0)["direction"], np.tile(best, (40, 1)), atol=1e-4
    )
    np.testing.assert_allclose(
        perturb_universally(universal, model, frames, 1, None, 0)["direction"][0], best, atol=1e-4
    )


def test_an_ensemble_averages_probabilities_and_keeps_its_gradient_when_saturated():
    members, frames = [Linear(0, gain=0.1), Linear(1, gain=0.1)], torch.tensor(FRAMES.samples)
    mean = torch.stack([member(frames).softmax(1) for member in members]).mean(0)
    torch.testing.assert_close(Ensemble(members)(frames).softmax(1), mean)
    sure = Ensemble([Linear(0, gain=1e4), Linear(1, gain=1e4)])
    direction = perturb(partial(pgd, norm="l2", steps=1, bim_alpha=9, restarts=1), sure, FRAMES, 1, None, 0)[
        "direction"
    ]
    assert np.abs(direction @ sure.members[0].weights.conj()).max() > 0.9 * np.linalg.norm(sure.members[0].weights)


def test_smoothing_gives_a_linear_classifiers_gaussian_probability_and_hides_its_draws():
    member, frames = Linear(gain=100), torch.tensor(FRAMES.samples[:8])
    smoothed = Smoothed([member], smoothing_noise=12, smoothing_draws=2000)
    spread = 12 / np.sqrt(2 * 128) * np.linalg.norm(member.weights)
    expected = torch.special.ndtr(member(frames)[:, 1] / spread)
    defenders, attackers = smoothed.logits(frames, "fp32").softmax(1)[:, 1], smoothed(frames).softmax(1)[:, 1]
    for probabilities in (defenders, attackers):
        torch.testing.assert_close(probabilities, expected, atol=0.04, rtol=0)
    assert not torch.equal(defenders, attackers)


def test_defences_are_an_axis_and_the_white_box_attacks_each_whole(run):
    fixed = {"attack": "pgd", "restarts": 1, "budget": 0.01, "defence_budget": 0.01, "epochs": 12, "smoothing_draws": 4}
    swept = run(fixed, defence=["none", "adversarial", "smoothing", "ensemble"], source=["iq", "self"])
    white_box, transferred = swept["accuracy"].sel(source="self"), swept["accuracy"].sel(source="iq")
    assert white_box.sel(defence="none") == transferred.sel(defence="none")
    assert (white_box < transferred).sel(defence=["adversarial", "smoothing", "ensemble"]).all()
    assert white_box.sel(defence="adversarial") > white_box.sel(defence="none") + 0.1


def test_a_smallest_perturbation_serves_every_budget_and_its_powers_give_the_curve(run):
    swept = run({"source": "self"}, attack=["bim", "bisection", "carlini_wagner", "universal"], psr_db=[-30, -20, -10])
    assert swept.attrs["stages"]["perturb_least"]["complete"] == 2
    for attack in ("bisection", "carlini_wagner"):
        own = swept.sel(attack=attack)
        survivors = (own["fooling_psr_db"] > own["psr_db"]).mean(("modulation", "frame"))
        assert abs(own["accuracy"] - survivors).max() < 0.06
        assert abs(own["accuracy"] - swept["accuracy"].sel(attack="bim")).max() < 0.06
    assert (swept["achieved_psr_db"] <= swept["psr_db"] + 1e-4).all()
    assert (swept["accuracy"].sel(attack="universal") >= swept["accuracy"].sel(attack="bim")).all()


@pytest.mark.parametrize("model", ["resnet", "mcldnn"])
def test_a_stronger_classifier_learns_and_can_be_attacked(run, model):
    swept = run({"model": model, "epochs": 3, "batch_size": 32, "attack": "fgsm", "budget": 0.03})
    assert swept["clean_accuracy"] > 0.55
    assert swept["accuracy"] < swept["clean_accuracy"]


@pytest.mark.parametrize("model", ["cnn", "rnn", "compact"])
def test_an_extracted_model_and_key_work_without_our_package(lab, model):
    fixed = tiny.EAVESDROPPER["fixed"] | {"model": model, "attack": "rtgaf", "tx_power_db": 40}
    (lab.folder / "grid.yaml").write_text(json.dumps({"study": "eavesdropper", "fixed": fixed}))
    assert "submit grid.yaml first" in invoke("extract", "grid.yaml").stderr
    invoke("submit", "grid.yaml", "--in-process")
    assert invoke("extract", "grid.yaml").exit_code == 0
    np.save("frames.npy", tiny.frames(60).samples.view(np.float32).reshape(-1, 128, 2))
    script = """
import glob, sys, numpy, torch, xarray
model = torch.export.load(*glob.glob("extracted/model-*.pt2")).module()
answers = model(torch.tensor(numpy.load("frames.npy"))).argmax(1).numpy()
result = xarray.open_zarr("results/grid.zarr")
assert abs(numpy.mean(answers == numpy.arange(180) // 60) - result.bob_accuracy) < 0.03
assert (numpy.load(*glob.glob("extracted/key-*.npz"))["taps"] == result.key_taps).all()
assert not any(name.startswith("amc_") for name in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_defence_that_is_too_small_for_the_data_is_pointed_out(lab):
    (lab.folder / "grid.yaml").write_text("study: transfer\nfixed: {defence: adversarial, defence_budget: 0.0002}")
    assert (
        "A defence_budget of 0.0002 is a perturbation-to-signal ratio of -53.3 dB" in invoke("plan", "grid.yaml").stdout
    )
