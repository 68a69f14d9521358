import threading
from functools import partial

import numpy as np
import pytest
import tiny

from amc_sweep.workers import task
from amc_tasks.eavesdropper.crafting import craft
from amc_tasks.eavesdropper.keys import gaf
from amc_tasks.eavesdropper.schemes import fir
from amc_tasks.learning.classifier import Classifier
from amc_tasks.learning.pieces import in_pieces
from amc_tasks.transfer.defences import adversarial


def on_cores(cores, work):
    token = task.running.set(task.Task(cores=cores))
    try:
        return work()
    finally:
        task.running.reset(token)


def assert_same_bits_on_any_cores(work):
    alone = on_cores(1, work)
    for cores in (2, 3, 8):
        shared = on_cores(cores, work)
        for name in alone.keys() - {"epoch_seconds"}:
            assert shared[name].tobytes() == alone[name].tobytes(), (name, cores)


def test_pieces_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    found = on_cores(3, lambda: in_pieces(lambda n: (meeting.wait(), n, threading.get_ident())[1:], range(6)))
    assert [n for n, _ in found] == list(range(6))
    assert len({thread for _, thread in found}) == 3


def test_a_piece_that_raises_fails_the_cell():
    with pytest.raises(ZeroDivisionError):
        on_cores(2, lambda: in_pieces(lambda n: 1 / n, [1, 0]))


@pytest.mark.parametrize(
    ("name", "precision"), [("cnn", "auto"), ("cnn", "fp32"), ("compact", "auto"), ("crnn", "auto")]
)
def test_a_training_has_the_same_bits_on_1_2_3_and_8_threads(name, precision):
    assert_same_bits_on_any_cores(partial(tiny.train, name, count=150, batch_size=64, pieces=8, precision=precision))


def test_so_has_an_adversarial_one():
    harden = partial(adversarial.harden, defence_budget=0.3, defence_steps=2)
    assert_same_bits_on_any_cores(partial(tiny.train, "compact", batch_size=64, pieces=8, harden=harden))


@pytest.mark.parametrize(("scope", "restarts"), [("universal", 16), ("per_class", 3)])
def test_so_has_a_key(scope, restarts):
    classifier = Classifier(tiny.network("cnn"), tiny.weights("cnn"), "auto")
    attack = partial(
        gaf.root_training, taps=3, beta=0.5, key_steps=2, key_restarts=restarts, key_objective="error_rate"
    )
    assert_same_bits_on_any_cores(
        partial(craft, attack, fir.finish, classifier, tiny.frames(9, margin=8), scope, 10, 0)
    )


def test_a_batch_in_uneven_pieces_learns_what_the_whole_would():
    whole, cut = (tiny.train("fcnn", dropout=0, precision="fp32", epochs=1, pieces=pieces) for pieces in (1, 5))
    np.testing.assert_allclose(cut["weights/body.0.weight"], whole["weights/body.0.weight"], atol=2e-4)
