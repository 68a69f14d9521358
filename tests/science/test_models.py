import random

import numpy as np
import pytest
import tiny
import torch
from scipy.signal import correlate
from scipy.stats import binom, binomtest
from tiny import train, weights

from amc_sweep import InputError, task
from amc_sweep.cache import Cache
from amc_tasks import scores
from amc_tasks.frames import Frames
from amc_tasks.learning.classifier import Classifier
from amc_tasks.models.catalogue import MODELS
from amc_tasks.models.layers import Conv, Dense, dropout_draws
from amc_tasks.randomness import rng
from benchmarks import plain

PAPER = ["fcnn", "cnn", "rnn", "crnn"]


@pytest.mark.parametrize(("name", "count"), [("fcnn", 115_716), ("cnn", 1_052_100), ("rnn", 33_644), ("crnn", 38_596)])
def test_a_network_has_the_papers_layers(name, count):
    """Counts as Keras gives them for the paper's description, with four classes."""
    assert sum(p.numel() for p in tiny.network(name)(128, 4).parameters() if p.requires_grad) == count


@pytest.mark.parametrize("name", [*PAPER, "compact"])
def test_a_network_and_its_gradients_equal_plain_pytorchs(name):
    ours = tiny.network(name)(64, 3).body
    theirs = plain.with_weights_of(ours, name, 64, 3)
    x = torch.randn(5, 64, 2, generator=torch.Generator().manual_seed(0))
    for model in (ours, theirs):
        model(x).square().sum().backward()
    torch.testing.assert_close(ours(x), theirs(x), atol=1e-5, rtol=1e-4)
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        if own.requires_grad:
            torch.testing.assert_close(own.grad.reshape(other.shape), other.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("length", [16, 1024])
def test_every_architecture_follows_the_frame_length(name, length):
    assert tiny.network(name, "dft")(length, 5)(torch.ones(3, length, dtype=torch.complex64)).shape == (3, 5)


@pytest.mark.parametrize("kind", [Conv, Dense])
def test_pooled_dropout_is_dropout(kind):
    torch.manual_seed(0)
    dropout_draws.set(random.Random(0))
    layer = Conv(2, 32, 3, dropout=0.25) if kind is Conv else Dense(40, 500, dropout=0.25)
    x = torch.randn(200, 20, 2, requires_grad=True)
    whole, thinned = layer.eval()(x), layer.train()(x)
    kept = thinned > 0
    assert float(kept.sum() / (whole > 0).sum()) == pytest.approx(0.75, abs=0.01)
    assert not torch.equal(kept, layer(x) > 0)
    torch.testing.assert_close(thinned, whole * kept / 0.75)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x)[0] for y in (thinned, whole * kept / 0.75)))


def test_compact_cannot_see_the_carriers_phase_and_takes_any_length():
    network, frames = tiny.network("compact")(128, 3).eval(), torch.tensor(tiny.frames(4, length=203).samples)
    torch.testing.assert_close(network(frames * np.exp(1.2j)), network(frames), atol=1e-5, rtol=1e-4)
    assert not torch.allclose(network(frames.conj()), network(frames), atol=1e-3)


def test_compacts_envelopes_are_those_of_scipys_correlation():
    envelopes, frame = tiny.network("compact")(128, 3).body[0], tiny.frames(1, ["QPSK"]).samples
    taps = torch.view_as_complex(envelopes.taps.detach()).numpy()
    expected = np.abs([correlate(frame[0], own, mode="valid")[::4] for own in taps]).T
    found = envelopes(torch.view_as_real(torch.tensor(frame))).detach()[0]
    np.testing.assert_allclose(found, np.sqrt(expected**2 + 1e-3) - 1, atol=1e-5)


def test_the_front_end_removes_mean_and_scale_and_takes_numpys_dft():
    frames = tiny.frames(4).samples
    centred = frames - frames.mean(1, keepdims=True)
    expected = np.fft.fft(centred / np.sqrt(np.mean(np.abs(centred) ** 2, 1, keepdims=True)))
    features = tiny.network("fcnn", "dft")(128, 3).front_end(torch.tensor(1e-4 * (frames + 2j)))
    np.testing.assert_allclose(torch.view_as_complex(features), expected, atol=2e-3)


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_frame_that_overflows_is_a_uniform_guess(precision):
    frames = tiny.frames(2).samples * np.array([1, np.inf, np.nan, 1e30, 1e-12, 1e12], np.float32)[:, None].astype(
        complex
    )
    answers = Classifier(tiny.network("fcnn"), weights("fcnn"), precision).decide(frames)
    assert (answers == -1).tolist() == [False, True, True, True, False, False]
    assert scores.summarise(scores.confusion_of(np.arange(3), np.full(3, -1), 3))["accuracy"] == pytest.approx(1 / 3)


def test_the_best_validation_epoch_is_kept():
    validation = tiny.frames(100, split="validation")
    half_wrong = Frames(np.roll(validation.bursts, 40, axis=0), validation.labels, validation.classes)
    trained = train("fcnn", epochs=12, validation=half_wrong, precision="fp32", schedule="constant")
    curve = trained["validation_accuracy"]
    answers = Classifier(tiny.network("fcnn"), trained, "fp32").decide(half_wrong.samples)
    assert curve[-1] < curve.max() == curve[trained["best_epoch"] - 1]
    assert np.mean(answers == half_wrong.labels) == pytest.approx(curve.max())


def test_a_training_that_ends_at_chance_fails():
    with pytest.raises(InputError, match="ended at chance"):
        train("fcnn", learning_rate=1e3)


def test_a_handful_of_validation_frames_fails_a_dead_network_but_not_a_live_one():
    few = tiny.frames(1, split="validation")
    alike = Frames(np.tile(few.bursts[0], (3, 1)), few.labels, few.classes)  # any answer is right once in three
    assert train("fcnn", epochs=4, validation=alike)["validation_accuracy"].max() == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="ended at chance"):
        train("fcnn", validation=alike, learning_rate=1e20)


@pytest.mark.parametrize("name", ["cnn", "rnn", "compact"])
def test_a_resumed_training_ends_with_the_same_weights(name, tmp_path):
    def stop():
        raise KeyboardInterrupt

    token = task.running.set(task.Task(cache=Cache(str(tmp_path)), checkpoint_name="saved", on_checkpoint=stop))
    with pytest.raises(KeyboardInterrupt):
        train(name, epochs=3)
    task.running.get().on_checkpoint = lambda: None
    resumed = train(name, epochs=3)
    task.running.reset(token)
    for entry in weights(name).keys() - {"epoch_seconds"}:
        np.testing.assert_array_equal(resumed[entry], weights(name)[entry])


def test_a_twin_starts_from_other_weights():
    first = "weights/body.0.weight"
    assert (
        abs(np.corrcoef(train("fcnn", epochs=3, replica=1)[first].ravel(), weights("fcnn")[first].ravel())[0, 1]) < 0.5
    )


@pytest.mark.parametrize(("correct", "count"), [(0, 10), (7, 20), (1800, 1800)])
def test_the_interval_is_scipys_wilson(correct, count):
    assert scores.wilson(correct / count, count) == pytest.approx(
        binomtest(correct, count).proportion_ci(method="wilson")
    )


def test_accuracy_is_a_mean_over_unequal_classes_with_an_interval_to_match():
    summary = scores.summarise(np.array([[900.0, 100.0], [25.0, 25.0]]))
    simulated = (
        binom.rvs(1000, 0.9, size=9999, random_state=0) / 1000 + binom.rvs(50, 0.5, size=9999, random_state=1) / 50
    ) / 2
    assert (summary["accuracy"], summary["count"]) == (pytest.approx(0.7), 1050)
    assert (summary["accuracy_high"] - summary["accuracy_low"]) / 2 == pytest.approx(1.96 * simulated.std(), rel=0.1)


@pytest.mark.parametrize("accuracy", [0.2, 0.5, 0.9, 0.98])
def test_intervals_still_cover_when_a_cell_stops_early(accuracy):
    labels = np.repeat(np.arange(4), 3000)
    frames, stream, trials = Frames(np.empty((len(labels), 0)), labels, tuple("abcd")), rng(0, "coverage"), 1000

    def decide(rows):
        return (labels[rows] + (stream.random(len(rows)) > accuracy)) % 4

    runs = [scores.score(decide, frames, half_width=0.01) for _ in range(trials)]
    covered = sum(run["accuracy_low"] <= accuracy <= run["accuracy_high"] for run in runs)
    assert binomtest(covered, trials, 0.95, alternative="less").pvalue > 0.01
    assert all(run["accuracy_high"] - run["accuracy_low"] <= 0.02 for run in runs)
    assert np.mean([run["count"] for run in runs]) < 1.3 * 1.96**2 * accuracy * (1 - accuracy) / 0.01**2 + 100
