"""HDF5 files, RadioML 2018 among them. Only the stretches that hold the rows asked for are read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from amc_tasks.recordings.arrays import Contents, FileArray, in_memory, rows_in
from amc_tasks.recordings.recording import BLOCK_BYTES, Rows, runs

FORMAT = "HDF5"

# The order of Y's columns. The classes.txt that comes with the data set has another, which is wrong.
RADIOML_2018_CLASSES = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK"),
    *("16APSK", "32APSK", "64APSK", "128APSK", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM"),
    *("AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC", "FM", "GMSK", "OQPSK"),
)

_RADIOML_SHAPES = ((1024, 2), (len(RADIOML_2018_CLASSES),))
_SEEK_BYTES = 1 << 18  # reading through a gap of this size costs about as much as another call
_LARGEST_SLAB_BYTES = 1 << 28


def contents(path: Path) -> Contents:
    """The datasets and the file's attributes. The numbered members of a group go by a name with `*` in it."""
    with opened(path) as file:
        names, attributes = list(_names(file, "")), dict(file.attrs)
        is_radioml = sorted(names) == ["X", "Y", "Z"] and (file["X"].shape[1:], file["Y"].shape[1:]) == _RADIOML_SHAPES
    if is_radioml and not any(np.size(own) == len(RADIOML_2018_CLASSES) for own in attributes.values()):
        attributes["classes"] = RADIOML_2018_CLASSES

    def load(name: str) -> FileArray:
        if name not in names:
            return in_memory(_plain(attributes[name]))
        with opened(path) as file:
            return _members(path, file, name) if "*" in name else stored(path, file[name])

    return Contents([*names, *(name for name in attributes if name not in names)], load)


def _names(group: h5py.Group, prefix: str) -> Iterator[str]:
    keys = list(group)
    is_numbered = bool(prefix) and "*" not in prefix and len(keys) > 1 and all(map(str.isdigit, keys))
    for key in keys[:1] if is_numbered else keys:
        name, node = prefix + ("*" if is_numbered else key), group[key]
        yield from _names(node, f"{name}/") if isinstance(node, h5py.Group) else [name]
        yield from (f"{name}/{attribute}" for attribute in (node.attrs if is_numbered else ()))


def _members(path: Path, file: h5py.File, name: str) -> FileArray:
    """A row for each member. As in TorchSig's files, a group `index` lists those that are frames."""
    group, _, rest = name.partition("*")
    is_indexed = "index" in file and group != "index/"
    numbered = sorted(file["index" if is_indexed else group], key=int)
    keys = [str(_plain(file["index"][key][()]).item()) for key in numbered] if is_indexed else numbered

    def member(file: h5py.File, key: str) -> NDArray[Any]:
        is_attribute = group + key + rest not in file
        return _plain(file[group + key].attrs[rest[1:]] if is_attribute else file[group + key + rest][()])

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        with opened(path) as file:
            for run in runs(rows // rows_in(BLOCK_BYTES, shape, first.dtype)):
                yield np.stack([member(file, keys[row]) for row in rows[run]])

    first = member(file, keys[0])
    shape = (len(keys), *first.shape)
    return FileArray(shape, first.dtype, take)


def _plain(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    return np.array(array.tolist()).astype(str) if array.dtype.kind in "OS" else array


def opened(path: Path) -> h5py.File:
    return h5py.File(path, "r", locking="best-effort")  # network file systems often have no locks


def stored(path: Path, dataset: h5py.Dataset, *, reverse_axes: bool = False) -> FileArray:
    if h5py.check_string_dtype(dataset.dtype):
        return in_memory(np.array(dataset.asstr()[()], str))
    if not dataset.shape:
        return in_memory(dataset[()])
    name, axes = dataset.name, slice(None, None, -1 if reverse_axes else 1)
    shape, dtype = dataset.shape[axes], dataset.dtype
    step = rows_in(BLOCK_BYTES if reverse_axes else _SEEK_BYTES, shape, dtype)
    if dataset.chunks:  # whole chunks to a slab, so that each is decompressed once
        chunk_rows = dataset.chunks[axes][0]
        step = min(max(1, step // chunk_rows) * chunk_rows, rows_in(_LARGEST_SLAB_BYTES, shape, dtype))

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        # Slices, because h5py's indexing by a list of rows slows down sharply as the list grows.
        with opened(path) as file:
            source = file[name]
            for run in runs(rows // step):
                wanted = rows[run]
                span = slice(wanted[0], wanted[-1] + 1)
                slab = source[..., span].T if reverse_axes else source[span]
                yield slab[wanted - wanted[0]]

    return FileArray(shape, dtype, take)
