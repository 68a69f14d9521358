"""Turns a set's labels, which are names, numbers or one-hot rows, into the names of classes and SNRs in dB."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.arrays import FileArray
from amc_tasks.recordings.layout import Layout
from amc_tasks.recordings.recording import Rows
from amc_tasks.recordings.roles import is_vector
from amc_tasks.recordings.tables import is_number

Classes = Sequence[str] | Mapping[str, str] | None


class Labels(NamedTuple):
    """One for each frame, or one for all."""

    values: NDArray[Any]
    columns: int | None = None  # if they came one-hot

    @property
    def are_numbers(self) -> bool:
        return self.values.dtype.kind not in "SU" or all(map(is_number, np.unique(self.values).astype(str)))


def read_labels(path: Path, name: str, labels: FileArray, count: int) -> Labels:
    if is_vector(labels, count):
        return Labels(labels.flat())
    if len(labels.shape) == 2 and labels.shape[0] == count and labels.dtype.kind in "biuf":
        return Labels(_hot_columns(path, name, labels), labels.shape[1])
    raise InputError(
        f"{path}: {name} has shape {labels.shape}, but there are {count} frames; "
        "put the frames along the first axis of their array, with one label each"
    )


def class_names(path: Path, labels: Labels, classes: Classes, layout: Layout, from_one: bool) -> NDArray[np.str_]:
    """Numbers name themselves if there are no `classes`."""
    if labels.columns and isinstance(classes, Sequence) and len(classes) != labels.columns:
        raise InputError(f"{path}: y has {labels.columns} columns for {len(classes)} classes; name every column")
    distinct, positions = np.unique(labels.values, return_inverse=True)
    if labels.are_numbers:
        names = _numbered(path, distinct, classes, from_one and not labels.columns)
    elif layout.classes:
        raise InputError(f"{path}: its labels are names, such as {distinct[0]}, so use `rename` and not `classes`")
    else:
        names = distinct.astype(str).tolist()
    if "" in (spelt := [layout.spelt(name) for name in names]):
        raise InputError(f"{path}: some frames have an empty label; name their class or remove them")
    return np.array(spelt)[positions]


def decibels(path: Path, name: str, values: NDArray[Any]) -> NDArray[np.float64]:
    """From numbers, or from text such as 18 or "18 dB". A blank is no label."""
    if values.dtype.kind in "iuf":
        return values.astype(np.float64)
    texts = [text.lower().replace("−", "-").removesuffix("db").strip() for text in values.astype(str).tolist()]
    for text in texts:
        if text not in ("", "nan", "inf") and not is_number(text):
            raise InputError(f"{path}: {name} holds {text!r}, which is no SNR; give numbers of dB, or say `snr: none`")
    return np.array([float(text or "nan") for text in texts])


def _hot_columns(path: Path, name: str, labels: FileArray) -> Rows:
    columns, valid = [], []
    for block in labels.blocks():
        columns.append(block.argmax(axis=1))
        valid.append((np.count_nonzero(block, axis=1) == 1) & (block.max(axis=1) == 1))
    if len(invalid := np.flatnonzero(~np.concatenate(valid))):
        raise InputError(f"{path}: row {invalid[0]} of {name} is not one-hot; give each frame exactly one class")
    return np.concatenate(columns)


def _numbered(path: Path, distinct: NDArray[Any], classes: Classes, from_one: bool) -> list[str]:
    if distinct.dtype.kind not in "biufSU" or not all(float(number).is_integer() for number in distinct):
        raise InputError(f"{path}: y holds neither names nor whole numbers; save the class of each frame")
    numbers = [int(float(number)) for number in distinct]
    if classes is None:
        return list(map(str, numbers))
    if isinstance(classes, Mapping):
        if not all(map(is_number, classes)):
            raise InputError(f"{path}: write `classes` as {{NUMBER: NAME, …}}, or as a list")
        named = {int(float(number)): name for number, name in classes.items()}
        return [named.get(number, str(number)) for number in numbers]
    low, high = min(numbers), max(numbers)
    origins = [first for first in ((0, 1) if from_one else (0,)) if first <= low and high - first < len(classes)]
    if len(origins) != 1:
        fault = "could count from 0 or from 1 in" if origins else "does not index"
        raise InputError(
            f"{path}: y runs from {low} to {high}, which {fault} its {len(classes)} classes; "
            "save y as names, or say `classes: {NUMBER: NAME, …}` in an entry of `datasets`"
        )
    return [classes[number - origins[0]] for number in numbers]
