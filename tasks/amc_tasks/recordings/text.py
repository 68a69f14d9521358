"""Text with a frame to a line, as a+bi or a+bj. Only the lines that are asked for are parsed."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.arrays import Contents, FileArray
from amc_tasks.recordings.recording import BLOCK_BYTES, Rows, runs

FORMAT = "CSV of complex samples"

_AS_NUMPY_READS = bytes.maketrans(b"i;\t", b"j,,"), b'" \r\xef\xbb\xbf'


def contents(path: Path) -> Contents:
    starts, stops = _lines(path)

    def parsed(rows: Rows) -> NDArray[Any]:
        with path.open("rb") as file:
            lines = [(file.seek(starts[row]), file.read(stops[row] - starts[row]))[1] for row in rows]
        text = b"\n".join(line.rstrip(b",;\t\r ") for line in lines).translate(*_AS_NUMPY_READS)
        try:
            return np.loadtxt(io.BytesIO(text), np.complex64, delimiter=",", ndmin=2)
        except ValueError as error:
            raise InputError(f"{path}: among its frames {rows[0]} to {rows[-1]}, {error}") from None

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        return (parsed(rows[run]) for run in runs(starts[rows] // BLOCK_BYTES))

    length = parsed(np.zeros(1, np.intp)).shape[1]
    return Contents.only(FileArray((len(starts), length), np.dtype(np.complex64), take))


def _lines(path: Path) -> tuple[Rows, Rows]:
    """Where each line that is not blank starts and stops."""
    ends, offset = [], 0
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            ends.append(offset + np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            offset += len(block)
    stops = np.concatenate([*ends, [offset]])
    starts = np.concatenate([[0], stops[:-1] + 1])
    return starts[stops - starts > 2], stops[stops - starts > 2]
