import numpy as np
import pytest
import tiny
from scipy.linalg import circulant
from scipy.stats import ncx2, norm

from amc_tasks.channels.inverse import filtered, inverse
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.core.units import power_of, to_db

QUICK = {"model": "compact", "epochs": 20}


def test_a_random_gain_error_costs_what_the_closed_form_says(run_eavesdropper):
    fixed = QUICK | {"attack": "noise", "tx_power_db": 20, "snr_min_db": 3, "test_frames": 1000}
    swept = run_eavesdropper(fixed, alpha_hat_std=[0, 0.05, 0.3], alpha_hat_ratio=[0.9, 1])
    leftover = (100 - power_of(3)) * ((1 - swept["alpha_hat_ratio"]) ** 2 + swept["alpha_hat_std"] ** 2)
    for name, tolerance_db in (("bob_snr_db", 0.2), ("bob_expected_snr_db", 1e-6)):
        assert abs(swept[name] - 3 + to_db(1 + leftover)).max(skipna=False) < tolerance_db
    assert swept["meets_snr_min"].sel(alpha_hat_ratio=1).fillna(-1).values.tolist() == [1, -1, -1]
    # The error is fresh for each burst: some are nearly clean, where a fixed one of the same power spoils all.
    fixed_error = run_eavesdropper(fixed | {"alpha_hat_ratio": 0.7})["bob_accuracy"]
    assert swept["bob_accuracy"].sel(alpha_hat_std=0.3, alpha_hat_ratio=1) > fixed_error + 0.1


def test_outage_under_fading_is_the_rice_distributions_and_no_floor_is_called_met(run_eavesdropper):
    fixed = QUICK | {"channel": "rician", "snr_min_db": 5, "test_frames": 1000}
    swept = run_eavesdropper(fixed, tx_power_db=[5, 10])
    expected = ncx2.cdf(2 * 5 * power_of(5 - swept["tx_power_db"].values), 2, 2 * 4)
    assert (abs(swept["bob_outage"] - expected) < norm.isf(1e-3) * np.sqrt(expected * (1 - expected) / 3000)).all()
    assert swept["meets_snr_min"].isnull().all()


def test_timing_and_carrier_errors_hurt_the_keys_that_work_on_whole_bursts(run_eavesdropper):
    late = run_eavesdropper(QUICK, attack=["random_filter", "hopping", "mixing"], sync_error=[0, 1, 8])
    blocks = late.sel(attack=["hopping", "mixing"])
    assert (blocks["bob_snr_db"].diff("sync_error") < -2).all()
    assert (blocks["bob_accuracy"].sel(sync_error=8) < blocks["bob_accuracy"].sel(sync_error=0) - 0.3).all()
    assert blocks["bob_expected_snr_db"].notnull().all("attack").values.tolist() == [True, False, False]
    assert (late["bob_snr_db"].sel(attack="random_filter").diff("sync_error") == 0).all()


def test_a_phase_error_makes_bob_misread_the_scale_of_a_mixed_burst(run_eavesdropper):
    turned = run_eavesdropper(QUICK | {"attack": "mixing", "tx_power_db": 40}, phase_error_deg=[0, 60])
    assert turned["bob_evm"].sel(modulation="QPSK")[1] == pytest.approx(np.exp(np.pi / 3 / 8) - 1, abs=0.01)


@pytest.mark.parametrize("estimates", ["given", "pilots"])
def test_keys_work_through_multipath(run_eavesdropper, estimates):
    fixed = {"model": "compact", "channel": "multipath", "tx_power_db": 20, "test_frames": 200}
    swept = run_eavesdropper(
        fixed | {"bob_estimates": estimates, "snr_min_db": 15},
        attack=["none", "noise", "random_filter", "hopping", "mixing"],
        bob_inverse=["exact", "mmse"],
    )
    assert (swept["bob_accuracy"] > swept["bob_accuracy"].sel(attack="none") - 0.05).all()
    assert (swept["bob_ber"].sel(attack=["hopping", "mixing"], modulation="QPSK") < 0.01).all()


def test_the_mmse_inverse_is_the_solution_of_the_normal_equations():
    taps, heard = complex_normal(rng(0, "taps"), 5), complex_normal(rng(0, "heard"), 1, 64)
    channel = circulant(np.pad(taps, (0, 59)))
    expected = np.linalg.solve(channel.conj().T @ channel + np.eye(64) / 3, channel.conj().T @ heard[0])
    ratio = filtered(heard, inverse(np.fft.fft(taps, 64)[None], snr=3))[0] / expected
    np.testing.assert_allclose(ratio, ratio[0].real, rtol=1e-3)
    np.testing.assert_allclose(
        filtered(heard @ channel.T, inverse(np.fft.fft(taps, 64)[None], np.inf)), heard, atol=1e-4
    )


def test_mmse_undoes_a_filter_whose_exact_inverse_blows_up(run_eavesdropper):
    fixed = QUICK | {"attack": "ftcgaf", "beta": 0.01, "tx_power_db": 40}
    swept = run_eavesdropper(fixed, bob_inverse=["exact", "mmse"])
    assert swept["bob_accuracy"][0] == pytest.approx(1 / 3)
    assert swept["bob_accuracy"][1] > 0.9
    assert swept["bob_ber"].sel(modulation="QPSK")[1] < 0.01
    assert swept["bob_delay"].values.tolist() == [0, 384]


@pytest.mark.slow
def test_a_retrained_bob_rehearses_with_his_own_receiver(run_eavesdropper):
    fixed = {"attack": "ftcgaf", "beta": 0.01, "tx_power_db": -2, "bob_inverse": "mmse", "test_frames": 200}
    assert (
        run_eavesdropper(fixed | {"model": "compact"}, bob=["shared", "retrained"])["bob_accuracy"].diff("bob") > 0.03
    )


def test_a_recording_has_no_snr_floor_or_out_of_band_power_to_report(run_eavesdropper, tmp_path):
    fixed = {"data": tiny.write_recording(tmp_path / "own.npz"), "model": "compact", "train_frames": 300}
    recorded = run_eavesdropper(fixed, attack=["none", "mixing"])
    unknown = [
        "bob_snr_db",
        "bob_inband_snr_db",
        "bob_expected_snr_db",
        "meets_snr_min",
        "bob_outage",
        "out_of_band_db",
    ]
    assert all(recorded[name].isnull().all() for name in unknown)
    np.testing.assert_allclose(recorded["bob_link_snr_db"], 10, atol=0.7)
