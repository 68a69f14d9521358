"""Reads a result, from storage alone."""

import json
from typing import TYPE_CHECKING, Any

from amc_sweep.caching.storage import Folder
from amc_sweep.core.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
ROOT = "zarr.json"
ARCHIVE = "archive/files"
ATTRIBUTES = f"{ARCHIVE}/attributes.json"  # a copy of ours, since xarray drops the root's when it adds a variable
UNFINISHED = ".amc-sweep-unfinished"  # marks a result that is being made, copied or deleted file by file


def read_root(location: str) -> dict[str, Any] | None:
    """The root metadata, if what is at this location is one of our results, and whole."""
    folder = Folder(location)
    if folder.is_local and not folder.fs.isdir(folder.root):
        return None
    try:
        root: dict[str, Any] = json.loads(folder.read(ROOT) or "")
        if "format" not in root["attributes"]:
            root["attributes"] = json.loads(folder.read(ATTRIBUTES) or "") | root["attributes"]
        return root if root["attributes"]["format"] == "amc-sweep" and not folder.exists(UNFINISHED) else None
    except (ValueError, KeyError, TypeError):
        return None


def read_attributes(location: str) -> dict[str, Any]:
    root = read_root(location)
    if root is None:
        cause = "is not a result of `sweep submit`" if Folder(location).exists() else "does not exist"
        raise InputError(f"{location} {cause}")
    attributes: dict[str, Any] = root["attributes"]
    if attributes.get("format_version", 1) > FORMAT_VERSION:
        raise InputError(f"{location} is from a later version of amc-sweep; upgrade this one")
    return attributes


def zarr_store(location: str, read_only: bool) -> Any:
    from zarr.storage import FsspecStore, LocalStore

    folder = Folder(location)
    return (
        LocalStore(location, read_only=read_only)
        if folder.is_local
        else FsspecStore.from_url(location, folder.options, read_only)
    )


def open_lazily(location: str) -> "xr.Dataset":
    import xarray as xr  # not at the top, so that `sweep status` answers at once

    attributes = read_attributes(location)
    dataset: xr.Dataset = xr.open_zarr(zarr_store(location, read_only=True), chunks=None)
    dataset = dataset.set_coords(attributes.pop("coordinates", "").split())
    dataset.attrs = attributes
    return dataset
