from functools import partial

import numpy as np
import pytest
import tiny
import torch

from amc_tasks.attacks.bisection import bisection
from amc_tasks.attacks.carlini_wagner import carlini_wagner
from amc_tasks.attacks.evaluator import perturb, perturb_least, perturb_universally, search
from amc_tasks.attacks.gradient import pgd
from amc_tasks.attacks.universal import universal
from amc_tasks.attacks.victims import SURELY_FOOLED
from amc_tasks.core.units import amplitude_of

FRAMES = tiny.frames(40, ["QPSK", "GFSK"])


def least(attack, model):
    return perturb_least(search(attack, model, FRAMES, seed=0), model, FRAMES)


@pytest.mark.parametrize(
    "attack", [partial(bisection, norm="l2", steps=3, bisections=10), partial(carlini_wagner, steps=50, bisections=5)]
)
def test_the_smallest_perturbation_is_the_distance_to_a_linear_boundary(attack):
    model = tiny.LinearModel()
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
    found = least(partial(bisection, norm="l2", steps=2, bisections=4), tiny.LinearModel(bias=1e4))
    assert found["fooling_psr_db"][:, 0].tolist() == [-np.inf, np.inf]


def test_momentum_and_the_universal_attack_find_a_linear_classifiers_weights():
    model, frames = tiny.LinearModel(bias=-30.0), FRAMES.select(slice(40))
    best = model.weights / np.linalg.norm(model.weights)
    momentum = partial(pgd, norm="l2", steps=30, bim_alpha=1, restarts=1, momentum=0.9)
    np.testing.assert_allclose(
        perturb(momentum, model, frames, 1, None, 0)["direction"], np.tile(best, (40, 1)), atol=1e-4
    )
    np.testing.assert_allclose(
        perturb_universally(universal, model, frames, 1, None, 0)["direction"][0], best, atol=1e-4
    )
