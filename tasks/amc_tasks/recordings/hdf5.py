"""HDF5 files, RadioML 2018 among them. Only the stretches that hold the rows asked for are read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from amc_tasks.recordings.arrays import FileArray, find_arrays, from_arrays, in_memory, rows_in
from amc_tasks.recordings.recording import BLOCK_BYTES, Recording, Rows, runs

FORMAT = "HDF5"

# The order of Y's columns. The classes.txt that comes with the data set has another, which is wrong.
RADIOML_2018_CLASSES = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK"),
    *("16APSK", "32APSK", "64APSK", "128APSK", "16QAM", "32QAM", "64QAM", "128QAM", "256QAM"),
    *("AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC", "FM", "GMSK", "OQPSK"),
)

_SEEK_BYTES = 1 << 18  # reading through a gap of this size costs about as much as another call
_LARGEST_SLAB_BYTES = 1 << 28


def load(path: Path, frame_length: int | None) -> Recording:
    with opened(path) as file:
        names = [name for name in file if isinstance(file[name], h5py.Dataset)]
        arrays = find_arrays(path, names, lambda name: stored(path, file[name]))
    radioml_shape = (arrays["X"].shape[0], len(RADIOML_2018_CLASSES))
    if {"X", "Y", "Z"} <= set(names) and arrays["y"].shape == radioml_shape and "classes" not in arrays:
        arrays["classes"] = in_memory(np.array(RADIOML_2018_CLASSES))
        return from_arrays(path, "RadioML 2018 HDF5", arrays, frame_length)
    return from_arrays(path, FORMAT, arrays, frame_length)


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
