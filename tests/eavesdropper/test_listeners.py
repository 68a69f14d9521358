import numpy as np
import pytest

from amc_tasks.core.units import power_of, to_db


def test_an_eve_who_adapts_learns_a_fixed_key_and_far_less_of_a_hopping_one(run_eavesdropper):
    swept = run_eavesdropper(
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


def test_a_retrained_bob_does_better_in_coloured_noise_and_survives_an_unstable_inverse(run_eavesdropper):
    swept = run_eavesdropper(
        {"attack": "ftcgaf", "tx_power_db": 3, "test_frames": 200}, bob=["shared", "retrained"], beta=[0.01, 0.9]
    )
    assert swept["bob_accuracy"].sel(beta=0.9).diff("bob") > 0.03
    np.testing.assert_allclose(swept["bob_accuracy"].sel(beta=0.01), 1 / 3)


def test_eve_has_her_own_gain_architecture_and_patience(run_eavesdropper):
    swept = run_eavesdropper(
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


def test_fading_and_carrier_offset_are_axes(run_eavesdropper):
    swept = run_eavesdropper(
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
