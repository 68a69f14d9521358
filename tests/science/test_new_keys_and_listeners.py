from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.signal import lfilter
from scipy.stats import entropy, norm

from amc_tasks.eavesdropper.bob import Recovery
from amc_tasks.eavesdropper.equaliser import equalise
from amc_tasks.eavesdropper.schemes import allpass, hopping
from amc_tasks.randomness import complex_normal, rng
from amc_tasks.scores import information_bits
from amc_tasks.signals.modulations import MODULATIONS
from amc_tasks.units import mean_power, power_of, to_db

POLES = np.array([[0.95j**0.1, 0.9 - 0.2j, 0.5]]) * 0.95


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny.runner(tiny.EAVESDROPPER, tmp_path_factory)


@pytest.fixture(scope="module")
def keyed(run):
    """Trained for long enough to go by the constellation, which is what an all-pass key hides."""
    return run(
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
    assert (keyed["bob_confusion"].diff("key_scope") == 0).all()
    assert (keyed["key_poles"].sel(attack="allpass").diff("modulation") == 0).all()
    assert (abs(keyed["key_poles"].sel(attack="allpass")) < 0.97).all()
    assert (keyed["zero_radius"].sel(attack="random_filter") < 0.5).all()


def test_an_eve_who_adapts_learns_a_fixed_key_and_far_less_of_a_hopping_one(run):
    swept = run(
        {"model": "compact", "epochs": 20, "key_steps": 40, "tx_power_db": 15, "test_frames": 200},
        attack=["none", "rtgaf", "hopping"],
        eve=["naive", "retrained", "equalising"],
    )
    eve = swept["eve_accuracy"]
    assert "eve" not in swept["bob_accuracy"].dims
    assert eve.sel(attack="none", eve="retrained") == eve.sel(attack="none", eve="naive")
    assert (
        eve.sel(attack="rtgaf", eve=["retrained", "equalising"]) > eve.sel(attack="rtgaf", eve="naive") + 0.15
    ).all()
    assert eve.sel(attack="rtgaf", eve="naive") < eve.sel(attack="none", eve="naive") - 0.15
    assert eve.sel(attack="hopping").max() < eve.sel(attack="rtgaf", eve="retrained") - 0.3


def test_a_retrained_bob_does_better_in_coloured_noise_and_survives_an_unstable_inverse(run):
    swept = run(
        {"attack": "ftcgaf", "tx_power_db": 3, "test_frames": 200}, bob=["shared", "retrained"], beta=[0.01, 0.9]
    )
    assert swept["bob_accuracy"].sel(beta=0.9).diff("bob") > 0.03
    np.testing.assert_allclose(swept["bob_accuracy"].sel(beta=0.01), 1 / 3)


def test_eve_has_her_own_gain_architecture_and_patience(run):
    swept = run(
        {"tx_power_db": 0, "test_frames": 403}, eve_alpha=[0.1, 1], eve_frames=[1, 8], eve_model=["cnn", "fcnn"]
    )
    eve = swept["eve_accuracy"].sel(eve_model="cnn")
    assert swept["bob_accuracy"].dims == ()
    assert (
        eve.sel(eve_alpha=1, eve_frames=1)
        == swept["bob_accuracy"]
        != swept["eve_accuracy"].sel(eve_alpha=1, eve_frames=1)[1]
    )
    assert (
        eve.sel(eve_alpha=0.1, eve_frames=1) + 0.1 < swept["bob_accuracy"] < eve.sel(eve_alpha=1, eve_frames=8) - 0.05
    )
    assert swept["eve_count"].sel(eve_alpha=1, eve_model="cnn").values.tolist() == [3 * 403, 3 * 50]


def test_information_is_scipys_and_ignores_relabelling():
    confusion = rng(0, "confusion").integers(0, 50, (4, 4)) * [[1], [2], [3], [4]] + 0.0
    rows = confusion / confusion.sum(1, keepdims=True)
    expected = entropy(rows.mean(0), base=2) - entropy(rows, base=2, axis=1).mean()
    assert [information_bits(confusion), information_bits(confusion[:, ::-1])] == pytest.approx([expected] * 2)


def qam16_ber(es_n0):
    return sum(weight * norm.sf(k * np.sqrt(es_n0 / 5)) for weight, k in ((3, 1), (2, 3), (-1, 5))) / 4


CLOSED_FORMS = {
    "BPSK": lambda es_n0: norm.sf(np.sqrt(2 * es_n0)),
    "QPSK": lambda es_n0: norm.sf(np.sqrt(es_n0)),
    "QAM16": qam16_ber,
}


def test_with_no_key_bit_errors_and_evm_match_the_closed_forms(run):
    swept = run({"modulations": [*CLOSED_FORMS, "GFSK"], "test_frames": 1000}, tx_power_db=[-12, -8, -5])
    es_n0 = 8 * power_of(swept["tx_power_db"].values)
    for name, closed_form in CLOSED_FORMS.items():
        own = swept.sel(modulation=name)
        errors, expected = own["bob_ber"] * own["bob_bit_count"], closed_form(es_n0) * own["bob_bit_count"]
        assert errors.min() >= 100
        assert (abs(errors - expected) < 3.5 * np.sqrt(expected)).all()
        np.testing.assert_allclose(own["bob_evm"], es_n0**-0.5, rtol=0.02)
    assert swept["bob_ber"].sel(modulation="GFSK").isnull().all()


@pytest.mark.parametrize("length", [128, 100])
def test_without_noise_every_linear_class_is_demodulated_through_fading_offset_and_hops(length):
    frames = tiny.frames(140, list(MODULATIONS)[:6], margin=128, length=length)
    for air in (tiny.link(None, frames, k_factor=4, carrier_offset=0.01), tiny.link(hops(), frames, k_factor=4)):
        recovery = Recovery(air, knows_symbols=True)
        judged = recovery.demodulator.judge(recovery.recovered(100, np.nan, np.nan, np.nan).symbols / np.float32(1e5))
        assert not judged["ber"].any()
        assert judged["evm"].max() < 0.01


def test_bit_errors_in_rayleigh_fading_match_the_closed_form_and_listeners_fade_apart():
    frames = tiny.frames(4000, ["BPSK"], margin=128)
    bob, eve = (tiny.link(None, frames, listener, k_factor=0) for listener in ("bob", "eve"))
    recovery = Recovery(bob, knows_symbols=True)
    judged = recovery.demodulator.judge(recovery.recovered(0, np.nan, np.nan, np.nan).symbols)
    assert judged["ber"][0] == pytest.approx((1 - np.sqrt(8 / 9)) / 2, rel=0.12)
    assert abs(np.corrcoef(*(mean_power(air.signal(), axis=1) for air in (bob, eve)))[0, 1]) < 0.05


def test_fading_and_carrier_offset_are_axes(run):
    swept = run(
        {"attack": "noise", "tx_power_db": 10, "snr_min_db": 5, "test_frames": 200},
        channel=["awgn", "rayleigh"],
        carrier_offset=[0, 0.002],
    )
    steady = swept.sel(carrier_offset=0)
    assert steady["bob_ber"].sel(modulation="QPSK").diff("channel") > 0.005
    np.testing.assert_allclose(steady["bob_snr_db"], 5, atol=0.2)
    drift = np.mean(np.abs(np.exp(2j * np.pi * 0.002 * (np.arange(128) - 64)) - 1) ** 2)
    assert swept["bob_snr_db"].sel(channel="awgn")[1] == pytest.approx(
        5 - to_db(1 + (10 - power_of(5)) * drift), abs=0.2
    )
    assert swept["meets_snr_min"].sel(channel="awgn").isnull().values.tolist() == [False, True]


def test_peak_and_out_of_band_power_have_their_known_values(run):
    swept = run({"tx_power_db": 40, "test_frames": 200}, attack=["none", "noise", "hopping"])
    papr_db, outside_db = swept["papr_db"], swept["out_of_band_db"]
    assert papr_db.sel(attack="none", modulation="GFSK") == pytest.approx(0, abs=0.01)
    np.testing.assert_allclose(
        papr_db.sel(attack="hopping", modulation=["BPSK", "QPSK"]), to_db(np.log(1000)), atol=0.5
    )  # Gaussian
    assert outside_db.sel(attack="none").max() < -35
    np.testing.assert_allclose(outside_db.sel(attack="noise"), to_db(1 - 1.35 / 8), atol=0.4)


def test_the_blind_equaliser_undoes_an_echo():
    clean = tiny.frames(50, ["CPFSK"], margin=16).bursts
    echoed = (
        lfilter([1, 0, 0, 0, 0, 0, 0, 0, 0.4j], [1], clean) + 0.01 * complex_normal(rng(0, "noise"), *clean.shape)
    )[:, 16:-16]

    def ripple(frames):
        return np.mean(np.abs(frames).std(1) / np.abs(frames).mean(1))

    assert ripple(equalise(echoed.astype(np.complex64))) < 0.4 * ripple(echoed)
