"""Grids and frames that are real but take seconds."""

from functools import cache, partial
from importlib import import_module

import numpy as np

import amc_sweep
from amc_tasks.eavesdropper.link import Link
from amc_tasks.frames import assemble
from amc_tasks.learning.training import fit
from amc_tasks.models.network import Network
from amc_tasks.signals import generator, radioml

CLASSES = ("BPSK", "QPSK", "GFSK")
_SMALL = {"modulations": CLASSES, "model": "fcnn", "train_frames": 512, "test_frames": 60, "epochs": 6}
EAVESDROPPER = {
    "study": "eavesdropper",
    "axes": {"attack": ["none", "fgsm", "rtgaf"], "tx_power_db": [0, 10], "alpha_hat_ratio": [0.5, 1]},
    "fixed": _SMALL | {"model": "cnn", "epochs": 4, "key_steps": 10, "craft_frames": 100},
}
TRANSFER = {
    "study": "transfer",
    "axes": {"features": ["iq", "dft"], "attack": ["fgsm", "bim"], "budget": [0, 0.02]},
    "fixed": _SMALL,
}


def frames(count, classes=CLASSES, margin=0, split="test", length=128, source=generator.clean):
    parts = [generator.draw(source, name, split, 0, -(-count // 128), length, margin, seed=0) for name in classes]
    return assemble(parts, tuple(classes), count, length, margin)


def recording(count=600, labels=(18,), split="recorded"):
    drawn = frames(count, split=split, source=partial(radioml.received, snr_db=(30, 30)))
    return {"X": drawn.bursts, "y": np.array(CLASSES)[drawn.labels], "snr": np.resize(labels, len(drawn))}


def write_recording(path, **options):
    np.savez(path, **recording(**options))
    return str(path)


def network(name, features="iq", scaling="frame", dropout=0.0):
    architecture = partial(import_module(f"amc_tasks.models.{name}").build, dropout=dropout)
    return partial(Network, architecture=architecture, features=features, scaling=scaling)


def train(name, epochs=2, count=256, validation=None, dropout=0.2, **changes):
    recipe = {"present": None, "harden": None, "learning_rate": 0.002, "schedule": "cosine", "batch_size": 32}
    recipe |= {"optimiser": "adam", "pieces": 2, "precision": "auto", "seed": 0, "replica": 0}
    if name == "compact":
        recipe |= {"optimiser": "muon", "learning_rate": 0.03}
    validation = validation or frames(100, split="validation")
    return fit(
        network(name, dropout=dropout), frames(count, split="train"), validation, epochs=epochs, **recipe | changes
    )


@cache
def weights(name):
    return train(name, epochs=3)


def link(scheme, frames, listener="bob", k_factor=None, carrier_offset=0):
    return Link(frames, scheme, listener, k_factor, carrier_offset, seed=0)


def runner(base, tmp_path_factory):
    """Runs variations of a tiny grid, on a cache that all tests share."""
    folder = tmp_path_factory.getbasetemp() / "tiny"

    def run(fixed=(), **axes):
        fixed = {name: value for name, value in (base["fixed"] | dict(fixed)).items() if name not in axes}
        grid, out = base | {"axes": axes, "fixed": fixed}, tmp_path_factory.mktemp("result") / "out.zarr"
        return amc_sweep.submit(grid, cache=folder, out=out, in_process=True, quiet=True)

    return run
