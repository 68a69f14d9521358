"""MATLAB 7.3 files: HDF5 with the axes reversed, text as UTF-16 and complex numbers as pairs."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from amc_tasks.recordings import hdf5
from amc_tasks.recordings.arrays import Contents, FileArray, in_memory, not_plain_matlab

FORMAT = "MATLAB v7.3"


def contents(path: Path) -> Contents:
    def load(name: str) -> FileArray:
        with hdf5.opened(path) as file:
            return _variable(path, name, file[name])

    with hdf5.opened(path) as file:
        return Contents([name for name in file if not name.startswith("#")], load, from_one=True)


def _variable(path: Path, name: str, node: h5py.Dataset | h5py.Group) -> FileArray:
    # An object, such as a categorical array, is stored as a few integers that would pass for labels.
    if isinstance(node, h5py.Group) or "MATLAB_object_decode" in node.attrs:
        raise not_plain_matlab(path, name)
    if "MATLAB_empty" in node.attrs:
        return in_memory(np.empty(0))
    if _is_text(node):
        return in_memory(np.array(_lines(node)))
    if h5py.check_ref_dtype(node.dtype):
        cells = node[()].T
        texts = [_cell_text(path, name, node.file[reference]) for reference in cells.flat]
        return in_memory(np.reshape(texts, cells.shape))
    numbers = hdf5.stored(path, node, reverse_axes=True)
    if numbers.dtype.names == ("real", "imag"):
        return FileArray(numbers.shape, np.dtype(complex), lambda rows: map(_joined, numbers.take(rows)))
    return numbers


def _is_text(node: h5py.Dataset | h5py.Group) -> bool:
    return bool(node.attrs.get("MATLAB_class") == b"char")


def _lines(text: h5py.Dataset) -> list[str]:
    return [line.tobytes().decode("utf-16-le") for line in text[()].T]


def _cell_text(path: Path, name: str, cell: h5py.Dataset | h5py.Group) -> str:
    if "MATLAB_empty" in cell.attrs:
        return ""
    if not _is_text(cell) or cell.shape[1] != 1:
        raise not_plain_matlab(path, name)
    return _lines(cell)[0]


def _joined(pairs: NDArray[Any]) -> NDArray[Any]:
    joined: NDArray[Any] = pairs["real"] + 1j * pairs["imag"]
    return joined
