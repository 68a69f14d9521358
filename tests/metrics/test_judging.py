import numpy as np
import pytest
import tiny
import torch
from scipy.special import log_softmax

import amc_sweep
from amc_sweep import InputError
from amc_tasks.core.frames import Frames
from amc_tasks.metrics.judging import judge
from amc_tasks.metrics.probabilities import confidence, cross_entropy

MODEL, FRAMES = tiny.LinearModel(gain=0.2), tiny.frames(400, ["QPSK", "GFSK"])


def test_the_built_in_metrics_are_scipys():
    metrics = [("loss", cross_entropy), ("sure", confidence)]
    found = judge(lambda rows: FRAMES.samples[rows], FRAMES, classifier=MODEL, half_width=None, metrics=metrics)
    logs = log_softmax(MODEL(torch.tensor(FRAMES.samples)).numpy(), axis=1)
    assert found["loss"] == pytest.approx(-logs[np.arange(len(logs)), FRAMES.labels].mean(), rel=1e-5)
    assert found["sure"] == pytest.approx(np.exp(logs.max(1)).mean(), rel=1e-5)


def test_a_metric_sees_each_frame_that_was_used_with_its_own_label_and_can_spoil_nothing():
    def seen(frames, labels, logits):
        assert torch.equal(logits, MODEL(frames))
        assert torch.equal(frames.abs().std(1) < 1e-3, labels == 1)  # GFSK's envelope is constant
        logits.zero_()
        return len(frames)

    pairs, truth = FRAMES.samples.reshape(-1, 2, 128), Frames(FRAMES.bursts[::2], FRAMES.labels[::2], FRAMES.classes)
    found = judge(
        lambda rows: pairs[rows], truth, classifier=MODEL, half_width=0.08, metrics=[("a", seen), ("b", seen)]
    )
    assert found["a"] == found["b"] == 2 * found["count"] < len(FRAMES)


def test_a_metric_cannot_take_another_variables_name(lab):
    (lab.folder / "clash.py").write_text(
        "from amc_tasks.metrics.catalogue import METRICS\nMETRICS['ber'] = METRICS['confidence']\n"
    )
    with pytest.raises(InputError, match="a metric cannot be called ber"):
        amc_sweep.submit({"study": "eavesdropper", "plugins": ["clash.py"], "fixed": {"metrics": ["ber"]}})
