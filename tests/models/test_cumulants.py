import itertools
import math

import numpy as np
import pytest
import torch

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.models.cumulants import cumulants
from amc_tasks.signals import constellations


def partitions(items):
    if not items:
        yield []
    for size in range(1, len(items), 2):  # blocks of an odd size have a mean of 0
        for others in itertools.combinations(items[1:], size):
            for rest in partitions([item for item in items[1:] if item not in others]):
                yield [[items[0], *others], *rest]


def joint_cumulant(x, order, conjugated):
    """From its definition, as a sum over the partitions of the factors."""
    factors = np.array([x] * (order - conjugated) + [x.conj()] * conjugated)
    return sum(
        (-1) ** (len(blocks) - 1)
        * math.factorial(len(blocks) - 1)
        * np.prod([factors[b].prod(0).mean() for b in blocks])
        for blocks in partitions(list(range(order)))
    )


def test_the_formulas_are_the_definition():
    x = complex_normal(rng(0, "samples"), 50).astype(complex)
    x = np.concatenate([own := x**3 + 2 * x.real, -own])
    orders = [(2, 0), (4, 0), (4, 1), (4, 2), (6, 0), (6, 1), (6, 2), (6, 3)]
    expected = [joint_cumulant(x / x.std(), *order) for order in orders]
    np.testing.assert_allclose(cumulants(torch.tensor(x)[None])[0], expected, rtol=1e-8)


@pytest.mark.parametrize(("name", "c42", "c63"), [("bpsk", -2, 16), ("qpsk", -1, 4), ("qam16", -0.68, 2.08)])
def test_constellations_have_their_textbook_values(name, c42, c63):
    found = cumulants(torch.tensor(getattr(constellations, name)().points)[None])[0]
    np.testing.assert_allclose(found[[3, 7]], [c42, c63], atol=1e-4)
