import numpy as np
import pytest
import tiny
import torch
from scipy.special import j0
from scipy.stats import expon, kstest

import amc_sweep
from amc_sweep import InputError
from amc_tasks.channels import fading
from amc_tasks.channels.multipath import multipath
from amc_tasks.core.randomness import rng
from amc_tasks.core.units import power_of

DELAYS, GAINS_DB = (0, 2.5, 11), (0, -3, -6)


def response(cycles, doppler, bursts=6000, length=200):
    """What multipath multiplies a tone by, away from the burst's ends."""
    tone = torch.exp(2j * torch.pi * cycles * torch.arange(length)).expand(bursts, -1)
    return (multipath(tone, rng(0, "paths"), DELAYS, GAINS_DB, doppler) / tone)[:, 20:-20].numpy()


@pytest.mark.parametrize("k_factor", [0, 4])
def test_fading_has_the_moments_of_its_k_factor(k_factor):
    powers = fading.rician_gains(rng(0, "fading"), k_factor, 200_000).abs().numpy() ** 2
    assert powers.mean() == pytest.approx(1, abs=0.01)
    assert powers.var() == pytest.approx((1 + 2 * k_factor) / (1 + k_factor) ** 2, rel=0.03)


def test_a_path_delays_by_a_fraction_of_a_sample():
    tone = torch.exp(0.3j * torch.arange(80))[None]
    late = fading.arrivals(tone, [1.7, 20.25], latest=29)[0, :, 30:-10]
    torch.testing.assert_close(
        late, tone[:, 30:-10] * torch.exp(-0.3j * torch.tensor([[1.7], [20.25]])), atol=0.01, rtol=0
    )


def test_multipath_is_rayleigh_at_any_one_frequency():
    assert kstest(np.abs(response(0.03, 0.01)[:, 50]) ** 2, expon.cdf).pvalue > 0.01


@pytest.mark.parametrize("doppler", [0, 0.004, 0.05])
def test_its_correlation_in_time_is_jakess(doppler):
    gains = response(0, doppler)
    measured = (gains * gains[:, :1].conj()).mean(0)
    np.testing.assert_allclose(measured, j0(2 * np.pi * doppler * np.arange(len(measured))), atol=0.045)


@pytest.mark.parametrize("apart", [0.02, 0.05, 0.15])
def test_its_correlation_in_frequency_is_the_transform_of_its_delay_profile(apart):
    powers = power_of(np.array(GAINS_DB))
    expected = powers @ np.exp(-2j * np.pi * apart * np.array(DELAYS)) / powers.sum()
    assert np.mean(response(apart, 0) * response(0, 0).conj()) == pytest.approx(expected, abs=0.04)


def test_transfers_frames_have_radiomls_scale():
    frames = tiny.recording(128)["X"]
    np.testing.assert_allclose(np.abs(frames).sum(1), 1, rtol=1e-5)
    assert np.linalg.norm(frames[128:256], axis=1).mean() == pytest.approx(0.093, abs=0.002)


def test_under_multipath_a_keys_snr_is_measured_and_has_no_closed_form(run_eavesdropper):
    swept = run_eavesdropper(
        {"model": "compact", "channel": "multipath", "tx_power_db": 20}, attack=["none", "hopping"]
    )
    assert -4 < swept["bob_snr_db"].diff("attack") < -0.5  # what the equaliser before the hops costs
    assert swept["bob_expected_snr_db"].isnull().values.tolist() == [False, True]
    assert swept["meets_snr_min"].isnull().all()


@pytest.mark.parametrize(
    ("study", "fixed", "words"),
    [
        ("eavesdropper", {"channel": "multipath", "path_delays": [0, 4]}, "a value for each path, but have 2 and 3"),
        ("eavesdropper", {"channel": "multipath", "path_delays": [0, 4, 40]}, "path_delays must be a number"),
        ("transfer", {"channel": "rayleigh", "data": "mine.npz"}, "a recording has been through its own"),
    ],
)
def test_a_channel_that_cannot_apply_is_refused(lab, study, fixed, words):
    with pytest.raises(InputError, match=words):
        amc_sweep.submit({"study": study, "fixed": fixed}, in_process=True, quiet=True)
