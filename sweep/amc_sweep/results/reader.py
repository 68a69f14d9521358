"""Reads a result, from storage alone."""

import json
from typing import TYPE_CHECKING, Any

from amc_sweep.caching.storage import Folder, storage_options
from amc_sweep.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

ROOT = "zarr.json"


def read_root(location: str) -> dict[str, Any] | None:
    """The root metadata, if what is at this location is one of our results."""
    folder = Folder(location)
    if folder.is_local and not folder.fs.isdir(folder.root):
        return None
    try:
        root: dict[str, Any] = json.loads(folder.read(ROOT) or "")
        return root if root["attributes"]["format"] == "amc-sweep" else None
    except (ValueError, KeyError, TypeError):
        return None


def read_attributes(location: str) -> dict[str, Any]:
    root = read_root(location)
    if root is None:
        cause = "is not a result of `sweep submit`" if Folder(location).exists() else "does not exist"
        raise InputError(f"{location} {cause}")
    attributes: dict[str, Any] = root["attributes"]
    return attributes


def open_result(location: str) -> "xr.Dataset":
    import xarray as xr  # not at the top, so that `sweep status` answers at once

    read_attributes(location)
    dataset: xr.Dataset = xr.open_zarr(location, storage_options=storage_options(location), chunks=None)
    return dataset
