from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.signal import resample

from amc_tasks.core.units import mean_power, power_of, to_db
from amc_tasks.eavesdropper.eve import Hearing
from amc_tasks.eavesdropper.receiver import Receiver


def cramer_rao(pilots):
    """For r = g·p[n + τ]·exp(j·2π·ν·n) in noise of power 1: the least variances of g, τ and ν."""
    fine, n = resample(pilots.astype(complex), 50 * pilots.shape[1], axis=1), np.arange(pilots.shape[1])
    slope = (np.roll(fine, -1, 1) - np.roll(fine, 1, 1))[:, ::50] * 25
    columns = np.stack([pilots, 1j * pilots, slope, 2j * np.pi * (n - len(n) / 2) * pilots], axis=2)
    least = np.linalg.inv(2 * (columns.conj().swapaxes(1, 2) @ columns).real).diagonal(axis1=1, axis2=2).mean(0)
    return np.array([least[0] + least[1], least[2], least[3]])


@pytest.mark.parametrize(("snr_db", "late", "offset"), [(9, 16, 0.001), (9, -7.3, -0.0004), (15, 0, 0)])
@pytest.mark.parametrize("is_keyed", [False, True])
def test_bobs_estimates_are_within_3_db_of_the_cramer_rao_bound(is_keyed, snr_db, late, offset):
    frames = tiny.frames(150, margin=128)
    link = tiny.link(tiny.mixing(frames) if is_keyed else None, frames, carrier_offset=offset)
    link = replace(link, pilot_share=0.2)
    _, errors = Receiver(link, by_mmse=False, equalises=True, has_echoes=False).recover(snr_db, np.nan, late)
    excess_db = to_db(np.square(errors) / cramer_rao(np.sqrt(power_of(snr_db)) * link.pilot()))
    assert (excess_db > -1).all()
    assert (excess_db < 3).all()


def test_pilots_are_fresh_take_their_share_of_the_budget_and_reach_eve():
    frames = tiny.frames(100, ["QPSK"], margin=128)
    link = replace(tiny.link(tiny.mixing(frames), frames, "eve"), pilot_share=0.2)
    heard = Hearing(link, whole=True).heard(60 + to_db(0.8), np.nan).everything / 1000
    assert mean_power(heard) * heard.shape[1] == pytest.approx(384, rel=0.01)
    assert mean_power(heard - np.sqrt(0.8) * link.pilot()) * heard.shape[1] == pytest.approx(0.8 * 384, rel=0.01)
    assert np.abs(np.corrcoef(link.pilot()) - np.eye(100)).mean() < 0.3


def test_with_pilots_a_late_bob_off_the_carrier_undoes_every_kind_of_key(run_eavesdropper):
    fixed = {"model": "compact", "epochs": 20, "tx_power_db": 15, "snr_min_db": 8, "sync_error": 16}
    swept = run_eavesdropper(
        fixed | {"carrier_offset": 0.001},
        attack=["none", "noise", "random_filter", "hopping", "mixing"],
        bob_estimates=["given", "pilots"],
    )
    told, found = (swept.sel(bob_estimates=name) for name in ("given", "pilots"))
    assert (told["bob_accuracy"].sel(attack=["noise", "hopping", "mixing"]) < 0.6).all()
    assert (found["bob_accuracy"] > told["bob_accuracy"].sel(attack="none") - 0.05).all()
    assert (found["bob_ber"].sel(modulation="QPSK") == 0).all()
    assert (found["bob_timing_error"] < 0.2).all()
    assert told["bob_timing_error"].isnull().all()
    spent = sum(power_of(found[f"{part}_power_db"]).fillna(0) for part in ("signal", "key", "pilot"))
    np.testing.assert_allclose(spent, power_of(15))
    assert (found["air_time"] == 1.5).all()
    assert (found["bob_delay"] == 576).all()
