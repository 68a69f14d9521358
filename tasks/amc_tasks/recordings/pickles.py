"""RadioML 2016.10a, 2016.10b and RML22: a pickled `{(name, snr): frames}`.

A pickle can call whatever it names. Here NumPy's array constructors resolve to inert stand-ins and every
other name is refused. The stand-ins keep the pickle's own strings, so the samples are in memory only once.
"""

import math
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings.arrays import Contents, FileArray, in_memory, joined
from amc_tasks.recordings.names import canonical

FORMAT = "RadioML pickle"


class _Refused(Exception):
    """The pickle holds something other than plain arrays."""


class _Dtype:
    def __init__(self, code: str, *_flags: object) -> None:
        self.dtype: np.dtype[Any] = np.dtype(code)
        if self.dtype.kind not in "biufcSU":
            raise _Refused(f"holds an array of {self.dtype.name}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_placeholders: object) -> None:
        self.axes: tuple[int, ...] | None = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, self.shape, dtype, self.fortran_order, self.data = state
        self.dtype: np.dtype[Any] = dtype.dtype
        if len(self.data) != math.prod(self.shape) * self.dtype.itemsize:
            raise ValueError("an array's bytes do not fill its shape")

    def values(self) -> NDArray[Any]:
        data = self.data.encode("latin-1") if isinstance(self.data, str) else self.data
        flat = np.frombuffer(data, self.dtype)
        array = flat.reshape(self.shape, order="F" if self.fortran_order else "C")
        return array.transpose(self.axes) if self.axes else array


def _from_buffer(
    data: object, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: tuple[int, ...] | None = None
) -> _Array:
    array = _Array()
    array.__setstate__((1, shape, dtype, order == "F", data))
    array.axes = axes
    return array


_STAND_INS = {
    "numpy.ndarray": _Array,
    "numpy.dtype": _Dtype,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype, (), "C").values().item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    # Up to protocol 2, Python 3 spells bytes as a call that encodes latin-1 text, and b"" as bytes().
    "_codecs.encode": lambda text, _encoding: text,
    "__builtin__.bytes": lambda: "",
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin-1")

    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if stand_in is None:
            raise _Refused(f"calls {module}.{name}")
        return stand_in


class _Cell(NamedTuple):
    modulation: str
    tag: float | str  # its SNR or, as in MIGOU-MOD, where it was recorded
    shape: tuple[int, ...]
    frames: _Array


def contents(path: Path) -> Contents:
    # Sorted, so that a row number means the same frame however the dict was ordered.
    cells = sorted(_cells(path), key=lambda cell: (cell.modulation, isinstance(cell.tag, str), cell.tag))
    counts = [cell.shape[0] for cell in cells]

    def frames(cell: _Cell) -> FileArray:
        return FileArray(cell.shape, cell.frames.dtype, lambda rows: iter([cell.frames.values()[rows]]))

    arrays = {
        "X": joined(path, list(map(frames, cells))),
        "y": in_memory(np.repeat([cell.modulation for cell in cells], counts)),
        "tag" if isinstance(cells[0].tag, str) else "snr": in_memory(np.repeat([cell.tag for cell in cells], counts)),
    }
    return Contents(list(arrays), arrays.__getitem__)


def _cells(path: Path) -> Iterator[_Cell]:
    try:
        with path.open("rb") as file:
            if re.search(rb"^(\(dp\d+|cnumpy[\w.]*)\r\n|cnumpy[\w.]*\r\n", file.peek(512)[:512]):
                raise InputError(
                    f"{path}: this pickle's line ends were changed to CRLF, as by Git on Windows or a copy as text; "
                    "fetch it again as a binary file, or convert it with dos2unix"
                )
            content = _Unpickler(file).load()
    except _Refused as refusal:
        raise InputError(
            f"{path}: refused without running it, because this pickle {refusal}.\n"
            "Only a plain dict of numeric NumPy arrays is read; if you trust the file, convert it to npz."
        ) from None
    not_radioml = InputError(f"{path}: this pickle is not a dict of (name, snr): frames; save it so, or as npz")
    if not isinstance(content, dict) or not content:
        raise not_radioml
    for entry in content.items():
        match entry:
            case (str() | bytes() as name, int() | float() | str() | bytes() as tag), _Array(shape=[_, *_]) as frames:
                text = name.decode("latin-1") if isinstance(name, bytes) else name
                yield _Cell(
                    canonical(text),
                    tag.decode("latin-1") if isinstance(tag, bytes) else tag,
                    frames.values().shape,
                    frames,
                )
            case _:
                raise not_radioml
