"""What every reader returns: labels in memory, and frames that are read on request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amc_sweep import InputError
from amc_tasks.recordings.overlap import common_hop

Rows = NDArray[np.intp]
Take = Callable[[Rows], Iterator[NDArray[Any]]]
"""Yields the rows asked for, a block at a time. They ascend, may repeat, and are never none."""

BLOCK_BYTES = 1 << 22
IMPLAUSIBLE_MAGNITUDE = 1e12  # of a sample: its bytes were read as the wrong type
_PAIRS_COMPARED = 32


@dataclass(frozen=True, eq=False)
class Recording:
    """The N labelled frames of a file or folder. It holds no file open."""

    path: Path
    format: str
    modulation: NDArray[np.str_]  # (N,) canonical class names
    snr_db: NDArray[np.float64]  # (N,) the file's labels, NaN where it has none
    group: NDArray[np.intp]  # (N,) frames of one group must share a split
    frame_length: int
    take: Take = field(repr=False)  # complex frames of `frame_length` samples
    split: NDArray[np.str_] | None = None  # (N,) "train", "validation" or "test", if the set came split
    unread: tuple[str, ...] = ()  # if it has no SNR labels: the arrays that could be those

    def __len__(self) -> int:
        return len(self.modulation)

    @cached_property
    def has_grid_of_labels(self) -> bool:
        """Whether every class has the same SNR labels."""
        labels = [np.unique(self.snr_db[self.modulation == name]) for name in np.unique(self.modulation)]
        return all(np.array_equal(own, labels[0], equal_nan=True) for own in labels)

    @cached_property
    def overlapping_neighbours(self) -> int:
        """With how many of the frames after it each one shares samples, judged on a few pairs of each class."""
        is_pair = (self.modulation[1:] == self.modulation[:-1]) & (self.group[1:] != self.group[:-1])
        if not len(rows := np.flatnonzero(is_pair)):
            return 0
        rows = rows[:: -(-len(rows) // _PAIRS_COMPARED)]
        frames = self.read(np.concatenate([rows, rows + 1]), checked=False)
        hop = common_hop(*np.split(np.nan_to_num(frames, posinf=0, neginf=0), 2))
        return -(-self.frame_length // hop) - 1 if hop else 0

    def read(self, rows: ArrayLike, checked: bool = True) -> NDArray[np.complex64]:
        """Read frames by row number, in any order, as (len(rows), frame_length) at the file's scale.

        Ask for all the rows at once: some formats pass over the whole file for each call.
        """
        rows = np.asarray(rows)
        frames = np.empty((len(rows), self.frame_length), np.complex64)
        if not len(rows):
            return frames
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(self):
            raise IndexError(f"rows must be integers from 0 to {len(self) - 1}")
        unfilled = np.argsort(rows)
        # A value too large for complex64 becomes infinite, and is refused below.
        with reading(self.path, self.format), np.errstate(over="ignore", invalid="ignore"):
            for block in self.take(rows[unfilled].astype(np.intp)):
                frames[unfilled[: len(block)]] = block
                unfilled = unfilled[len(block) :]
            if len(unfilled):
                raise EOFError("frames are missing")
        if checked:
            self._refuse_unusable(rows, frames)
        return frames

    def _refuse_unusable(self, rows: NDArray[Any], frames: NDArray[np.complex64]) -> None:
        unusable = np.flatnonzero(~np.isfinite(frames).all(axis=1) | ~frames.any(axis=1))
        if len(unusable):
            first = unusable[rows[unusable].argmin()]
            fault = "holds NaN or infinite samples" if frames[first].any() else "is all zeros"
            raise InputError(
                f"{self.path}: row {rows[first]} ({self.modulation[rows[first]]}) {fault}; "
                f"remove such frames from the file ({len(unusable)} of the {len(rows)} read)"
            )


@contextmanager
def reading(path: Path, format: str) -> Iterator[None]:
    """Report a parser's failure as a fault of the file. On damaged input they raise nearly anything."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"{path}: permission denied; make {error.filename} readable") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: cannot be read as {format} ({cause}).\nIt is truncated or damaged; copy or export it again."
        ) from error


def runs(keys: NDArray[Any]) -> Iterator[slice]:
    """The stretches over which `keys` stays the same.

    >>> [(run.start, run.stop) for run in runs(np.array([7, 7, 9]))]
    [(0, 2), (2, 3)]
    """
    edges = (np.flatnonzero(np.diff(keys)) + 1).tolist()
    return map(slice, [0, *edges], [*edges, len(keys)])
