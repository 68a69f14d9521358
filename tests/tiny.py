"""Grids and frames that are real but take seconds."""

import pkgutil
from functools import cache, partial
from importlib import import_module

import numpy as np
import torch

import amc_sweep
from amc_tasks.channels import flat
from amc_tasks.channels.radioml import radioml
from amc_tasks.core.frames import assemble
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.eavesdropper.keys.catalogue import MIX_BAND
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.schemes import mixing as mixing_scheme
from amc_tasks.learning.classifier import Decider
from amc_tasks.learning.training import fit
from amc_tasks.models.network import Network
from amc_tasks.signals import generator
from amc_tasks.signals.catalogue import MODULATIONS
from amc_tasks.transfer import reception

CLASSES = ("BPSK", "QPSK", "GFSK")
_SMALL = {"modulations": CLASSES, "model": "fcnn", "train_frames": 512, "test_frames": 60, "epochs": 6}
EAVESDROPPER = {
    "study": "eavesdropper",
    "axes": {"attack": ["none", "fgsm", "rtgaf"], "tx_power_db": [0, 10], "alpha_hat_ratio": [0.5, 1]},
    "fixed": _SMALL | {"model": "cnn", "epochs": 4, "key_steps": 10, "craft_frames": 100, "eve": "naive"},
}
TRANSFER = {
    "study": "transfer",
    "axes": {"features": ["iq", "dft"], "attack": ["fgsm", "bim"], "budget": [0, 0.02]},
    "fixed": _SMALL,
}


def function_of(option, **changes):
    """A catalogue entry's function, with its defaults."""
    return partial(pkgutil.resolve_name(option.code), **{own.name: own.default for own in option.parameters} | changes)


def frames(count, classes=CLASSES, margin=0, split="test", length=128, source=generator.clean):
    shape = {"first_block": 0, "blocks": -(-count // 128), "length": length, "margin": margin, "seed": 0}
    parts = [generator.draw(source, function_of(MODULATIONS[name]), name, split, **shape) for name in classes]
    return assemble(parts, tuple(classes), count, length, margin)


def recording(count=600, labels=(18,), split="recorded"):
    drawn = frames(count, split=split, source=partial(reception.received, channel=radioml, reach=8, snr_db=(30, 30)))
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
    channel = None if k_factor is None else partial(flat.rician, rician_k=k_factor)
    return Link(frames, channel, 0, listener, scheme, carrier_offset)


def mixing(frames, secret=1):
    key = {"secret": np.array([secret]), "band": np.array([MIX_BAND.default])}
    return mixing_scheme.Scheme(mixing_scheme.finish(key, frames))


class LinearModel(Decider):
    """Class 1 leads by Re⟨w, x⟩ + bias."""

    device, batch_size, precisions = torch.device("cpu"), 32, ("fp32",)

    def __init__(self, seed=0, bias=0.0, gain=1):
        self.weights, self.bias = gain * complex_normal(rng(seed, "weights"), 128), bias

    def __call__(self, frames):
        lead = (frames * torch.tensor(self.weights).conj()).real.sum(1) + self.bias
        return torch.stack([0 * lead, lead], 1)

    def logits(self, frames, precision):
        return self(frames)


def runner(base, tmp_path_factory):
    """Runs variations of a tiny grid, on a cache that all tests share."""
    folder = tmp_path_factory.getbasetemp() / "tiny"

    def run(fixed=(), **axes):
        fixed = {name: value for name, value in (base["fixed"] | dict(fixed)).items() if name not in axes}
        grid, out = base | {"axes": axes, "fixed": fixed}, tmp_path_factory.mktemp("result") / "out.zarr"
        return amc_sweep.submit(grid, cache=folder, out=out, in_process=True, quiet=True)

    return run
