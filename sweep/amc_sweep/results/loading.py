"""Opens a result for Python, with all but its bulky variables in memory."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import SweepError
from amc_sweep.results.reader import open_lazily, read_attributes

_LARGEST_LOADED_BYTES = 2**26


def open_result(path: str | Path) -> xr.Dataset:
    """Open a result, at a path or an `s3://` URL.

    Its values are read into memory, so a later submit to the same path cannot change them. The exception is a variable
    with inner dimensions, such as a confusion matrix, that is over 64 MiB. Only the part of it that you select is
    read, when you use it. That raises an error if another result has taken this one's place.
    """
    result = open_lazily(location := locate(str(path)))
    for name, variable in result.variables.items():
        has_inner_dims = name in result.data_vars and not set(variable.dims) <= set(result.attrs["axes"])
        if has_inner_dims and variable.nbytes > _LARGEST_LOADED_BYTES:
            unread = _WhileUnchanged(variable.copy(deep=False), location, result.attrs["identity"])
            variable.data = indexing.LazilyIndexedArray(unread)
        else:
            variable.load()
    return result


class _WhileUnchanged(BackendArray):
    def __init__(self, stored: xr.Variable, location: str, identity: str) -> None:
        self._stored, self._location, self._identity = stored, location, identity
        self.shape, self.dtype = stored.shape, stored.dtype

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        values = np.asarray(self._stored[key].values)
        if read_attributes(self._location)["identity"] != self._identity:
            raise SweepError(f"another result has taken the place of {self._location}; open it again")
        return values
