"""MATLAB files up to version 7, which SciPy reads a whole variable at a time."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from amc_tasks.recordings.arrays import FileArray, find_arrays, from_arrays, in_memory, not_plain_matlab
from amc_tasks.recordings.recording import Recording

FORMAT = "MATLAB v5"


def load(path: Path, frame_length: int | None) -> Recording:
    with path.open("rb") as file:
        variables = scipy.io.loadmat(file)
    # SciPy loses the name of a string or categorical array, so it can only be reported in general.
    if any(isinstance(value, scipy.io.matlab.MatlabOpaque) for value in variables.values()):
        raise not_plain_matlab(path, "one of its variables")
    names = [name for name in variables if not name.startswith("__")]
    arrays = find_arrays(path, names, lambda name: _variable(path, name, variables[name]))
    return from_arrays(path, FORMAT, arrays, frame_length, from_one=True)


def _variable(path: Path, name: str, value: Any) -> FileArray:
    if not isinstance(value, np.ndarray) or value.dtype.names:
        raise not_plain_matlab(path, name)
    if value.dtype.hasobject:
        if any(cell.dtype.kind != "U" or cell.size > 1 for cell in value.flat):
            raise not_plain_matlab(path, name)
        value = np.reshape(["".join(cell) for cell in value.flat], value.shape)
    return in_memory(value)
