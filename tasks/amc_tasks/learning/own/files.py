"""Reads a trained model's file. A state_dict is read without running anything from it."""

import io
import json
import pickle
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from amc_sweep import Arrays, InputError
from amc_tasks.models.network import to_arrays

STATE, EXPORTED, SCRIPTED = "state_dict", "torch.export", "TorchScript"
DESCRIPTION = "amc-sweep.json"  # inside a file from `sweep extract`


def read(path: Path, key: str | None) -> Arrays:
    """Its `form`, and its weights or its `program`. A file from `sweep extract` also gives its `classes`."""
    with path.open("rb") as file:
        head = file.read(32)
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path.name} is a Git LFS pointer, with no weights in it; fetch it with `git lfs pull`")
    try:
        names = zipfile.ZipFile(path).namelist() if head.startswith(b"PK") else []
        if any(name.endswith(("archive_format", "serialized_exported_program.json")) for name in names):
            return {"form": np.array(EXPORTED), "program": np.fromfile(path, np.uint8), **_classes(path, names)}
        if any(name.endswith("/constants.pkl") for name in names):
            return {"form": np.array(SCRIPTED), "program": np.fromfile(path, np.uint8)}
        saved = safetensors.torch.load(path.read_bytes()) if head[8:9] == b"{" else _inertly(path, bool(names))
    except InputError:
        raise
    except Exception as error:
        cause = (
            "it holds more than tensors" if isinstance(error, pickle.UnpicklingError) and names else str(error)[:200]
        )
        raise InputError(
            f"{path.name} cannot be read as a state_dict, safetensors, torch.export or TorchScript: {cause}; "
            "save `model.state_dict()` with torch.save"
        ) from None
    state = {name: own.float() if own.is_floating_point() else own for name, own in _state_in(path, saved, key).items()}
    return {"form": np.array(STATE), **to_arrays(state, "weights/")}


def program_of(saved: Arrays) -> io.BytesIO:
    return io.BytesIO(saved["program"].tobytes())


def _classes(path: Path, names: list[str]) -> Arrays:
    inside = [zipfile.ZipFile(path).read(name) for name in names if name.endswith(DESCRIPTION)]
    beside = [own.read_bytes() for own in [path.with_suffix(".json")] if path.suffix == ".pt2" and own.is_file()]
    for text in [*inside, *beside]:
        if isinstance(about := json.loads(text), dict) and {"format_version", "recipe", "classes"} <= about.keys():
            return {"classes": np.array(about["classes"])}
    return {}


class _Inert:
    """Stands in for whatever else a checkpoint holds, such as its script's arguments."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def _inertly(path: Path, is_zip: bool) -> Any:
    others = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zip else []
    with torch.serialization.safe_globals([(type("_Inert", (_Inert,), {}), name) for name in others]):
        return torch.load(path, map_location="cpu", weights_only=True)


def _state_in(path: Path, saved: Any, key: str | None) -> Mapping[str, Tensor]:
    found = dict(_states(saved, ""))
    if key in found or (not key and len(found) == 1):
        return found[key] if key else next(iter(found.values()))
    if not found:
        whole = "a whole pickled model, which would run code" if isinstance(saved, _Inert) else "no state_dict"
        raise InputError(f"{path.name} holds {whole}; save `model.state_dict()`, or use torch.export")
    raise InputError(f"{path.name} holds the state_dicts {', '.join(found)}; say which, as `key: {next(iter(found))}`")


def _states(saved: Any, key: str) -> Iterator[tuple[str, Mapping[str, Tensor]]]:
    """Each dict of named tensors that has a matrix among them. An optimiser's are numbered, and so are passed over."""
    if not isinstance(saved, Mapping) or not all(isinstance(name, str) for name in saved):
        return
    if all(isinstance(own, Tensor) for own in saved.values()) and any(own.ndim > 1 for own in saved.values()):
        yield key, saved
    for name, own in saved.items():
        yield from _states(own, f"{key}.{name}".lstrip("."))
