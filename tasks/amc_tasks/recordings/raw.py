"""Samples with no header of their own, as a GNU Radio file sink writes them, and NumPy's single arrays."""

import re
from pathlib import Path

import numpy as np

from amc_sweep import InputError
from amc_tasks.recordings.arrays import Contents, FileArray, streamed
from amc_tasks.recordings.recording import IMPLAUSIBLE_MAGNITUDE

FORMAT = "npy"

_TYPES = {"complex64": "<f4", "complex128": "<f8", "int16": "<i2", "int8": "i1", "float32": "<f4", "float64": "<f8"}


def contents(path: Path) -> Contents:
    return Contents.only(streamed(path, path.name, lambda: path.open("rb"), can_seek=True))


def headerless(path: Path, dtype: str, header_bytes: str | None) -> Contents:
    """One long capture of interleaved I and Q. Integers are not scaled."""
    if dtype.lower() not in _TYPES:
        raise InputError(f"{path}: dtype must be one of {', '.join(_TYPES)}, not {dtype!r}")
    if not re.fullmatch(r"\d+", header_bytes or "0"):
        raise InputError(f"{path}: header_bytes must be a whole number, not {header_bytes!r}")
    part, offset = np.dtype(_TYPES[dtype.lower()]), int(header_bytes or 0)
    count, spare = divmod(path.stat().st_size - offset, 2 * part.itemsize)
    if spare or count <= 0:
        raise InputError(f"{path}: its size is no whole number of {dtype} samples; check dtype and header_bytes")

    def samples(start: int, stop: int) -> np.ndarray:
        pairs = np.fromfile(path, part, 2 * (stop - start), offset=offset + 2 * start * part.itemsize)
        # Read as another type, floats are huge or subnormal much of the time.
        sizes = np.abs(pairs[np.isfinite(pairs) & (pairs != 0)])
        if part.kind == "f" and ((sizes > IMPLAUSIBLE_MAGNITUDE) | (sizes < np.finfo(np.float32).tiny)).any():
            raise InputError(f"{path}: its samples make no sense as {dtype}; check dtype and header_bytes")
        return pairs.astype(np.float32).view(np.complex64)

    return Contents.only(FileArray.of_capture(count, samples))
