"""How often the tuned path decides as fp32 does, for each architecture, under attack."""

from functools import partial

import numpy as np

from amc_tasks.attacks import gradient
from amc_tasks.attacks.evaluator import perturb
from amc_tasks.learning.classifier import Classifier
from benchmarks import training

EPOCHS = {"fcnn": 10, "cnn": 2, "resnet": 3, "compact": 8}  # recurrent networks decide in fp32 alone
BUDGETS = (0, 0.003, 0.006, 0.01, 0.02)


def main() -> None:
    train, validation, test = (training.frames(*size) for size in (("train", 14), ("validation", 3), ("test", 6)))
    bim = partial(gradient.bim, norm="l2", steps=4, bim_alpha=None)
    for name, epochs in EPOCHS.items():
        for features in ("iq", "dft"):
            weights = training.ours(name, train, validation, epochs, features)
            tuned, exact = (Classifier(training.network(name, features), weights, p) for p in ("auto", "fp32"))
            direction = perturb(bim, tuned, test, 0.01, None, seed=0)["direction"]
            attacked = [test.samples + np.float32(budget) * direction for budget in BUDGETS]
            differing = sum(np.sum(tuned.decide(frames) != exact.decide(frames)) for frames in attacked)
            print(f"  {name} on {features}: {differing} of {len(BUDGETS) * len(test):,} decisions differ", flush=True)
