import json
from functools import partial

import numpy as np
import pytest
import tiny
import torch
from scipy.stats import norm
from support import invoke

import amc_sweep
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.core.units import mean_power, to_db
from amc_tasks.eavesdropper import eve
from amc_tasks.eavesdropper.eves import blind_filter, blind_waveform
from amc_tasks.eavesdropper.schemes import additive, fir
from amc_tasks.eavesdropper.trial import trial
from amc_tasks.metrics.judging import judge

SMALL = {"model": "compact", "epochs": 8, "key_steps": 40, "test_frames": 200, "snr_min_db": 8}
PLUGIN = """import numpy as np
from amc_tasks.eavesdropper.eves.catalogue import EVES, Eve
def half(heard): return heard.frames * (np.arange(heard.length) < 16)
EVES["impatient"] = Eve("own:half", "", {})
"""


def bursts_at_eve(scheme, frames, signal_db, key_db=np.nan):
    return eve.Hearing(tiny.link(scheme, frames, "eve"), whole=True).heard(signal_db, key_db)


def test_a_repeating_key_is_found_in_unlabelled_bursts_and_subtracted():
    frames, waveform = tiny.frames(40, margin=128), np.tile(complex_normal(rng(0, "key"), 128), (3, 1))
    keyed = bursts_at_eve(additive.Scheme({"waveform": waveform}), frames, 5, 8).bursts
    left = blind_waveform.subtracted(blind_waveform.learn(keyed, 128), keyed) - bursts_at_eve(None, frames, 5).bursts
    assert to_db(mean_power(left)) < 8 - 15


def test_a_filter_is_found_from_the_spectrum_of_unlabelled_bursts():
    frames, zeros = tiny.frames(600, ["QPSK", "CPFSK"], margin=128), [0.5, 0.45j, 0.4 + 0.2j]
    key = fir.finish({"taps": np.tile(np.poly(zeros), (2, 1))}, frames)
    own = tiny.frames(600, frames.classes, margin=128, split="train")
    found = blind_filter.learn(bursts_at_eve(fir.Scheme(key), frames, 20).bursts, own.bursts, 4)
    ratio = (np.fft.fft(key["taps"][0], 256) / np.fft.fft(found, 256))[np.arange(-16, 17)]
    true = np.fft.fft(key["taps"][0], 256)[np.arange(-16, 17)]
    assert np.std(ratio) / abs(ratio.mean()) < 0.25 * np.std(true) / abs(true.mean())


class Reader(tiny.LinearModel):
    """Its logits are a frame's first two samples."""

    def __call__(self, frames):
        return frames[:, :2].real


def test_best_is_chosen_on_validation_frames_even_where_another_eve_does_better_on_the_test():
    test, validation = (tiny.frames(count, ["BPSK", "GFSK"], margin=128) for count in (10, 7))

    def right_only_on(frames):
        def view(heard):
            answers = np.repeat(np.eye(2, dtype=np.complex64), len(heard.frames) // 2, axis=0)
            return answers if len(heard.frames) == len(frames) else 1 - answers

        return Reader(), partial(judge, half_width=None, metrics=()), view, False, False, False

    hearings = (eve.Hearing(tiny.link(None, frames)) for frames in (test, validation))
    row = eve.listen([right_only_on(test), None, right_only_on(validation)], *hearings, None, None, 1, [0], [np.nan])
    assert row["accuracy"] == 0
    np.testing.assert_equal(row["chosen"], [[0, np.nan, 1]])
    np.testing.assert_equal(row["candidate_accuracy"], [[1, np.nan, 0]])


def test_over_many_frames_a_slight_leak_is_not_drowned_by_a_lean_to_one_class():
    frames = tiny.frames(2000, ["BPSK", "GFSK"])
    seen = complex_normal(rng(0, "logits"), 4000, 2) + np.float32(0.1 * np.eye(2)[frames.labels] + [1, 0])
    plain, (tuned, classifier) = trial(Reader(), seen, frames, 100, False)[0], trial(Reader(), seen, frames, 100, True)
    assert plain == 0.5
    assert tuned == pytest.approx(norm.cdf(1), abs=0.06)  # d' = 2·0.1·√100
    assert np.mean(classifier.decide(seen.reshape(40, 100, 2)) == frames.labels[::100]) > 0.7


@pytest.mark.slow
def test_best_breaks_the_fixed_keys_and_hopping_but_not_mixing(run_eavesdropper):
    swept = run_eavesdropper(SMALL, attack=["fgm", "rtgaf", "hopping", "mixing"], eve=["naive", "best"])
    naive, best = (swept.sel(eve=name) for name in ("naive", "best"))
    each = best["eve_candidate_accuracy"]
    assert (best["eve_accuracy"] > naive["eve_accuracy"] + 0.15).values.tolist() == [True, True, True, False]
    assert each.sel(attack="mixing").max() < 1 / 3 + 0.06
    assert (each.sel(attack=["fgm", "rtgaf"], candidate="estimating") > each.sel(candidate="naive") + 0.15).all()
    assert each.sel(attack="hopping", candidate="burst") > each.sel(attack="hopping", candidate="retrained") + 0.15
    assert each.sel(attack="hopping", candidate=["equalising", "estimating"]).isnull().all()
    assert (each.sel(candidate="naive") == naive["eve_accuracy"]).all()
    assert (each.sel(candidate="twin") != naive["eve_accuracy"]).any()
    assert ((each * best["eve_chosen"]).sum("candidate") == best["eve_accuracy"]).all()
    assert (
        best["eve_chosen"].argmax("candidate") == best["eve_candidate_validation_accuracy"].argmax("candidate")
    ).all()


def test_a_plugins_eve_joins_those_that_best_tries_and_changes_no_other_cell(lab):
    (lab.folder / "own.py").write_text(PLUGIN.format("against=('none',)"))
    fixed = {"modulations": ["BPSK", "QPSK", "GFSK"], "train_frames": 256, "test_frames": 50, "epochs": 10}
    grid = {"study": "eavesdropper", "axes": {"eve": ["naive", "best", "impatient"]}, "fixed": fixed}
    result = amc_sweep.submit(grid | {"plugins": ["own.py"]}, in_process=True, quiet=True)
    naive, _, impatient = result["eve_accuracy"].values
    assert result["eve_candidate_accuracy"].sel(eve="best", candidate="impatient") == impatient < naive - 0.1
    (lab.folder / "grid.yaml").write_text(json.dumps(grid | {"axes": {"eve": ["naive"]}}))
    assert json.loads(invoke("plan", "grid.yaml", "--json").stdout)["stages"]["eve"]["todo"] == 0


@pytest.mark.parametrize(
    ("fields", "words"),
    [("against=('filter',)", "must be `against` some of"), ("records=True, adapts=True", "records")],
)
def test_an_eve_who_cannot_be_is_refused_while_planning(lab, fields, words):
    (lab.folder / "own.py").write_text(PLUGIN.format(fields))
    with pytest.raises(amc_sweep.InputError, match=words):
        amc_sweep.submit({"study": "eavesdropper", "plugins": ["own.py"]})


def test_beside_a_model_that_came_trained_the_eves_who_train_have_their_own(lab):
    state = {
        name.removeprefix("weights/body."): array for name, array in tiny.weights("fcnn").items() if "body" in name
    }
    torch.save({name: torch.tensor(array) for name, array in state.items()}, "mine.pt")
    mine = {"weights": "mine.pt", "architecture": "fcnn", "classes": list(tiny.CLASSES), "scaling": "frame"}
    fixed = {"model": "mine", "attack": "noise", "modulations": tiny.CLASSES, "train_frames": 128, "test_frames": 20}
    grid = {
        "study": "eavesdropper",
        "models": {"mine": mine | {"input": "channels_last"}},
        "fixed": fixed | {"epochs": 10},
    }
    result = amc_sweep.submit(grid, in_process=True, quiet=True)
    assert result["eve_candidate_accuracy"].drop_sel(candidate="equalising").notnull().all()


@pytest.mark.slow
def test_the_burst_eve_catches_a_mixing_key_that_leaves_a_fifth_of_the_scale_in(lab):
    """So her failure against the real key is not that of a deaf Eve. A rule on the exact energy gets .26 and .44."""
    (lab.folder / "leaky.py").write_text("""import numpy as np
from dataclasses import replace
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.eavesdropper.schemes import mixing
finish = mixing.finish
class Scheme(mixing.Scheme):
    def apply(self, frames, seed):
        return super().apply(frames, seed) * np.mean(abs(frames.bursts) ** 2, 1, keepdims=True) ** np.float32(0.1)
KEYS["leaky"] = replace(KEYS["mixing"], scheme="leaky")
""")
    fixed = {"attack": "leaky", "eve": "burst", "tx_power_db": 20, "test_frames": 1000}
    fixed["modulations"] = ["BPSK", "QPSK", "PAM4", "QAM16", "CPFSK", "GFSK"]
    grid = {"study": "eavesdropper", "plugins": ["leaky.py"], "axes": {"eve_frames": [1, 20]}, "fixed": fixed}
    assert (amc_sweep.submit(grid, in_process=True, quiet=True)["eve_accuracy"] > [0.23, 0.35]).all()
