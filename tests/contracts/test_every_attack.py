"""Attacks are called bare here, so that no evaluator has clipped what they propose."""

import pytest
import tiny
import torch

from amc_tasks.attacks.evaluator import perturb
from amc_tasks.attacks.option import AttackKind
from amc_tasks.attacks.victims import SURELY_FOOLED, Victims
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.gradients import norms
from amc_tasks.transfer.attacks.catalogue import ATTACKS

NAMES = [name for name, entry in ATTACKS.items() if entry.code]
MODEL = tiny.LinearModel(bias=-40.0)  # it answers 0, rightly, for every frame
FRAMES = tiny.frames(24, ["QPSK"])
SLOPE = float(norms(torch.tensor(MODEL.weights)[None]))


def victims(scale=1):
    def noise(draw):
        return torch.tensor(complex_normal(rng(draw, "start"), *FRAMES.samples.shape))

    radius = scale * torch.linspace(0.1, 2, len(FRAMES))[:, None]
    return Victims(MODEL, torch.tensor(FRAMES.samples), torch.tensor(FRAMES.labels), radius, noise)


@pytest.mark.parametrize("name", NAMES)
def test_it_repeats_exactly_and_leaves_the_frames_alone(name):
    given, attack = victims(), tiny.function_of(ATTACKS[name])
    assert torch.equal(attack(given), attack(victims()))
    assert torch.equal(given.frames, victims().frames)


@pytest.mark.parametrize("name", NAMES)
def test_it_keeps_to_its_budget_unclipped_or_finds_the_least_perturbation(name):
    given = victims()
    sizes = norms(tiny.function_of(ATTACKS[name])(given))
    if ATTACKS[name].kind == AttackKind.LEAST:
        distances = (SURELY_FOOLED - given.harm(0 * given.frames)) / SLOPE
        assert 0.999 < (sizes / distances).min() <= (sizes / distances).median() < 1.1
    else:
        assert (sizes <= 1.00001 * given.radius).all()


@pytest.mark.parametrize("name", NAMES)
def test_it_nears_a_linear_models_optimum_where_noise_does_not(name):
    given = victims()
    found = tiny.function_of(ATTACKS[name])(given).detach()
    share_of_optimum = (given.harm(found) - given.harm(0 * found)) / (SLOPE * norms(found))
    assert share_of_optimum.abs().max() < 0.25 if name == "noise" else share_of_optimum.min() > 0.9


@pytest.mark.parametrize("name", [name for name in NAMES if ATTACKS[name].kind == AttackKind.SCALED])
def test_a_scaled_one_really_is_proportional_to_its_budget(name):
    attack = tiny.function_of(ATTACKS[name])
    torch.testing.assert_close(attack(victims(scale=3)), 3 * attack(victims()))


@pytest.mark.parametrize("size", [{"budget": 0.7, "psr_db": None}, {"budget": None, "psr_db": -20}])
def test_the_evaluator_scales_a_cheat_down(size):
    direction = perturb(lambda given: 9 * given.frames, MODEL, FRAMES, seed=0, **size)["direction"]
    torch.testing.assert_close(norms(torch.tensor(direction)).float(), torch.ones(len(FRAMES), 1))
