"""MATLAB files up to version 7, which SciPy reads a whole variable at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from amc_tasks.recordings.arrays import Contents, FileArray, in_memory, not_plain_matlab

FORMAT = "MATLAB v5"


def contents(path: Path) -> Contents:
    with path.open("rb") as file:
        variables = scipy.io.loadmat(file)
    # SciPy loses the name of a string or categorical array, and calls it None.
    names = ["a string or categorical array" if name == "None" else name for name in variables if name[:2] != "__"]
    return Contents(names, lambda name: _variable(path, name, variables.get(name)), from_one=True)


def _variable(path: Path, name: str, value: Any) -> FileArray:
    if not isinstance(value, np.ndarray) or value.dtype.names:
        raise not_plain_matlab(path, name)
    if value.dtype.hasobject:
        if any(cell.dtype.kind != "U" or cell.size > 1 for cell in value.flat):
            raise not_plain_matlab(path, name)
        value = np.reshape(["".join(cell) for cell in value.flat], value.shape)
    return in_memory(value)
