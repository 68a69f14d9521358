"""Writes trained models and keys as files that need nothing of ours to load."""

import json
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from amc_sweep import Arrays
from amc_sweep.planning.artifacts import CachedArtifact
from amc_tasks.models.network import Network, from_arrays

FORMAT_VERSION = 1
KINDS = {"train": "model", "craft": "key"}


class _OnReals(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.network(torch.complex(frames[..., 0], frames[..., 1]))
        return logits


def save_arrays(stage: str, cache_key: str, arrays: Arrays, folder: Path) -> Path:
    """As .npz. Returns the path without that ending."""
    stem = folder / f"{KINDS[stage]}-{cache_key[:8]}"
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(stem, allow_pickle=False, **arrays)
    return stem


def extract(cached: CachedArtifact, folder: Path) -> Path:
    """The arrays as .npz, their description as .json and, for a model, a `torch.export` program as .pt2."""
    kind, arrays = KINDS[cached.artifact.stage.name], cached.arrays
    stem = save_arrays(cached.artifact.stage.name, cached.artifact.cache_key, arrays, folder)
    about = {"format_version": FORMAT_VERSION, "coordinates": cached.coordinates, "recipe": cached.recipe}
    about["classes"] = arrays["classes"].tolist()
    stem.with_suffix(".json").write_text(json.dumps(about, indent=2))
    if kind == "model":
        length = int(arrays["frame_length"])
        network = cached.function("network")(length, len(arrays["classes"]))
        network.load_state_dict(from_arrays(arrays, "weights/"), assign=True)  # in their plain layout
        model, any_batch = _OnReals(network).eval().requires_grad_(False), ({0: torch.export.Dim.DYNAMIC},)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The tensor attributes .*_flat_weights")  # PyTorch's own LSTM
            program = torch.export.export(model, (torch.ones(2, length, 2),), dynamic_shapes=any_batch)
        torch.export.save(program, stem.with_suffix(".pt2"))
    return stem
