"""What `torch.save` writes: a dict of tensors, a pair of frames and labels, or a list of such batches."""

import pickle
from pathlib import Path

import torch

from amc_sweep import InputError
from amc_tasks.recordings.arrays import Contents, in_memory, joined

FORMAT = "PyTorch tensors"


def contents(path: Path) -> Contents:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise InputError(
            f"{path}: refused without running it, because it holds more than tensors; save only those"
        ) from None
    match saved:
        case torch.Tensor():
            parts = {"X": [saved]}
        case dict():
            parts = {str(name): [own] for name, own in saved.items() if isinstance(own, torch.Tensor)}
        case [torch.Tensor(), *_]:
            parts = {name: [own] for name, own in zip(("X", "y", "third"), saved, strict=False)}
        case [[torch.Tensor(), torch.Tensor(), *_], *_]:
            parts = dict(zip(("X", "y", "third"), map(list, zip(*saved, strict=True)), strict=False))
        case _:
            raise InputError(f"{path}: it holds no dict of tensors, and no batches of frames and labels")
    arrays = {
        name: joined(path, [in_memory(own.detach().numpy()) for own in batches]) for name, batches in parts.items()
    }
    return Contents(list(arrays), arrays.__getitem__)
