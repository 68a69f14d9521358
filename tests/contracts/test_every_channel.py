import numpy as np
import pytest
import tiny
import torch

from amc_tasks.channels.catalogue import CHANNELS
from amc_tasks.channels.propagation import Propagation, is_linear
from amc_tasks.core.randomness import rng
from amc_tasks.core.units import mean_power

pytestmark = pytest.mark.parametrize("name", [name for name, entry in CHANNELS.items() if entry.code])


def faded(name, frames):
    return Propagation(frames, tiny.function_of(CHANNELS[name]), seed=0).fade(frames.bursts)[:, frames.window]


def test_it_keeps_the_mean_power(name):
    assert mean_power(faded(name, tiny.frames(8192, ["QPSK"], CHANNELS[name].reach))) == pytest.approx(1, abs=0.04)


def test_it_reaches_no_further_than_it_says_and_a_frame_fades_alike_in_any_set(name):
    few, many = tiny.frames(130, ["QPSK"], CHANNELS[name].reach), tiny.frames(300, ["QPSK"], margin=128)
    np.testing.assert_allclose(faded(name, few), faded(name, many)[:130], atol=1e-3)


def test_it_is_linear_and_flat_only_if_it_says_so(name):
    frames = tiny.frames(8, ["CPFSK"], margin=64)
    gains = faded(name, frames) / frames.samples
    assert is_linear(tiny.function_of(CHANNELS[name]))
    assert (gains.std(1).max() < 1e-4) == CHANNELS[name].is_flat


def test_its_gradient_is_the_finite_difference(name):
    bursts = torch.randn(2, 12, dtype=torch.complex128, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: tiny.function_of(CHANNELS[name])(x, rng(0, "channel")), [bursts])


def test_both_studies_run_through_it_and_it_costs_bits(name, run_eavesdropper, run_transfer):
    link = run_eavesdropper({"model": "compact", "tx_power_db": 3, "test_frames": 400}, channel=["awgn", name])
    errors = link["bob_ber"].sel(modulation="QPSK")
    assert errors[1] > 5 * errors[0]
    np.testing.assert_allclose(link["bob_snr_db"], 3, atol=0.2)
    assert run_transfer({"model": "compact", "channel": name})["accuracy"] > 0.9
