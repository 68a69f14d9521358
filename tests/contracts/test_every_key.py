from importlib import import_module

import numpy as np
import pytest
import tiny

from amc_tasks.core.units import mean_power, to_db
from amc_tasks.eavesdropper.bursts import centred
from amc_tasks.eavesdropper.crafting import craft
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.learning.classifier import Classifier

CONTROLS = {True: "noise", False: "random_filter"}  # by whether a key is additive
UNCRAFTED = ("none", "noise", "inband_noise", "random_filter")
NAMES = [name for name, entry in KEYS.items() if entry.code]
FIXED = {"model": "compact", "epochs": 20, "test_frames": 300, "craft_frames": 300, "key_steps": 60, "snr_min_db": 10}


@pytest.fixture(scope="module")
def result(run_eavesdropper):
    """At 11 dB an additive key has a quarter of the signal's power."""
    return run_eavesdropper(FIXED, attack=list(KEYS), tx_power_db=[11, 40])


@pytest.mark.parametrize("name", [name for name in KEYS if name not in UNCRAFTED])
def test_a_crafted_key_beats_its_own_control(name, result):
    eve = result["eve_accuracy"].sel(tx_power_db=11)
    assert eve.sel(attack=name) < eve.sel(attack=CONTROLS[KEYS[name].is_additive]) - 0.2


@pytest.mark.parametrize("name", NAMES)
def test_bob_undoes_it_at_the_cost_that_the_closed_form_gives_or_it_is_marked_unstable(name, result):
    own = result.sel(attack=name)
    if own["inverse_stable"] == 0:
        assert (own["meets_snr_min"] == 0).all()
        assert (own["bob_snr_db"] < own["tx_power_db"] - 20).all()
    else:
        assert abs(own["bob_snr_db"] - own["bob_expected_snr_db"]).sel(tx_power_db=11) < 0.3
        assert own["bob_accuracy"].sel(tx_power_db=40) > 0.97
        assert own["bob_ber"].sel(tx_power_db=40, modulation="QPSK") == 0


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("scope", ["universal", "per_class"])
def test_no_class_sends_more_or_less_than_alices_budget(name, scope):
    entry, classifier = KEYS[name], Classifier(tiny.network("compact"), tiny.weights("compact"), "auto")
    scheme, short = import_module(entry.scheme), {own.name: 5 for own in entry.parameters if own.name == "key_steps"}
    train, test = (tiny.frames(512, margin=entry.margin, split=split) for split in ("train", "test"))
    scope = "universal" if entry.always_universal else scope
    key = scheme.Scheme(craft(tiny.function_of(entry, **short), scheme.finish, classifier, train, scope, 10, 0))
    sent = key.overlay(test, seed=0) if entry.is_additive else key.apply(test, seed=0)
    np.testing.assert_allclose(to_db(mean_power(centred(sent, test.length).reshape(3, -1), axis=1)), 0, atol=0.25)
