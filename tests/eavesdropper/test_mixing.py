from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy import signal, stats

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.core.units import mean_power, to_db
from amc_tasks.eavesdropper import antenna
from amc_tasks.eavesdropper.bursts import centred
from amc_tasks.eavesdropper.schemes import hopping
from amc_tasks.eavesdropper.schemes.pulse_train import PulseTrain
from amc_tasks.metrics.emission import BAND_EDGE, joined

SYMBOLS, SPAN = 59, 384


def test_pulses_are_orthonormal_within_a_burst_and_across_its_joins():
    pulses = PulseTrain(SYMBOLS, SPAN).write(np.eye(SYMBOLS, dtype=np.complex64))
    two_bursts = np.vstack([np.pad(pulses, ((0, 0), ends)) for ends in ((0, SPAN), (SPAN, 0))])
    np.testing.assert_allclose(two_bursts @ two_bursts.conj().T, np.eye(2 * SYMBOLS), atol=0.01)
    np.testing.assert_allclose(PulseTrain(SYMBOLS, SPAN).read(pulses), pulses @ pulses.conj().T, atol=1e-5)


@pytest.mark.parametrize("length", [16, 100, 128, 1024])
def test_bob_gets_the_signal_back_at_its_own_scale_and_another_secret_gets_nothing(length):
    frames = tiny.frames(100, ["PAM4"], margin=128, length=length)
    frames = replace(frames, bursts=frames.bursts * np.linspace(0.9, 1.1, 100, dtype=np.float32)[:, None])
    sent = replace(frames, bursts=tiny.mixing(frames).apply(frames, seed=0))
    own, other = (centred(tiny.mixing(frames, secret).undo(sent, seed=0), length) for secret in (1, 2))
    assert to_db(mean_power(own - frames.samples)) < -22
    assert mean_power(other - frames.samples) > 1.5


@pytest.mark.parametrize("name", ["PAM4", "GFSK", "one pulse", "one tone"])
def test_whatever_goes_in_the_symbols_are_uniform_on_one_sphere(name):
    frames = tiny.frames(1024, [name if name.isupper() else "BPSK"], margin=128)
    fixed = {"one pulse": np.eye(1, SPAN, SPAN // 2), "one tone": np.ones((1, SPAN))}
    frames = replace(frames, bursts=np.tile(np.complex64(fixed[name]), (1024, 1))) if name in fixed else frames
    shares = np.abs(PulseTrain(SYMBOLS, SPAN).read(tiny.mixing(frames).apply(frames, seed=0))) ** 2 / SPAN
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-3)
    assert stats.kstest(shares.ravel(), stats.beta(1, SYMBOLS - 1).cdf).statistic < 0.005


def test_bobs_noise_stays_white():
    frames = tiny.frames(2000, ["QPSK"], margin=128)
    key, noise = tiny.mixing(frames), complex_normal(rng(0, "noise"), 2000, 512)
    sent = 100 * key.apply(frames, seed=0)
    left = centred(key.undo(replace(frames, bursts=sent + noise), 0) - key.undo(replace(frames, bursts=sent), 0), 128)
    np.testing.assert_allclose(mean_power(np.fft.fft(left, norm="ortho"), axis=0), 1, atol=0.25)


@pytest.mark.parametrize("pilot_share", [None, 0.2])
def test_the_stream_stays_in_band_joins_and_all_as_scipy_finds_too(pilot_share):
    frames = tiny.frames(200, ["CPFSK"], margin=128)
    link = replace(tiny.link(tiny.mixing(frames), frames), pilot_share=pilot_share)
    stream = joined(link.parts(link.width).weighed(0, np.nan), 576 if pilot_share else SPAN)
    cycles, density = signal.welch(stream, nperseg=2048, detrend=False, return_onesided=False)
    expected_db = to_db(density[np.abs(cycles) > BAND_EDGE].sum() / density.sum())
    measured = antenna.measure(frames, link.scheme, pilot_share, True, 0, np.array([np.nan]))
    assert measured["out_of_band_db"].item() == pytest.approx(expected_db, abs=0.5)
    assert expected_db < -35


def test_joins_splatter_where_a_key_does_not_shape_them():
    """Independent bursts of a tone, cut off square, have the spectrum of a rectangle."""
    frames = tiny.frames(1000, ["BPSK"], margin=128)
    frames, key = replace(frames, bursts=np.ones_like(frames.bursts)), hopping.Scheme({"secret": 1, "band": 0})
    inside, across = (antenna.measure(frames, key, None, joins, 0, np.array([np.nan])) for joins in (False, True))
    rectangle = 1 / (np.pi * SPAN * np.tan(np.pi * BAND_EDGE))
    assert across["out_of_band_db"].item() == pytest.approx(to_db(rectangle), abs=0.3)
    assert inside["out_of_band_db"] < -60


def test_it_costs_bob_under_half_a_decibel_in_bit_errors(run_eavesdropper):
    fixed = {"modulations": ["QPSK", "QAM16", "GFSK"], "model": "compact", "test_frames": 1500}
    errors = run_eavesdropper(fixed, attack=["none", "mixing"], tx_power_db=[-2.5, -2, 4.5, 5])["bob_ber"]
    for name, power_db in (("QPSK", -2), ("QAM16", 5)):
        own = errors.sel(modulation=name)
        assert 0 < own.sel(attack="mixing", tx_power_db=power_db) < own.sel(attack="none", tx_power_db=power_db - 0.5)
