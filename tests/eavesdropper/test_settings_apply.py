"""No setting is silently ignored. These tests only plan."""

import re

import pytest
import tiny

from amc_sweep import InputError
from amc_sweep.core import code
from amc_sweep.grids.request import Request
from amc_sweep.planning.plan import make_plan
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.eavesdropper.study import STUDY

BASE = {"modulations": ["BPSK", "GFSK"], "train_frames": 128, "test_frames": 16, "eve": "naive"}
OTHER_VALUES = {
    "key_scope": "per_class",
    "tx_power_db": 12,
    "power_above_floor_db": 3,
    "snr_min_db": 2,
    "alpha": 0.9,
    "alpha_hat_ratio": 0.9,
    "alpha_hat_std": 0.1,
    "sync_error": 2,
    "phase_error_deg": 20,
    "bob_estimates": "pilots",
    "bob_inverse": "mmse",
    "eve_alpha": 0.5,
    "channel": "rayleigh",
    "carrier_offset": 0.001,
    "eve": "estimating",
    "eve_capture": 50,
    "eve_model": "fcnn",
    "eve_frames": 2,
    "bob": "retrained",
    "design_snr_db": 5,
    "craft_frames": 7,
    "train_snr_db": [-5, 25],
    "modulations": ["BPSK", "QPSK"],
    "frame_length": 64,
    "data_snr_db": [0, 10],
    "test_data_snr_db": [0, 10],
    "train_frames": 100,
    "test_frames": 20,
    "seed": 1,
    "model": "fcnn",
    "epochs": 3,
    "optimiser": "adam",
    "learning_rate": 0.01,
    "schedule": "constant",
    "batch_size": 16,
    "input_scaling": "power",
    "precision": "fp32",
    "ci_half_width": 0.1,
    "metrics": ["confidence"],
    "taps": 4,
    "beta": 0.7,
    "key_steps": 9,
    "key_restarts": 3,
    "poles": 3,
    "hop_band": 0.05,
    "mix_band": 0.05,
    "pilot_share": 0.3,
    "rician_k": 2,
    "path_delays": [0, 1, 2],
    "path_gains_db": [0, -1, -2],
    "doppler": 0.001,
    "dropout": 0.1,
}
NEEDS_A_FILE_OR_A_KEY = {"attack", "data", "test_data", "key_objective"}


@pytest.fixture(autouse=True)
def quick_plans(lab, monkeypatch):
    """The code is not read anew for each plan, since none is edited here."""
    monkeypatch.setattr(code, "forget", lambda: None)


def planned(attacks=("none",), **fixed):
    """For each key, the cells and values behind all variables; and the plan's notes."""
    grid, notes = {"study": "eavesdropper", "axes": {"attack": list(attacks)}, "fixed": BASE | fixed}, []
    plan = make_plan(Request.from_dict(grid), "cache", notes.append)

    def behind(output, place):
        entry, ledger = output.index.isel(attack=place, missing_dims="ignore").item(), output.ledger
        if ledger is None or entry < 0:
            return str(float(entry))
        [parcel] = [parcel for parcel, cells in ledger.cells.items() if cells.start <= entry < cells.stop]
        return parcel.cache_key, *(str(column[entry]) for column in ledger.columns.values())

    outputs = {id(output.variable.source): output for output in plan.outputs.values()}.values()
    return {name: {behind(output, place) for output in outputs} for place, name in enumerate(attacks)}, notes


def unheeded(attacks, values, **fixed):
    """The parameters and keys for which no cell changes and nothing is noted, or for which both happen."""
    cells, wrong = planned(attacks, **fixed)[0], []
    for name, value in values.items():
        changed, notes = planned(attacks, **fixed | {name: value})
        pattern = rf"\b{name} (?:does not apply with attack (.*?):|affects nothing|selects from)"
        found = [match for note in notes if (match := re.search(pattern, note))]
        noted = {attack for match in found for attack in (match[1].split(", ") if match[1] else attacks)}
        wrong += [(name, attack) for attack in attacks if (attack in noted) == (changed[attack] != cells[attack])]
    return wrong


def test_every_parameter_is_tried():
    assert {*OTHER_VALUES, *NEEDS_A_FILE_OR_A_KEY} == set(STUDY.parameters)


def test_each_parameter_with_each_key_changes_a_cell_or_is_noted_as_not_applying(lab):
    files = dict.fromkeys(("data", "test_data"), tiny.write_recording(lab.folder / "own.npz", count=40))
    assert unheeded(list(KEYS), OTHER_VALUES | files) == []
    assert unheeded(list(KEYS), {"key_objective": "error_rate"}, key_objective="cross_entropy") == []


@pytest.mark.parametrize(
    "fixed", [{"bob_estimates": "pilots"}, {"channel": "multipath"}, {"eve": "best"}, {"eve": "burst"}], ids=str
)
@pytest.mark.slow
def test_so_it_is_with_pilots_with_echoes_and_with_other_eves(fixed):
    bobs = ["alpha_hat_ratio", "alpha_hat_std", "sync_error", "phase_error_deg", "bob_inverse", "pilot_share"]
    values = {name: OTHER_VALUES[name] for name in (["eve_capture", "eve_model"] if "eve" in fixed else bobs)}
    assert unheeded(["none", "fgm", "rtgaf", "allpass", "hopping", "mixing"], values, **fixed) == []


@pytest.mark.parametrize(
    ("fixed", "words"),
    [
        ({"tx_power_db": 0, "alpha": 0.5}, "an SNR of -6.0 dB, which is 4.0 dB below train_snr_db"),
        ({"eve_alpha": 10}, "an SNR of 30.0 dB, which is 10.0 dB above train_snr_db"),
        ({"channel": "rayleigh"}, "meets_snr_min is NaN"),
        ({"attacks": ["mixing"], "sync_error": 1}, "no closed form"),
        ({"bob_estimates": "pilots", "sync_error": 40}, "sync_error within ±32"),
    ],
)
def test_a_number_that_needs_care_is_noted(fixed, words):
    assert any(words in note for note in planned(**fixed)[1])
    assert planned()[1] == []


def test_a_capture_larger_than_the_training_set_is_refused():
    with pytest.raises(InputError, match="eve_capture must not exceed"):
        planned(["fgm"], eve="best", eve_capture=257)
