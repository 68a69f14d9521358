"""NumPy's npz files. Members are streamed, since `numpy.load` would hold the whole of X in memory."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.arrays import FileArray, find_arrays, from_arrays, rows_in
from amc_tasks.recordings.recording import BLOCK_BYTES, Recording, Rows

FORMAT = "npz"


def load(path: Path, frame_length: int | None) -> Recording:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
    return from_arrays(path, FORMAT, find_arrays(path, names, lambda name: _member(path, name)), frame_length)


@contextmanager
def _opened(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(f"{name}.npy") as stream:
        yield stream


def _member(path: Path, name: str) -> FileArray:
    with _opened(path, name) as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
        header_bytes = stream.tell()
    if dtype.hasobject:
        raise InputError(
            f"{path}: {name} is an object array, and unpickling it could run code; "
            f"save it as numbers or text, such as {name}.astype(str)"
        )
    shape = shape or (1,)

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        with _opened(path, name) as stream:
            stream.seek(header_bytes)
            if fortran_order:  # each sample's values for all the frames lie together
                lines = _slabs(stream, (math.prod(shape[1:]), shape[0]), dtype)
                yield np.concatenate([slab[:, rows] for _, slab in lines]).reshape(*shape[:0:-1], -1).T
                return
            for start, slab in _slabs(stream, shape, dtype):
                low, high = np.searchsorted(rows, [start, start + len(slab)])
                yield slab[rows[low:high] - start]

    return FileArray(shape, dtype, take)


def _slabs(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    """Every slab of the array with its first row. Reading to the end has zipfile verify the checksum."""
    step = rows_in(BLOCK_BYTES, shape, dtype)
    for start in range(0, shape[0], step):
        slab_shape = (min(step, shape[0] - start), *shape[1:])
        data = stream.read(math.prod(slab_shape) * dtype.itemsize)
        yield start, np.frombuffer(data, dtype).reshape(slab_shape)
