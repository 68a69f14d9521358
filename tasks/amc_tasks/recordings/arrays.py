"""Arrays that may still be on disk, and the named ones that a file holds."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.recording import BLOCK_BYTES, Rows, Take, runs


@dataclass(frozen=True)
class FileArray:
    """It is read along its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    take: Take
    held: NDArray[Any] | None = None  # all of it, if it is in memory anyway

    @classmethod
    def of_capture(cls, count: int, samples: Callable[[int, int], NDArray[Any]]) -> Self:
        """One long row of complex samples, of which `samples(start, stop)` reads a stretch."""

        def take(rows: Rows) -> Iterator[NDArray[Any]]:
            for run in runs(rows * 8 // BLOCK_BYTES):
                yield samples(first := rows[run.start], rows[run.stop - 1] + 1)[rows[run] - first]

        return cls((count,), np.dtype(np.complex64), take)

    def blocks(self) -> Iterator[NDArray[Any]]:
        return self.take(np.arange(self.shape[0]))

    def whole(self) -> NDArray[Any]:
        return np.concatenate(list(self.blocks())) if self.held is None else self.held

    def flat(self) -> NDArray[Any]:
        return np.empty(0, self.dtype) if 0 in self.shape else self.whole().ravel()


@dataclass(frozen=True)
class Contents:
    """A file's arrays. `load` also takes names that are not listed, if the format has a use for them."""

    names: Sequence[str]
    load: Callable[[str], FileArray]
    from_one: bool = False  # its class numbers may count from 1, as MATLAB's do

    @classmethod
    def only(cls, frames: FileArray) -> Self:
        return cls(["X"], {"X": frames}.__getitem__)


def rows_in(size_bytes: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> int:
    """How many rows of an array fit in `size_bytes`; at least one."""
    return max(1, size_bytes // max(1, math.prod(shape[1:]) * dtype.itemsize))


def in_memory(array: NDArray[Any]) -> FileArray:
    array = np.atleast_1d(array)

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        return (array[rows[run]] for run in runs(rows // rows_in(BLOCK_BYTES, array.shape, array.dtype)))

    return FileArray(array.shape, array.dtype, take, array)


def joined(path: Path, parts: Sequence[FileArray]) -> FileArray:
    """One after another, along their first axis."""
    if len({(part.shape[1:], part.dtype.kind) for part in parts}) > 1:
        raise InputError(f"{path}: its arrays differ in frame shape or type; save them all alike")
    return FileArray(
        (sum(part.shape[0] for part in parts), *parts[0].shape[1:]),
        parts[0].dtype,
        in_turn([(part.shape[0], part.take) for part in parts]),
    )


def in_turn(parts: Sequence[tuple[int, Take]]) -> Take:
    """Reads from several sources, each with so many rows, as if they were one."""
    starts = np.cumsum([0, *(count for count, _ in parts)])

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        owners = np.searchsorted(starts, rows, side="right") - 1
        for run in runs(owners):
            yield from parts[owners[run.start]][1](rows[run] - starts[owners[run.start]])

    return take


def streamed(
    path: Path, name: str, opened: Callable[[], AbstractContextManager[IO[bytes]]], can_seek: bool = False
) -> FileArray:
    """An array in NumPy's format. `numpy.load` would hold all of it in memory."""
    with opened() as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
        header_bytes = stream.tell()
    if dtype.hasobject:
        raise InputError(
            f"{path}: {name} is an object array, and unpickling it could run code; "
            f"save it as numbers or text, such as {name}.astype(str)"
        )
    shape = shape or (1,)

    def slabs(stream: IO[bytes], shape: tuple[int, ...], rows: Rows | None) -> Iterator[tuple[int, NDArray[Any]]]:
        """With their first rows. An archive's are all read, which has zipfile verify its checksum."""
        step, row_bytes = rows_in(BLOCK_BYTES, shape, dtype), math.prod(shape[1:]) * dtype.itemsize
        for start in range(0, shape[0], step) if rows is None else np.unique(rows // step) * step:
            stream.seek(header_bytes + start * row_bytes)
            count = min(step, shape[0] - start)
            yield start, np.frombuffer(stream.read(count * row_bytes), dtype).reshape(count, *shape[1:])

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        with opened() as stream:
            if fortran_order:  # each sample's values for all the frames lie together
                lines = slabs(stream, (math.prod(shape[1:]), shape[0]), None)
                yield np.concatenate([slab[:, rows] for _, slab in lines]).reshape(*shape[:0:-1], -1).T
                return
            for start, slab in slabs(stream, shape, rows if can_seek else None):
                low, high = np.searchsorted(rows, [start, start + len(slab)])
                yield slab[rows[low:high] - start]

    return FileArray(shape, dtype, take)


def not_plain_matlab(path: Path, variable: str) -> InputError:
    return InputError(
        f"{path}: {variable} is not a numeric array, a char array or a cell array of names; "
        "convert string and categorical arrays with cellstr(), or take the classes from the files' names"
    )
