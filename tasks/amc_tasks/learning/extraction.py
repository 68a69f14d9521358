"""Turns trained models and keys into files that need nothing of ours to load."""

import io
import json
import pkgutil
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from amc_sweep import Arrays, InputError
from amc_sweep.core.errors import describe
from amc_sweep.core.stored_code import importing_from
from amc_sweep.planning.artifacts import Kept
from amc_tasks.learning.own.files import DESCRIPTION
from amc_tasks.models.network import Network, with_weights

FORMAT_VERSION = 1
_KINDS = {"train": "model", "craft": "key"}
_OUR_MODELS = "amc_tasks.models."
_SAME_LOGITS = 1e-4  # of the largest: room for another processor's rounding


class _OnReals(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        logits: Tensor = self.network(torch.complex(frames[..., 0], frames[..., 1]))
        return logits


def stem_of(kept: Kept) -> str:
    return f"{_KINDS.get(kept.stage, kept.stage)}-{kept.cache_key[:8]}"


def plain_files(kept: Kept) -> dict[str, bytes]:
    """By their endings: its arrays and, if it was stored with one, its description."""
    np.savez(arrays := io.BytesIO(), allow_pickle=False, **kept.arrays)
    described = {".json": _description(kept).encode()} if kept.about else {}
    return {".npz": arrays.getvalue(), **described}


def has_network(kept: Kept) -> bool:
    """One that takes plain frames, as that of an Eve with her own architecture need not."""
    probes = kept.arrays.get("probe_frames")
    return bool(kept.about and probes is not None and probes.shape[1] == kept.arrays["frame_length"])


def program(kept: Kept, trust: bool) -> bytes:
    """A model as a `torch.export` program, which gives the logits that it gave when it was trained.

    Today's code builds it if that gives those logits. Otherwise its stored source does, if that is trusted.
    """
    assert kept.about
    with suppress(Exception):
        return _exported(kept, _rebuilt(kept.about["recipe"]["network"], kept.arrays, trust))
    if not trust:
        raise InputError("it needs the source that was stored with it; add --trust to run that")
    try:
        with importing_from(kept.about["sources"]):
            return _exported(kept, _rebuilt(kept.about["recipe"]["network"], kept.arrays, trust))
    except Exception as error:
        raise InputError(describe(error)) from error


def _description(kept: Kept, parts: Sequence[str] = ("coordinates", "recipe", "sources")) -> str:
    assert kept.about
    classes = {"classes": kept.arrays["classes"].tolist()} if "classes" in kept.arrays else {}
    about = {name: kept.about[name] for name in parts}
    return json.dumps({"format_version": FORMAT_VERSION, **classes, **about}, indent=2)


def _rebuilt(recipe: Mapping[str, Any], arrays: Arrays, trust: bool) -> Network:
    network = with_weights(_value_of(recipe, trust), arrays)
    for tensor in network.parameters():  # in the plain layout, which is the one that can be exported
        tensor.data = tensor.data.clone(memory_format=torch.contiguous_format)
    logits, expected = network(torch.tensor(arrays["probe_frames"])).numpy(), arrays["probe_logits"]
    if not np.allclose(logits, expected, rtol=0, atol=_SAME_LOGITS * np.abs(expected).max()):
        raise InputError("the network that its source builds here gives other logits than it did")
    return network


def _value_of(described: Any, trust: bool) -> Any:
    """The argument that a part of a recipe describes."""
    match described:
        case {"function": str(reference), **arguments}:
            is_ours = reference.startswith(_OUR_MODELS) and reference.endswith((":build", ":Network"))
            if not (trust or is_ours):
                raise InputError(f"{reference} is not one of our models")
            return partial(
                pkgutil.resolve_name(reference), **{str(n): _value_of(own, trust) for n, own in arguments.items()}
            )
        case {"file": str(location)}:
            return Path(location)
        case list():
            return tuple(_value_of(item, trust) for item in described)
    return described


def _exported(kept: Kept, network: Network) -> bytes:
    example, any_batch = torch.ones(2, int(kept.arrays["frame_length"]), 2), ({0: torch.export.Dim.DYNAMIC},)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The tensor attributes .*_flat_weights")  # PyTorch's own LSTM
        exported = torch.export.export(_OnReals(network).eval(), (example,), dynamic_shapes=any_batch)
    torch.export.save(exported, file := io.BytesIO(), extra_files={DESCRIPTION: _description(kept, ("recipe",))})
    return file.getvalue()
