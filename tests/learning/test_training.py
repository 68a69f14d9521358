import numpy as np
import pytest
import tiny
from tiny import train, weights

from amc_sweep import InputError
from amc_sweep.caching.cache import Cache
from amc_sweep.workers import task
from amc_tasks.core.frames import Frames
from amc_tasks.learning.classifier import Classifier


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
