from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.stats import binom, binomtest, entropy
from tiny import weights

from amc_tasks.core.frames import Frames
from amc_tasks.core.randomness import rng
from amc_tasks.learning.classifier import Classifier
from amc_tasks.metrics import scores
from amc_tasks.metrics.scores import information_bits


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_a_frame_that_overflows_is_a_uniform_guess(precision):
    frames = tiny.frames(2).samples * np.array([1, np.inf, np.nan, 1e30, 1e-12, 1e12], np.float32)[:, None].astype(
        complex
    )
    answers = Classifier(tiny.network("fcnn"), weights("fcnn"), precision).decide(frames)
    assert (answers == -1).tolist() == [False, True, True, True, False, False]
    assert scores.summarise(scores.confusion_of(np.arange(3), np.full(3, -1), 3))["accuracy"] == pytest.approx(1 / 3)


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


def test_information_is_scipys_and_ignores_relabelling():
    confusion = rng(0, "confusion").integers(0, 50, (4, 4)) * [[1], [2], [3], [4]] + 0.0
    rows = confusion / confusion.sum(1, keepdims=True)
    expected = entropy(rows.mean(0), base=2) - entropy(rows, base=2, axis=1).mean()
    assert [information_bits(confusion), information_bits(confusion[:, ::-1])] == pytest.approx([expected] * 2)


@pytest.mark.parametrize("clusters_of_a_class", [3, 20])
def test_the_interval_covers_at_its_rate_when_frames_share_annotations(clusters_of_a_class):
    stream, size, covered = np.random.default_rng(0), 30, {True: 0, False: 0}
    labels = np.repeat(np.arange(4), clusters_of_a_class * size)
    frames = Frames(np.empty((len(labels), 0)), labels, tuple("abcd"), clusters=np.arange(len(labels)) // size)
    for _ in range(400):
        is_right = stream.random(len(labels)) < stream.beta(1.4, 0.6, len(labels) // size).repeat(size)
        answers = np.where(is_right, labels, (labels + 1) % 4)
        for allows in covered:
            found = scores.score(answers.__getitem__, frames if allows else replace(frames, clusters=None), None)
            covered[allows] += found["accuracy_low"] <= 0.7 <= found["accuracy_high"]
    assert 0.92 < covered[True] / 400 < 0.99
    assert covered[False] / 400 < 0.6
