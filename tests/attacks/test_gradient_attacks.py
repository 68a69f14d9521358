from functools import partial

import foolbox
import pytest
import tiny
import torch

from amc_tasks.attacks import gradient
from amc_tasks.attacks.victims import Victims
from amc_tasks.core.randomness import complex_normal, rng

FRAMES = tiny.frames(16)
SAMPLES, LABELS = torch.tensor(FRAMES.samples), torch.tensor(FRAMES.labels)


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
