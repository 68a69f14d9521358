"""One core: FGSM and BIM over 20 budgets and two targets, against Foolbox."""

from functools import partial

import foolbox
import numpy as np
import torch

from amc_tasks.attacks import gradient
from amc_tasks.attacks.evaluator import perturb
from amc_tasks.learning.classifier import Classifier
from amc_tasks.metrics.judging import judge
from amc_tasks.transfer.classify import classify
from benchmarks import plain, training
from benchmarks.common import batched, fastest, report

BUDGETS = np.linspace(0.001, 0.02, 20)


def main() -> None:
    train, validation = training.frames("train", 14), training.frames("validation", 3)
    test = training.frames("test", 1).select(slice(None, None, 2))
    targets = [
        Classifier(training.network("cnn", f), training.ours("cnn", train, validation, 2, f), "auto")
        for f in ("iq", "dft")
    ]
    plains = [plain.with_weights_of(target.network, "cnn", 128, 4).eval().requires_grad_(False) for target in targets]
    judges, found = [partial(judge, classifier=target, half_width=None, metrics=()) for target in targets], []
    probe = torch.randn(256, 128, 2, requires_grad=True)
    sizes = (16, 32, 64, 256)
    seconds = fastest(*(lambda n=n: [plains[0](part).sum().backward() for part in probe.split(n)] for n in sizes))
    batch = sizes[int(np.argmin(seconds))]

    def ours() -> None:
        def accuracies(attack: partial[torch.Tensor], budgets: np.ndarray, made_for: float | None) -> list[np.ndarray]:
            perturbation = perturb(attack, targets[0], test, made_for, None, seed=0)
            return [classify(own, test, perturbation, budgets, budgets * np.nan)["accuracy"] for own in judges]

        bim = partial(gradient.bim, norm="l2", steps=10, bim_alpha=None)
        by_budget = [accuracies(bim, BUDGETS[[n]], budget) for n, budget in enumerate(BUDGETS)]
        found.append([accuracies(partial(gradient.fgsm, norm="l2"), BUDGETS, None), np.hstack(by_budget)])

    def theirs() -> None:
        source = torch.nn.Sequential(_Scale(targets[0].network.scale), plains[0]).eval()
        model = foolbox.PyTorchModel(source, bounds=(-1, 1), device="cpu")
        x, y = torch.view_as_real(torch.tensor(test.samples)), torch.tensor(test.labels)
        found.append([])
        for attack in foolbox.attacks.L2FastGradientAttack(), foolbox.attacks.L2BasicIterativeAttack(rel_stepsize=0.25):
            hits = np.zeros((2, len(BUDGETS)))
            for frames, labels in zip(x.split(batch), y.split(batch), strict=True):
                _, attacked, fooled = attack(model, frames, labels, epsilons=BUDGETS.tolist())
                features = targets[1].network.front_end(torch.view_as_complex(torch.cat(attacked)))
                hits += [
                    (~fooled).sum(1).numpy(),
                    (batched(plains[1], features, batch).view(-1, len(labels)) == labels).sum(1).numpy(),
                ]
            found[-1].append(hits / len(y))

    ours_s, foolbox_s = fastest(ours, theirs, rounds=1)
    gaps = np.subtract(*found)
    report(
        "FGSM and BIM",
        ours_s,
        "Foolbox",
        foolbox_s,
        f"accuracies differ by {gaps.mean():+.4f} on average, {abs(gaps).max():.4f} at most",
    )


class _Scale(torch.nn.Module):
    def __init__(self, factor: torch.Tensor) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.factor * x
