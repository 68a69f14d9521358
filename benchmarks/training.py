"""Our whole training stage against a plain loop with the same recipe, validation included: on one core, and on all."""

from functools import partial
from importlib import import_module

import torch

from amc_sweep.workers.placement import local_cores
from amc_tasks.channels.radioml import radioml
from amc_tasks.core.frames import Frames, assemble
from amc_tasks.core.units import mean_power
from amc_tasks.learning.training import fit
from amc_tasks.models.catalogue import MODELS
from amc_tasks.models.network import Network
from amc_tasks.signals import generator
from amc_tasks.transfer import reception
from amc_tasks.wiring.classifiers import pieces_of
from benchmarks import plain
from benchmarks.common import batched, fastest, modulation, on_cores, report

CLASSES = ("CPFSK", "GFSK", "PAM4", "QPSK")
EPOCHS = {"cnn": 2, "fcnn": 20, "rnn": 2, "crnn": 2}


def frames(split: str, blocks: int) -> Frames:
    source = partial(reception.received, channel=radioml, reach=8, snr_db=(18, 18))
    return assemble(
        [generator.draw(source, modulation(c), c, split, 0, blocks, 128, 0, 0) for c in CLASSES], CLASSES, None, 128, 0
    )


def network(name: str, features: str = "iq") -> partial[Network]:
    architecture = partial(import_module(f"amc_tasks.models.{name}").build, dropout=MODELS[name].parameters[0].default)
    return partial(Network, architecture=architecture, features=features, scaling="constant")


def ours(name: str, train: Frames, validation: Frames, epochs: int, features: str = "iq") -> dict:
    recipe = {
        "learning_rate": 0.001,
        "schedule": "constant",
        "optimiser": "adam",
        "batch_size": 64,
        "precision": "auto",
    }
    if name == "compact":
        recipe |= {"learning_rate": 0.03, "schedule": "cosine", "optimiser": "muon", "batch_size": 256}
    recipe["pieces"] = pieces_of(name, recipe["batch_size"], 128)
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
    weights, plain_accuracies, all_cores = {}, [], local_cores()

    def train_ours(cores: int) -> None:
        with on_cores(cores):
            weights[cores] = ours(name, train, validation, epochs)

    def train_theirs(cores: int) -> None:
        torch.set_num_threads(cores)
        plain_accuracies.append(theirs(name, train, validation, epochs))

    works = [partial(work, cores) for cores in (1, all_cores) for work in (train_ours, train_theirs)]
    one_s, plain_one_s, all_s, plain_all_s = fastest(*works, rounds=1)
    accuracies = f"validation accuracy {weights[1]['validation_accuracy'].max():.3f}, {plain_accuracies[0]:.3f}"
    report(f"{name}, 1 core", one_s, "plain loop", plain_one_s, accuracies)
    report(f"{name}, {all_cores} cores", all_s, "plain loop at its best thread count", min(plain_one_s, plain_all_s))
    same = all((array == weights[all_cores][key]).all() for key, array in weights[1].items() if key != "epoch_seconds")
    report(f"{name}, {all_cores} cores", all_s, "ours on 1", one_s, "identical" if same else "DIFFERENT")
