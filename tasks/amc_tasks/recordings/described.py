"""Puts a recording together from the arrays of one file or many, their names, and files of labels."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings import roles, shapes
from amc_tasks.recordings.arrays import Contents, FileArray, in_turn
from amc_tasks.recordings.labels import Classes, Labels, class_names, decibels, read_labels
from amc_tasks.recordings.layout import NONE, Layout, side_file
from amc_tasks.recordings.patterns import SPLITS
from amc_tasks.recordings.recording import Recording, Rows, reading
from amc_tasks.recordings.side_files import SideFiles
from amc_tasks.recordings.tables import is_number

Opener = Callable[[Path], tuple[str, Contents]]  # a file's format, and its arrays

_MOST_BYTES_HELD = 2**28  # of files that were opened. Any others are opened again if they hold selected frames
_NO_SNR = np.full(1, np.nan)


@dataclass(frozen=True)
class _Part:
    """One file, or one split of one. Its labels are one for each of its stored frames, or one for all."""

    path: Path
    format: str
    stored: shapes.Stored
    modulation: NDArray[np.str_]
    snr_db: NDArray[np.float64]
    split: str
    unread: list[str]  # arrays that could be its SNR labels


def assembled(
    path: Path,
    files: Mapping[Path, Mapping[str, str]],
    layout: Layout,
    opener: Opener,
    sides: SideFiles,
    frame_length: int | None,
) -> Recording:
    """`files` holds what each one's name says."""
    parts, held_bytes = list[_Part](), 0
    reopen = lru_cache(maxsize=1)(opener)
    for file, named in files.items():
        format, contents = opener(file)
        held_bytes += file.stat().st_size if parts else 0
        with reading(file, format):
            for split in roles.splits_of(contents, layout.frames):
                name = roles.find(file, contents, "frames", layout.frames, split) or _only_samples(file, contents)
                part = _Source(file, contents, layout, {"split": split, **named}, split, sides).part(format, name)
                parts.append(part if held_bytes < _MOST_BYTES_HELD else _let_go(part, name, reopen))
    length = frame_length or _own_length(path, [part.stored for part in parts])
    cuts = [part.stored.cut(part.path, length) for part in parts]
    counts = [count for count, _ in cuts]
    if not any(counts):
        raise InputError(f"{path}: no capture has {length} samples; use a shorter frame length")

    def of_frames(values: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([own if len(own) == n else own.repeat(n) for own, n in zip(values, counts, strict=True)])

    firsts = np.cumsum([0, *counts])
    is_new_group = ~np.repeat([part.stored.is_capture for part in parts], counts)
    is_new_group[firsts[firsts < len(is_new_group)]] = True
    return Recording(
        path,
        parts[0].format if len(files) == 1 else f"{parts[0].format}, {len(files):,} files",
        of_frames([part.modulation for part in parts]),
        of_frames([part.snr_db for part in parts]),
        np.cumsum(is_new_group) - 1,
        length,
        in_turn(cuts),
        np.repeat([part.split for part in parts], counts) if any(part.split for part in parts) else None,
        tuple(parts[0].unread),
    )


@dataclass(frozen=True)
class _Source:
    path: Path
    contents: Contents
    layout: Layout
    named: Mapping[str, str]  # what the file's name says, and its split
    split: str  # as its arrays' names spell it
    sides: SideFiles

    def part(self, format: str, frames: str) -> _Part:
        array = self.contents.load(frames)
        labels, snr = self._array_for("labels", "modulation"), self._array_for("snr", "snr")
        has_rows = bool(labels) and array.shape[0] == 1 and len(array.shape) > 1 and not self.sides.several
        stored = shapes.stored(self.path, frames, array, has_rows)
        taken = {frames, labels, snr}
        modulation, snr_db = self._modulation(labels, stored.count, taken), self._snr_db(snr, stored.count)
        unread = (
            self._unread(taken, stored.count) if snr_db is _NO_SNR and not self.layout.snr and stored.count > 1 else []
        )
        return _Part(self.path, format, stored, modulation, snr_db, SPLITS.get(self.named["split"].lower(), ""), unread)

    def _array_for(self, role: str, in_name: str) -> str | None:
        """None if the role's values come from elsewhere, or there are none."""
        given = getattr(self.layout, role)
        if in_name in self.named and given:
            raise InputError(f"{self.path}: both its name and `{role}` give the {in_name}; keep one")
        if (
            in_name in self.named
            or side_file(given)
            or (role == "snr" and given and (given == NONE or is_number(given)))
        ):
            return None
        return roles.find(self.path, self.contents, role, given, self.split)

    def _modulation(self, name: str | None, count: int, taken: set[str | None]) -> NDArray[np.str_]:
        if "modulation" in self.named and not (self.layout.classes or is_number(self.named["modulation"])):
            return np.array([self.layout.spelt(self.named["modulation"])])
        if "modulation" in self.named:
            labels = Labels(np.array([self.named["modulation"]]))
        elif name:
            labels = read_labels(self.path, name, self.contents.load(name), count)
        elif self.layout.labels:
            labels = self.sides.labels(self.layout.labels, self.named, count)
        else:
            raise roles.missing(self.path, self.contents, "labels")
        classes = self._classes(labels, count, taken) if labels.are_numbers else None
        return class_names(self.path, labels, classes, self.layout, self.contents.from_one or not name)

    def _classes(self, labels: Labels, count: int, taken: set[str | None]) -> Classes:
        given = self.layout.classes
        if given is not None and not isinstance(given, str):
            return given
        if given and side_file(given):
            return self.sides.names(given, labels)
        if name := roles.find(self.path, self.contents, "classes", given):
            names: list[str] = self.contents.load(name).flat().astype(str).tolist()
            return names
        for name, array in roles.others(self.contents, taken):
            if (
                array.dtype.kind in "SU"
                and max(array.shape) > labels.values.astype(float).max()
                and max(array.shape) > 1
            ):
                role = "labels" if roles.is_vector(array, count) else "classes"
                raise InputError(
                    f"{self.path}: its classes are numbers, which {name} may name; if so, say `{role}: {name}` in an "
                    "entry of `datasets`, and otherwise list the names there as `classes`"
                )
        return None

    def _snr_db(self, name: str | None, count: int) -> NDArray[np.float64]:
        given = self.named.get("snr") or self.layout.snr
        if name:
            snr = self.contents.load(name)
            if not (roles.is_vector(snr, count) or roles.is_vector(snr, 1)):
                raise InputError(
                    f"{self.path}: {name} is {snr.dtype} of shape {snr.shape}; "
                    f"save one number for each of the {count} frames, or say `snr: none` in an entry of `datasets`"
                )
            return decibels(self.path, name, snr.flat())
        if not given or given == NONE:
            return _NO_SNR
        values = self.sides.labels(given, self.named, count).values if side_file(given) else np.array([given])
        return decibels(self.path, given, values)

    def _unread(self, taken: set[str | None], count: int) -> list[str]:
        arrays = roles.others(self.contents, taken)
        return [name for name, array in arrays if array.dtype.kind in "iuf" and roles.is_vector(array, count)]


def _only_samples(path: Path, contents: Contents) -> str:
    found = [
        name
        for name, array in roles.others(contents, set())
        if shapes.as_samples(array) and (array.dtype.kind == "c" or len(array.shape) > 2)
    ]
    if len(found) != 1:
        raise roles.missing(
            path, contents, "frames" if roles.find(path, contents, "labels", None) else "frames or labels"
        )
    return found[0]


def _let_go(part: _Part, name: str, reopen: Opener) -> _Part:
    path, array = part.path, part.stored.array

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        return reopen(path)[1].load(name).take(rows)

    return replace(part, stored=replace(part.stored, array=FileArray(array.shape, array.dtype, take)))


def _own_length(path: Path, stored: list[shapes.Stored]) -> int:
    lengths = np.array([own.length for own in stored])
    if all(own.is_capture for own in stored):
        return shapes.own_length(lengths)
    if lengths.min() < lengths.max():
        raise InputError(f"{path}: its frames have {lengths.min()} to {lengths.max()} samples; set frame_length")
    return int(lengths[0])
