import json
from functools import partial

import numpy as np
import pytest
import tiny
import torch
import xarray as xr
from scipy.signal import freqz, lfilter
from support import assert_same_values, invoke, shared_data

import amc_sweep
from amc_tasks.eavesdropper.bob import Recovery
from amc_tasks.eavesdropper.eve import Hearing
from amc_tasks.eavesdropper.keys import fgfm, gaf
from amc_tasks.eavesdropper.schemes import additive, fir
from amc_tasks.gradients import log_odds_of_error, loss_gradient
from amc_tasks.learning.fast.probe import tuned_cpu
from amc_tasks.principal import principal_direction
from amc_tasks.randomness import complex_normal, rng
from amc_tasks.units import mean_power, power_of, to_db
from benchmarks import plain

ADDITIVE, FILTERS = ["noise", "inband_noise", "fgm", "fgsm"], ["fgfm", "ugaf", "ftcgaf", "rtgaf"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny.runner(tiny.EAVESDROPPER, tmp_path_factory)


@pytest.fixture(scope="module")
def result(run):
    return run(
        {"test_frames": 400, "craft_frames": 512, "snr_min_db": 3},
        attack=["none", *ADDITIVE, *FILTERS],
        key_scope=["universal", "per_class"],
        tx_power_db=[3, 20],
        alpha=[0.5, 1],
        alpha_hat_ratio=[0.6, 1],
    )


def filter_key(zeros, frames):
    return fir.finish({"taps": np.tile(np.poly(zeros), (len(frames.classes), 1))}, frames)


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
    fixed = {"modulations": ["BPSK", "QPSK", "PAM4", "QAM16", "CPFSK", "GFSK"], "test_frames": 3000}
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


def test_sync_and_phase_errors_leave_what_the_keys_autocorrelation_says(run):
    errors = {"sync_error": [-3, 0, 0.5, 1], "phase_error_deg": [-30, 0, 180]}
    swept = run({"attack": "inband_noise", "tx_power_db": 10, "test_frames": 400}, **errors)
    spectrum, cycles = np.abs(np.fft.fft(swept["key_waveform"][0])) ** 2 / 128**2, np.fft.fftfreq(128)
    correlation = xr.apply_ufunc(
        lambda lag: spectrum @ np.exp(-2j * np.pi * cycles * lag), swept["sync_error"], vectorize=True
    )
    leftover = 9 * (2 - 2 * (np.exp(1j * np.radians(swept["phase_error_deg"])) * correlation).real)
    for name, tolerance_db in (("bob_snr_db", 0.2), ("bob_expected_snr_db", 1e-4)):
        assert abs(swept[name] + to_db(1 + leftover)).max(skipna=False) < tolerance_db


def test_the_matched_filter_gains_the_oversampling_on_linear_classes(run):
    unkeyed = run({"modulations": ["BPSK", "QAM16"], "test_frames": 400, "tx_power_db": 5})
    assert unkeyed["bob_inband_snr_db"] == pytest.approx(5 + to_db(8 * (1 - 0.35 / 4)), abs=0.2)


@pytest.mark.parametrize("attack", [*ADDITIVE, *FILTERS])
@pytest.mark.parametrize("scope", ["universal", "per_class"])
def test_each_class_transmits_alices_budget(result, attack, scope):
    keyed, frames = result.sel(attack=attack, key_scope=scope, tx_power_db=20, alpha=1), tiny.frames(2048, margin=128)
    if attack in FILTERS:
        scheme = fir.Scheme({"taps": keyed["key_taps"].values, "inverse_stable": keyed["inverse_stable"]})
    else:
        scheme = additive.Scheme({"waveform": keyed["key_waveform"].values})
    air = tiny.link(scheme, frames)
    sent = Hearing(air).received(float(keyed["signal_power_db"]), float(keyed["key_power_db"])) - air.noise(0)
    np.testing.assert_allclose(to_db(mean_power(sent.reshape(3, -1), axis=1)), 20, atol=0.2)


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
    assert (keyed["bob_accuracy"].sel(tx_power_db=20, alpha_hat_ratio=0.6) < unkeyed).all()


def test_power_above_the_floor_is_another_way_to_give_the_budget(run):
    fixed = {"attack": "fgsm", "snr_min_db": 5, "alpha": 0.1}
    relative, absolute = run(fixed, power_above_floor_db=[0, 4]), run(fixed, tx_power_db=[25, 29])
    np.testing.assert_array_equal(relative["eve_accuracy"], absolute["eve_accuracy"])
    np.testing.assert_allclose(relative["tx_power_db"], [25, 29])


def test_the_link_in_parts_is_lfilter_on_the_whole():
    frames = tiny.frames(20, margin=128)
    key = filter_key([0.5j, -0.3, 0.6 + 0.2j], frames)
    air = tiny.link(fir.Scheme(key), frames)
    heard, recovered = Hearing(air).received(6, np.nan), Recovery(air, True).recovered(6, np.nan, np.nan, np.nan).frame
    for row, label in enumerate(frames.labels):
        received = 10**0.3 * lfilter(key["taps"][label], 1, frames.bursts[row]) + air.noise(128)[row]
        np.testing.assert_allclose(heard[row], received[frames.window], atol=1e-4)
        np.testing.assert_allclose(recovered[row], lfilter([1], key["taps"][label], received)[frames.window], atol=1e-3)


def test_a_slow_inverse_gets_the_lead_in_that_it_needs():
    frames = tiny.frames(1500, ["QPSK"], margin=128)
    air = tiny.link(fir.Scheme(filter_key([-0.998], frames)), frames)
    assert to_db(mean_power(air.undone_noise()[:, frames.window]) / air.key.noise_gain) == pytest.approx(0, abs=0.3)


def test_an_unstable_inverse_still_has_a_result(run):
    unstable = run({"attack": "ftcgaf", "beta": 0.01, "tx_power_db": 20})
    assert (unstable["inverse_stable"], unstable["meets_snr_min"], unstable["bob_snr_db"]) == (0, 0, -np.inf)
    np.testing.assert_allclose(unstable["bob_confusion"], 20)


def test_each_frame_meets_the_additive_key_at_its_own_shift():
    frames, waveform = tiny.frames(600, ["QPSK"], margin=128), np.arange(128.0)[None] + 0j
    overlay = additive.Scheme({"waveform": waveform}).overlay(frames, seed=0).real
    assert (np.diff(overlay) % 128 == 1).all()
    assert len(np.unique(overlay[:, 0])) > 120


def test_taps_from_zeros_are_numpys():
    zeros = complex_normal(rng(0, "zeros"), 6).astype(complex)
    np.testing.assert_allclose(gaf.taps_with_zeros(torch.tensor(zeros)), np.poly(zeros))


def test_the_fgfm_gradient_is_the_finite_difference():
    torch.manual_seed(0)
    network, frames = tiny.network("cnn")(128, 3).eval(), tiny.frames(2, margin=8)
    layers = plain.with_weights_of(network, "cnn", 128, 3).double()
    labels, centre = torch.tensor(frames.labels), np.eye(5, dtype=complex)[2]

    def model(samples):
        return layers(network.front_end(samples))

    def filtered(taps):
        return torch.tensor(lfilter(taps, [1], frames.bursts.astype(complex))[:, frames.window].copy())

    def slope(direction):
        losses = [
            log_odds_of_error(model(filtered(centre + step * direction)), labels).detach() for step in (1e-7, -1e-7)
        ]
        return (losses[0] - losses[1]).numpy() / 2e-7

    copies = torch.tensor(fir.delayed_copies(frames, 5).astype(complex))
    gradients = fgfm.tap_gradients(loss_gradient(model, filtered(centre), labels), copies)
    expected = np.transpose([slope(tap) + 1j * slope(1j * tap) for tap in np.eye(5)])
    np.testing.assert_allclose(gradients, expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("rows", [5, 200])
def test_the_universal_direction_is_the_uncentred_singular_vector(rows):
    gradients = (complex_normal(rng(0, "rows"), rows, 16) + 0.5) * np.geomspace(1e-25, 1, rows, dtype=np.float32)[
        :, None
    ]
    real = gradients.view(np.float32).astype(float)
    expected = np.linalg.svd(real / np.linalg.norm(real, axis=1, keepdims=True))[2][0]
    for sign in (1, -1):
        found = principal_direction(torch.tensor(gradients), partial(lambda sign, v: sign * float(v[0].real), sign))
        np.testing.assert_allclose(found.numpy().view(np.float32), sign * np.sign(expected[0]) * expected, atol=1e-5)


@pytest.mark.parametrize("model", ["rnn", "crnn"])
def test_a_recurrent_network_serves_as_eve_and_bob(run, model):
    keyed = run({"model": model, "epochs": 3, "tx_power_db": 20, "key_steps": 3}, attack=["none", "fgm", "rtgaf"])
    assert (keyed["eve_status"] == 1).all()
    assert keyed["eve_accuracy"].sel(attack="fgm") < keyed["eve_accuracy"].sel(attack="none")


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
def test_the_study_runs_on_recordings(run, name):
    fixed = {"data": shared_data(name), "modulations": ["CPFSK", "GFSK", "PAM4", "QPSK"], "data_snr_db": [0, 18]}
    recorded = run(fixed | {"epochs": 15, "train_frames": 70, "batch_size": 16}, attack=["none", "fgm", "rtgaf"])
    assert recorded["eve_accuracy"].sel(attack="none") > 0.4
    assert abs(recorded["bob_snr_db"] - recorded["bob_expected_snr_db"]).max(skipna=False) < 0.3
