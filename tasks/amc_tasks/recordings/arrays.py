"""The layout that npz, HDF5 and MATLAB files share: arrays named X, y, snr and classes."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.names import canonical
from amc_tasks.recordings.recording import BLOCK_BYTES, Recording, Rows, Take, runs

_SPELLINGS = {"X": ["x"], "y": ["y"], "snr": ["snr", "snrs", "snr_db", "z"], "classes": ["classes"]}


@dataclass(frozen=True)
class FileArray:
    """An array that may still be on disk, read along its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    take: Take

    def blocks(self) -> Iterator[NDArray[Any]]:
        return self.take(np.arange(self.shape[0]))

    def flat(self) -> NDArray[Any]:
        if 0 in self.shape:
            return np.empty(0, self.dtype)
        return np.concatenate(list(self.blocks())).ravel()


def rows_in(size_bytes: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """How many rows of an array fit in `size_bytes`; at least one."""
    return max(1, size_bytes // max(1, math.prod(shape[1:]) * dtype.itemsize))


def in_memory(array: NDArray[Any]) -> FileArray:
    array = np.atleast_1d(array)
    step = rows_in(BLOCK_BYTES, array.shape, array.dtype)
    return FileArray(array.shape, array.dtype, lambda rows: (array[rows[run]] for run in runs(rows // step)))


def find_arrays(path: Path, names: Collection[str], load: Callable[[str], FileArray]) -> dict[str, FileArray]:
    """Those of X, y, snr and classes that are among `names`, in any case. The first two must be."""
    arrays = {}
    for role, spellings in _SPELLINGS.items():
        found = [name for name in names if name.lower() in spellings]
        if len(found) > 1:
            raise InputError(f"{path}: {' and '.join(found)} could each be {role}; keep one of them")
        if found:
            arrays[role] = load(found[0])
    if missing := [what for role, what in (("X", "frames"), ("y", "labels")) if role not in arrays]:
        raise InputError(
            f"{path}: no {' or '.join(missing)} found among its arrays ({', '.join(names) or 'none'}); "
            "save the frames as X and the class of each as y"
        )
    return arrays


def not_plain_matlab(path: Path, variable: str) -> InputError:
    return InputError(
        f"{path}: {variable} is not a numeric array, a char array or a cell array of names; "
        "convert string and categorical arrays with cellstr(), and save only X, y, snr and classes"
    )


def from_arrays(
    path: Path, format: str, arrays: dict[str, FileArray], frame_length: int | None, *, from_one: bool = False
) -> Recording:
    """Check the arrays against each other and read the labels. `from_one`: y may count classes from 1."""
    frames = arrays["X"]
    stored_length = _stored_length(path, frames)
    length = frame_length or stored_length
    if length > stored_length:
        raise InputError(
            f"{path}: its frames have {stored_length} samples, not {length}; "
            f"use a frame length of at most {stored_length}"
        )

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        return (_as_complex(block, length) for block in frames.take(rows))

    count = frames.shape[0]
    modulation = _modulation(path, arrays, from_one)
    snr_db = _snr_db(path, arrays.get("snr", in_memory(np.array(np.nan))), count)
    return Recording(path, format, modulation, snr_db, np.arange(count), length, take)


def _stored_length(path: Path, frames: FileArray) -> int:
    match frames.dtype.kind, frames.shape:
        case _, shape if 0 in shape:
            fault = "is empty"
        case "f" | "i", (_, 2, 2):
            fault = "is ambiguous, since either axis could hold I and Q"
        case ("c", (_, length)) | ("f" | "i", (_, 2, length) | (_, length, 2)):
            return length
        case _:
            fault = "is not IQ frames"
    raise InputError(
        f"{path}: X, {frames.dtype} of shape {frames.shape}, {fault}; "
        "save it as complex (N, L), or as signed real (N, 2, L) or (N, L, 2)"
    )


def _as_complex(block: NDArray[Any], length: int) -> NDArray[Any]:
    if block.ndim == 2:
        return block[:, :length]
    pairs = block.swapaxes(1, 2) if block.shape[1] == 2 else block
    return np.ascontiguousarray(pairs[:, :length], np.float32).view(np.complex64)[..., 0]


def _is_vector(array: FileArray, count: int) -> bool:
    return array.shape in ((count,), (count, 1), (1, count))


def _modulation(path: Path, arrays: dict[str, FileArray], from_one: bool) -> NDArray[np.str_]:
    labels, count = arrays["y"], arrays["X"].shape[0]
    classes = arrays["classes"].flat() if "classes" in arrays else None
    if _is_vector(labels, count):
        values = labels.flat()
    elif len(labels.shape) == 2 and labels.shape[0] == count and labels.dtype.kind in "biuf":
        if classes is not None and len(classes) != labels.shape[1]:
            raise InputError(f"{path}: y has {labels.shape[1]} columns for {len(classes)} classes; name every column")
        values, from_one = _hot_columns(path, labels), False
    else:
        raise InputError(
            f"{path}: y has shape {labels.shape}, but X of shape {arrays['X'].shape} holds {count} frames; "
            "put the frames along the first axis of X, with one label each"
        )
    distinct = np.unique(values)
    names = distinct if distinct.dtype.kind in "SU" else _numbered(path, distinct, classes, from_one)
    spelt = [canonical(name) for name in names.astype(str)]
    if "" in spelt:
        raise InputError(f"{path}: some frames have an empty label; name their class or remove them")
    return np.array(spelt)[np.searchsorted(distinct, values)]


def _hot_columns(path: Path, labels: FileArray) -> Rows:
    columns, valid = [], []
    for block in labels.blocks():
        columns.append(block.argmax(axis=1))
        valid.append((np.count_nonzero(block, axis=1) == 1) & (block.max(axis=1) == 1))
    if len(invalid := np.flatnonzero(~np.concatenate(valid))):
        raise InputError(f"{path}: row {invalid[0]} of y is not one-hot; give each frame exactly one class")
    return np.concatenate(columns)


def _numbered(path: Path, numbers: NDArray[Any], classes: NDArray[Any] | None, from_one: bool) -> NDArray[Any]:
    """The names of the ascending class `numbers`, which name themselves if there are no `classes`."""
    if numbers.dtype.kind not in "biuf" or not all(float(number).is_integer() for number in numbers):
        raise InputError(f"{path}: y holds neither names nor whole numbers; save the class of each frame")
    numbers = numbers.astype(np.int64)
    if classes is None:
        return numbers
    fitting = [
        numbers - first
        for first in ((0, 1) if from_one else (0,))
        if first <= numbers[0] and numbers[-1] - first < len(classes)
    ]
    if len(fitting) != 1:
        fault = "could count from 0 or from 1 in" if fitting else "does not index"
        raise InputError(
            f"{path}: y runs from {numbers[0]} to {numbers[-1]}, which {fault} its {len(classes)} classes; "
            "save y as names"
        )
    names: NDArray[Any] = classes[fitting[0]]
    return names


def _snr_db(path: Path, snr: FileArray, count: int) -> NDArray[np.float64]:
    if snr.dtype.kind not in "iuf" or not (_is_vector(snr, count) or _is_vector(snr, 1)):
        raise InputError(
            f"{path}: snr is {snr.dtype} of shape {snr.shape}; save one number for each of the {count} frames"
        )
    return np.full(count, snr.flat(), np.float64)
