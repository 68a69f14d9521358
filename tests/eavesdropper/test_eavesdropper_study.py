import json

import numpy as np
import pytest
import tiny
import xarray as xr
from scipy.signal import freqz
from support import assert_same_values, invoke, shared_data

import amc_sweep
from amc_tasks.core.units import power_of, to_db
from amc_tasks.learning.fast.probe import tuned_cpu

ADDITIVE, FILTERS = ["noise", "inband_noise", "fgm", "fgsm"], ["fgfm", "ugaf", "ftcgaf", "rtgaf"]


@pytest.fixture(scope="module")
def result(run_eavesdropper):
    return run_eavesdropper(
        {"test_frames": 400, "craft_frames": 512, "snr_min_db": 3},
        attack=["none", *ADDITIVE, *FILTERS],
        key_scope=["universal", "per_class"],
        tx_power_db=[3, 20],
        alpha=[0.5, 1],
        alpha_hat_ratio=[0.6, 1],
    )


def test_variables_have_only_their_own_axes_and_no_accuracy_is_missing(result):
    assert "alpha_hat_ratio" not in result["eve_accuracy"].dims
    assert result["key_taps"].dims == ("attack", "key_scope", "modulation", "tap")
    assert result["train_accuracy"].dims == ("epoch",)
    for who in ("eve", "bob"):
        accuracy, confusion = result[f"{who}_accuracy"], result[f"{who}_confusion"]
        assert ((result[f"{who}_accuracy_low"] <= accuracy) & (accuracy <= result[f"{who}_accuracy_high"])).all()
        np.testing.assert_allclose(np.trace(confusion.values, axis1=-2, axis2=-1) / result[f"{who}_count"], accuracy)
    assert result["key_taps"].sel(attack=["none", *ADDITIVE]).isnull().all()
    assert result["key_waveform"].sel(attack=["none", *FILTERS]).isnull().all()
    assert result["beta"].sel(attack=["ftcgaf", "rtgaf"]).values.tolist() == [0.9, 0.5]


def test_the_result_names_the_path_that_computed_it(result):
    assert result.attrs["hardware"]["path"] == str(tuned_cpu() or "plain PyTorch")


@pytest.mark.slow
def test_the_default_classifier_is_as_accurate_as_the_manual_says(lab):
    fixed = {"modulations": ["BPSK", "QPSK", "PAM4", "QAM16", "CPFSK", "GFSK"], "test_frames": 3000, "eve": "naive"}
    grid = {"study": "eavesdropper", "axes": {"tx_power_db": [0, 5, 10]}, "fixed": fixed}
    assert (amc_sweep.submit(grid, in_process=True, quiet=True)["eve_accuracy"] >= [0.86, 0.96, 0.98]).all()


def test_alice_splits_her_power_as_the_paper_says(result):
    total, split = power_of(result["tx_power_db"]), result.sel(attack=ADDITIVE)
    signal = np.minimum(total, power_of(3) / result["alpha"] ** 2)
    assert abs(power_of(split["signal_power_db"]) - signal).max(skipna=False) < 1e-6
    assert abs(power_of(split["key_power_db"]) - (total - signal)).max(skipna=False) < 1e-6
    assert (result["signal_power_db"].sel(attack=["none", *FILTERS]) == result["tx_power_db"]).all()


def test_bobs_snr_under_an_additive_key_is_the_closed_form(result):
    keyed, alpha = result.sel(attack=ADDITIVE), result["alpha"]
    leftover = (alpha - alpha * result["alpha_hat_ratio"]) ** 2 * power_of(keyed["key_power_db"])
    expected_db = to_db(alpha**2 * power_of(keyed["signal_power_db"]) / (1 + leftover))
    assert abs(keyed["bob_snr_db"] - expected_db).max(skipna=False) < 0.2
    assert (keyed["meets_snr_min"] == (expected_db > 3 - 1e-6)).all()


@pytest.mark.parametrize("attack", ["ftcgaf", "rtgaf"])
@pytest.mark.parametrize("scope", ["universal", "per_class"])
def test_bobs_snr_under_a_filter_is_the_closed_form(result, attack, scope):
    keyed = result.sel(attack=attack, key_scope=scope)
    gain = np.mean([np.abs(freqz(taps, worN=2**14, whole=True)[1]) ** -2 for taps in keyed["key_taps"].values])
    expected_db = to_db(keyed["alpha"] ** 2 * power_of(keyed["tx_power_db"]) / gain)
    assert keyed["inverse_stable"] == 1
    assert abs(keyed["bob_snr_db"] - expected_db).max(skipna=False) < 0.2
    assert abs(keyed["bob_expected_snr_db"] - expected_db).max(skipna=False) < 1e-3
    assert (keyed["meets_snr_min"] == (expected_db >= 3)).all()


def test_sync_and_phase_errors_leave_what_the_keys_autocorrelation_says(run_eavesdropper):
    errors = {"sync_error": [-3, 0, 0.5, 1], "phase_error_deg": [-30, 0, 180]}
    swept = run_eavesdropper({"attack": "inband_noise", "tx_power_db": 10, "test_frames": 400}, **errors)
    spectrum, cycles = np.abs(np.fft.fft(swept["key_waveform"][0])) ** 2 / 128**2, np.fft.fftfreq(128)
    correlation = xr.apply_ufunc(
        lambda lag: spectrum @ np.exp(-2j * np.pi * cycles * lag), swept["sync_error"], vectorize=True
    )
    leftover = 9 * (2 - 2 * (np.exp(1j * np.radians(swept["phase_error_deg"])) * correlation).real)
    for name, tolerance_db in (("bob_snr_db", 0.2), ("bob_expected_snr_db", 1e-4)):
        assert abs(swept[name] + to_db(1 + leftover)).max(skipna=False) < tolerance_db


def test_the_matched_filter_gains_the_oversampling_on_linear_classes(run_eavesdropper):
    unkeyed = run_eavesdropper({"modulations": ["BPSK", "QAM16"], "test_frames": 400, "tx_power_db": 5})
    assert unkeyed["bob_inband_snr_db"] == pytest.approx(5 + to_db(8 * (1 - 0.35 / 4)), abs=0.2)


def test_keys_keep_to_their_constraints(result):
    for taps in result["key_taps"].sel(attack="rtgaf").values.reshape(-1, 5):
        assert np.abs(np.roots(taps)).max() <= 0.5
    for taps in result["key_taps"].sel(attack="ftcgaf").values.reshape(-1, 5):
        assert taps[0] / np.linalg.norm(taps) == pytest.approx(0.9)
    radii = xr.apply_ufunc(
        lambda taps: np.abs(np.roots(taps)).max(),
        result["key_taps"].sel(attack=FILTERS),
        input_core_dims=[["tap"]],
        vectorize=True,
    )
    np.testing.assert_allclose(result["zero_radius"].sel(attack=FILTERS), radii.max("modulation"))
    waveforms = result["key_waveform"].sel(attack="fgm")
    assert (waveforms[:, 0] == waveforms[:, 1]).all("sample").values.tolist() == [True, False]


def test_a_key_with_no_power_and_a_key_undone_exactly_are_no_key(result):
    unkeyed = result.sel(attack="none", tx_power_db=3, alpha=1, key_scope="universal")["eve_accuracy"]
    keyed = result.sel(attack=ADDITIVE, alpha=1)
    assert (keyed["eve_accuracy"].sel(tx_power_db=3) == unkeyed).all()
    assert (keyed["bob_accuracy"].sel(alpha_hat_ratio=1) == unkeyed).all()
    assert (keyed["bob_accuracy"].sel(tx_power_db=20, alpha_hat_ratio=0.6, key_scope="universal") < unkeyed - 0.2).all()


def test_power_above_the_floor_is_another_way_to_give_the_budget(run_eavesdropper):
    fixed = {"attack": "fgsm", "snr_min_db": 5, "alpha": 0.1}
    relative, absolute = (
        run_eavesdropper(fixed, power_above_floor_db=[0, 4]),
        run_eavesdropper(fixed, tx_power_db=[25, 29]),
    )
    np.testing.assert_array_equal(relative["eve_accuracy"], absolute["eve_accuracy"])
    np.testing.assert_allclose(relative["tx_power_db"], [25, 29])


def test_an_unstable_inverse_still_has_a_result(run_eavesdropper):
    unstable = run_eavesdropper({"attack": "ftcgaf", "beta": 0.01, "tx_power_db": 20})
    assert (unstable["inverse_stable"], unstable["meets_snr_min"], unstable["bob_snr_db"]) == (0, 0, -np.inf)
    np.testing.assert_allclose(unstable["bob_confusion"], 20)


def test_a_recurrent_network_serves_as_eve_and_bob(run_eavesdropper):
    fixed = {"model": "crnn", "epochs": 12, "tx_power_db": 11, "snr_min_db": 10, "key_steps": 3}
    keyed = run_eavesdropper(fixed, attack=["noise", "fgm", "rtgaf"])
    assert (keyed["eve_status"] == 1).all()
    assert keyed["eve_accuracy"].sel(attack="fgm") < keyed["eve_accuracy"].sel(attack="noise") - 0.1


def test_ray_agrees_exactly_and_a_new_power_leaves_the_others_alone(lab):
    (lab.folder / "grid.yaml").write_text(json.dumps(tiny.EAVESDROPPER))
    options = ["grid.yaml"]
    lab.run("submit", *options, "--cache", "on-ray", "--out", "ray.zarr")
    invoke("submit", *options, "--in-process")
    first = xr.open_zarr("results/grid.zarr").load()
    assert_same_values(xr.open_zarr("ray.zarr").load(), first)
    wider = [*options, "--set", "tx_power_db=[0,5,10]"]
    todo = {
        name: stage["todo"] for name, stage in json.loads(invoke("plan", *wider, "--json").stdout)["stages"].items()
    }
    assert [todo[stage] for stage in ("generate", "train", "craft", "eve", "bob")] == [0, 0, 0, 3, 3]
    invoke("submit", *wider, "--in-process")
    assert_same_values(xr.open_zarr("results/grid.zarr").sel(tx_power_db=[0, 10]).load(), first)


@pytest.mark.parametrize("name", ["gnuradio/four_classes_18db.npz", "radioml/rml2016_10b_sample.npz"])
def test_the_study_runs_on_recordings(run_eavesdropper, name):
    fixed = {"data": shared_data(name), "modulations": ["CPFSK", "GFSK", "PAM4", "QPSK"], "data_snr_db": [0, 18]}
    recorded = run_eavesdropper(
        fixed | {"epochs": 15, "train_frames": 70, "batch_size": 16}, attack=["none", "fgm", "rtgaf"]
    )
    assert recorded["eve_accuracy"].sel(attack="none") > 0.4
    gain = np.mean(np.abs(np.fft.fft(recorded["key_taps"].sel(attack="rtgaf"), 2**14)) ** -2)
    np.testing.assert_allclose(recorded["bob_link_snr_db"], [10, 0, 10 - to_db(gain)], atol=0.3)
