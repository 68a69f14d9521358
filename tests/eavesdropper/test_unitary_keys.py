from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.signal import lfilter

from amc_tasks.core.units import mean_power, to_db
from amc_tasks.eavesdropper.bob import Recovery
from amc_tasks.eavesdropper.schemes import allpass, hopping
from amc_tasks.eavesdropper.slips import Slips
from amc_tasks.signals.catalogue import MODULATIONS

POLES = np.array([[0.95j**0.1, 0.9 - 0.2j, 0.5]]) * 0.95


@pytest.fixture(scope="module")
def keyed(run_eavesdropper):
    """Trained for long enough to go by the constellation, which is what an all-pass key hides."""
    return run_eavesdropper(
        {"epochs": 12, "input_scaling": "power", "test_frames": 200, "key_steps": 40, "key_restarts": 2},
        attack=["none", "allpass", "hopping", "random_filter"],
        key_scope=["universal", "per_class"],
        tx_power_db=[0, 20],
    )


def hops(band=0.085, secret=1):
    return hopping.Scheme({"secret": secret, "band": band})


def test_the_allpass_key_is_lfilter_and_its_inverse_is_causal_with_a_finite_delay():
    frames = tiny.frames(3, margin=512)
    key = allpass.finish({"poles": POLES}, frames)
    denominator, scheme, delay = np.poly(POLES[0]), allpass.Scheme(key), int(key["delay"])
    sent = scheme.apply(frames, seed=0)
    np.testing.assert_allclose(sent, lfilter(denominator[::-1].conj(), denominator, frames.bursts), atol=1e-4)
    np.testing.assert_allclose(np.abs(np.fft.fft(allpass.impulse_response(POLES[0], 2048))), 1)
    sent[:, frames.window.stop + delay :] = 0  # what Bob has not heard yet
    assert to_db(mean_power(scheme.undo(replace(frames, bursts=sent), seed=0)[:, frames.window] - frames.samples)) < -35
    assert 20 < delay < 440


def test_poles_that_bob_could_not_undo_in_time_are_drawn_inward():
    key = allpass.finish({"poles": np.full((1, 8), 0.99)}, tiny.frames(1, margin=512))
    assert 400 < key["delay"] <= 440
    assert (np.abs(key["poles"]) < 0.99).all()


def test_hops_are_unitary_fresh_for_each_burst_and_useless_without_the_secret():
    frames = tiny.frames(130, ["QPSK"], margin=128)
    twins = replace(frames, bursts=np.tile(frames.bursts[0], (130, 1)))
    sent = replace(twins, bursts=hops().apply(twins, seed=0))
    np.testing.assert_allclose(mean_power(sent.bursts, axis=1), mean_power(twins.bursts), rtol=1e-5)
    np.testing.assert_allclose(hops().undo(sent, seed=0), twins.bursts, atol=1e-4)
    assert np.abs(np.corrcoef(sent.bursts) - np.eye(130)).max() < 0.6
    assert mean_power(hops(secret=2).undo(sent, seed=0) - twins.bursts) > 1.5


@pytest.mark.parametrize(("band", "alike"), [(0, False), (0.085, True)])
def test_the_shuffle_gives_all_classes_one_spectrum(band, alike):
    frames = tiny.frames(512, ["QPSK", "GFSK"], margin=128)
    spectra = mean_power(np.fft.fft(hops(band).apply(frames, seed=0)).reshape(2, 512, -1), axis=1)
    assert (np.abs(spectra[0] - spectra[1]).sum() < 0.25 * spectra[0].sum()) == alike


@pytest.mark.parametrize("attack", ["allpass", "hopping"])
def test_a_unitary_key_costs_bob_nothing_and_fools_a_naive_eve(keyed, attack):
    own, unkeyed = keyed.sel(attack=attack), keyed.sel(attack="none")
    assert abs(own["bob_snr_db"] - unkeyed["bob_snr_db"]).max(skipna=False) < 0.3
    assert abs(own["bob_accuracy"] - unkeyed["bob_accuracy"]).max(skipna=False) < 0.05
    assert (own["eve_accuracy"] < unkeyed["eve_accuracy"] - 0.1).all()
    assert (own["bob_delay"] > 0).all()


def test_the_new_keys_never_tell_bob_the_class(keyed):
    assert "key_scope" not in keyed["bob_confusion"].dims
    assert (keyed["key_poles"].sel(attack="allpass").diff("modulation") == 0).all()
    assert (abs(keyed["key_poles"].sel(attack="allpass")) < 0.97).all()
    assert (keyed["zero_radius"].sel(attack="random_filter") < 0.5).all()


@pytest.mark.parametrize("length", [128, 100])
def test_without_noise_every_linear_class_is_demodulated_through_fading_offset_and_hops(length):
    frames = tiny.frames(140, list(MODULATIONS)[:6], margin=128, length=length)
    for air in (tiny.link(None, frames, k_factor=4, carrier_offset=0.01), tiny.link(hops(), frames, k_factor=4)):
        recovery = Recovery(air)
        judged = recovery.demodulator.errors(recovery.recovered(100, np.nan, Slips())[0].symbols / np.float32(1e5))
        assert not judged["ber"].any()
        assert judged["evm"].max() < 0.01
