"""Where the driver holds one output of a stage's cells: in memory or, if there is much of it, in a scratch file."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep.core.errors import SweepError

Cells = NDArray[np.intp]

_MOST_BYTES_IN_MEMORY = 2**26
_FEWEST_BYTES_IN_A_ROW = 64  # for less, a call to the system for each row costs more than it saves


@dataclass(frozen=True)
class Field:
    """The shape and type of one output, over `cells` cells."""

    cells: int
    inner_shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def row_bytes(self) -> int:
        return math.prod(self.inner_shape) * self.dtype.itemsize

    @property
    def total_bytes(self) -> int:
        return self.cells * self.row_bytes

    @property
    def is_bulky(self) -> bool:
        return self.total_bytes > _MOST_BYTES_IN_MEMORY and self.row_bytes >= _FEWEST_BYTES_IN_A_ROW

    def blank(self, rows: int) -> NDArray[Any]:
        return np.full((rows, *self.inner_shape), np.nan, self.dtype)

    def hold(self, scratch: Path | None) -> "InMemory | OnDisk":
        return OnDisk(self, scratch) if self.is_bulky else InMemory(self)


class InMemory:
    """A value that is shorter than the field is padded with NaN. So is all of cell −1, which is "no cell"."""

    def __init__(self, field: Field) -> None:
        self._rows = field.blank(field.cells + 1)

    def put(self, cells: Cells, values: NDArray[Any]) -> None:
        filled: Any = (cells, *map(slice, values.shape[1:]))
        self._rows[filled] = values

    def take(self, cells: Cells) -> NDArray[Any]:
        return np.asarray(self._rows[cells])


class OnDisk:
    """The same, in a file with no name, which goes when the process does."""

    def __init__(self, field: Field, scratch: Path | None) -> None:
        self._field, self._is_put = field, np.zeros(field.cells + 1, bool)
        self._file = TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115 (it lives as long as this does)

    def put(self, cells: Cells, values: NDArray[Any]) -> None:
        order, rows = np.argsort(cells), self._field.blank(len(cells))
        rows[(slice(None), *map(slice, values.shape[1:]))] = values[order]
        for offset, run in self._runs(cells[order], rows):
            if os.pwrite(self._file.fileno(), run.data, offset) < run.nbytes:
                raise SweepError("the disk that holds the result is full; make room, and submit again")
        self._is_put[cells] = True

    def take(self, cells: Cells) -> NDArray[Any]:
        wanted, positions = np.unique(np.where(self._is_put[cells], cells, -1), return_inverse=True)
        rows, blanks = self._field.blank(len(wanted)), int(wanted[0] < 0)
        for offset, run in self._runs(wanted[blanks:], rows[blanks:]):
            os.preadv(self._file.fileno(), [run.data], offset)
        return rows[positions.reshape(cells.shape)]

    def _runs(self, cells: Cells, rows: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each stretch of consecutive cells: where it is in the file, and its rows."""
        starts = np.flatnonzero(np.diff(cells, prepend=-2) != 1).tolist()
        for start, stop in zip(starts, [*starts[1:], len(cells)], strict=False):
            yield int(cells[start]) * self._field.row_bytes, rows[start:stop]
