from functools import partial

import numpy as np
import tiny
import torch
from support import invoke

from amc_tasks.attacks.evaluator import perturb
from amc_tasks.attacks.gradient import pgd
from amc_tasks.transfer.defences.ensemble import Ensemble
from amc_tasks.transfer.defences.smoothing import Smoothed

FRAMES = tiny.frames(40, ["QPSK", "GFSK"])


def test_an_ensemble_averages_probabilities_and_keeps_its_gradient_when_saturated():
    members, frames = [tiny.LinearModel(0, gain=0.1), tiny.LinearModel(1, gain=0.1)], torch.tensor(FRAMES.samples)
    mean = torch.stack([member(frames).softmax(1) for member in members]).mean(0)
    torch.testing.assert_close(Ensemble(members)(frames).softmax(1), mean)
    sure = Ensemble([tiny.LinearModel(0, gain=1e4), tiny.LinearModel(1, gain=1e4)])
    direction = perturb(partial(pgd, norm="l2", steps=1, bim_alpha=9, restarts=1), sure, FRAMES, 1, None, 0)[
        "direction"
    ]
    assert np.abs(direction @ sure.members[0].weights.conj()).max() > 0.9 * np.linalg.norm(sure.members[0].weights)


def test_smoothing_gives_a_linear_classifiers_gaussian_probability_and_hides_its_draws():
    member, frames = tiny.LinearModel(gain=100), torch.tensor(FRAMES.samples[:8])
    smoothed = Smoothed([member], smoothing_noise=12, smoothing_draws=2000)
    spread = 12 / np.sqrt(2 * 128) * np.linalg.norm(member.weights)
    expected = torch.special.ndtr(member(frames)[:, 1] / spread)
    defenders, attackers = smoothed.logits(frames, "fp32").softmax(1)[:, 1], smoothed(frames).softmax(1)[:, 1]
    for probabilities in (defenders, attackers):
        torch.testing.assert_close(probabilities, expected, atol=0.04, rtol=0)
    assert not torch.equal(defenders, attackers)


def test_defences_are_an_axis_and_the_white_box_attacks_each_whole(run_transfer):
    fixed = {"attack": "pgd", "restarts": 1, "budget": 0.01, "defence_budget": 0.01, "epochs": 12, "smoothing_draws": 4}
    swept = run_transfer(fixed, defence=["none", "adversarial", "smoothing", "ensemble"], source=["iq", "self"])
    white_box, transferred = swept["accuracy"].sel(source="self"), swept["accuracy"].sel(source="iq")
    assert white_box.sel(defence="none") == transferred.sel(defence="none")
    assert (white_box < transferred).sel(defence=["adversarial", "smoothing", "ensemble"]).all()
    assert white_box.sel(defence="adversarial") > white_box.sel(defence="none") + 0.1


def test_a_defence_that_is_too_small_for_the_data_is_pointed_out(lab):
    (lab.folder / "grid.yaml").write_text("study: transfer\nfixed: {defence: adversarial, defence_budget: 0.0002}")
    assert (
        "A defence_budget of 0.0002 is a perturbation-to-signal ratio of -53.3 dB" in invoke("plan", "grid.yaml").stdout
    )
