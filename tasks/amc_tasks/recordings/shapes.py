"""Tells what an array of samples is from its shape: frames, or one long capture that must be cut into them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.arrays import FileArray
from amc_tasks.recordings.recording import BLOCK_BYTES, Rows, Take

LONGEST_WHOLE_CAPTURE, USUAL_FRAME_LENGTH = 1024, 128


@dataclass(frozen=True)
class Stored:
    """An array that holds `count` stretches of `length` complex samples."""

    array: FileArray
    count: int
    length: int
    is_capture: bool  # it has no axis of frames

    def cut(self, path: Path, length: int) -> tuple[int, Take]:
        """How many frames of a length it gives, and how to read them. Only a capture gives several for a stretch."""
        if length > self.length and not self.is_capture:
            raise InputError(
                f"{path}: its frames have {self.length} samples, not {length}; "
                f"use a frame length of at most {self.length}"
            )
        if not self.is_capture:
            return self.count, lambda rows: (_as_complex(block)[:, :length] for block in self.array.take(rows))

        def take(rows: Rows) -> Iterator[NDArray[Any]]:
            if self.array.shape[0] != self.length or length == self.length:  # it is read at once
                whole = _as_complex(self.array.whole()[None])[0]
                yield whole[: self.length // length * length].reshape(-1, length)[rows]
                return
            wanted, positions = np.unique(rows, return_inverse=True)
            for some in np.array_split(np.arange(len(wanted)), -(-len(wanted) * length // BLOCK_BYTES)):
                samples = np.concatenate(
                    list(self.array.take((wanted[some, None] * length + np.arange(length)).ravel()))
                )
                frames = _as_complex(samples[None]).reshape(len(some), length)
                yield frames[positions[(positions >= some[0]) & (positions <= some[-1])] - some[0]]

        return self.length // length, take


def stored(path: Path, name: str, array: FileArray, has_rows: bool) -> Stored:
    """`has_rows`: the file has a label for each row, so even a single row is a frame and no capture."""
    if found := as_samples(array, has_rows):
        return found
    is_ambiguous = array.dtype.kind in "fi" and [size for size in array.shape[1:] if size != 1] == [2, 2]
    fault = "is empty" if 0 in array.shape else "is not IQ frames"
    raise InputError(
        f"{path}: {name}, {array.dtype} of shape {array.shape}, "
        f"{'is ambiguous, since either axis could hold I and Q' if is_ambiguous else fault}; "
        "save it as complex (N, L), or as signed real (N, 2, L) or (N, L, 2)"
    )


def as_samples(array: FileArray, has_rows: bool = False) -> Stored | None:
    """Axes of size 1 do not count."""
    sizes = [size for axis, size in enumerate(array.shape) if size != 1 or (has_rows and not axis)]
    match array.dtype.kind, sizes:
        case (_, _) if 0 in sizes:
            return None
        case "f" | "i", [2, 2] | [_, 2, 2]:
            return None
        case ("c", [length]) | ("f" | "i", [2, length] | [length, 2]):
            return Stored(array, 1, length, True)
        case ("c", [count, length]) | ("f" | "i", [count, 2, length] | [count, length, 2]) if count == array.shape[0]:
            return Stored(array, count, length, False)
    return None


def own_length(lengths: NDArray[np.intp]) -> int:
    """The frame length for captures or annotations: theirs if they all have one short length."""
    whole = lengths.min() == lengths.max() and 0 < lengths[0] <= LONGEST_WHOLE_CAPTURE
    return int(lengths[0]) if whole else USUAL_FRAME_LENGTH


def _as_complex(block: NDArray[Any]) -> NDArray[Any]:
    """(rows, samples), from any accepted layout."""
    block = block.reshape(len(block), *(size for size in block.shape[1:] if size != 1))
    if block.dtype.kind == "c":
        return block
    pairs = block.swapaxes(1, 2) if block.shape[1] == 2 else block
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]
