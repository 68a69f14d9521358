"""Grids and frames that are real but take seconds."""

from functools import partial
from importlib import import_module

import numpy as np

from amc_tasks.frames import assemble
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
