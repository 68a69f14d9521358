"""One core: our whole training stage against a plain loop with the same recipe, validation included."""

from functools import partial
from importlib import import_module

import torch

from amc_tasks.frames import Frames, assemble
from amc_tasks.models.catalogue import MODELS
from amc_tasks.models.network import Network
from amc_tasks.signals import generator, radioml
from amc_tasks.training import fit
from amc_tasks.units import mean_power
from benchmarks import plain
from benchmarks.common import batched, fastest, report

CLASSES = ("CPFSK", "GFSK", "PAM4", "QPSK")
EPOCHS = {"cnn": 2, "fcnn": 40, "rnn": 4, "crnn": 4}


def frames(split: str, blocks: int) -> Frames:
    source = partial(radioml.received, snr_db=(18, 18))
    return assemble([generator.draw(source, c, split, 0, blocks, 128, 0, 0) for c in CLASSES], CLASSES, None, 128, 0)


def network(name: str, features: str = "iq") -> partial[Network]:
    architecture = partial(import_module(f"amc_tasks.models.{name}").build, dropout=MODELS[name].parameters[0].default)
    return partial(Network, architecture=architecture, features=features, scaling="constant")


def ours(name: str, train: Frames, validation: Frames, epochs: int, features: str = "iq") -> dict:
    recipe = {"learning_rate": 0.001, "schedule": "constant", "batch_size": 64, "precision": "auto"}
    return dict(fit(network(name, features), train, validation, None, None, epochs, **recipe, seed=0, replica=0))


def theirs(name: str, train: Frames, validation: Frames, epochs: int) -> float:
    """From the same kind of initial weights. Returns the best validation accuracy."""
    torch.manual_seed(0)
    model = plain.with_weights_of(network(name)(128, 4), name, 128, 4, MODELS[name].parameters[0].default)
    optimiser, scale, best = torch.optim.Adam(model.parameters(), 0.001), mean_power(train.samples) ** -0.5, 0.0
    (x, y), (held_x, held_y) = (
        (torch.view_as_real(torch.tensor(f.samples)) * scale, torch.tensor(f.labels)) for f in (train, validation)
    )
    torch.set_flush_denormal(True)
    for _ in range(epochs):
        model.train()
        for rows in torch.randperm(len(x)).split(64):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimiser.step()
        best = max(best, float((batched(model.eval(), held_x, 64) == held_y).float().mean()))
    torch.set_flush_denormal(False)
    return best


def main() -> None:
    train, validation = frames("train", 14), frames("validation", 3)
    for name, epochs in EPOCHS.items():
        _compare(name, train, validation, epochs)


def _compare(name: str, train: Frames, validation: Frames, epochs: int) -> None:
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports for a second
    found = []
    ours_s, plain_s = fastest(
        lambda: found.append(ours(name, train, validation, epochs)["validation_accuracy"].max()),
        lambda: found.append(theirs(name, train, validation, epochs)),
        rounds=1,
    )
    report(
        f"{name}, {epochs} epochs", ours_s, "plain loop", plain_s, f"validation accuracy {found[0]:.3f}, {found[1]:.3f}"
    )
