"""Keeps an outdated result until a new one holds every value in it."""

import itertools
import re
from pathlib import Path

import xarray as xr

from amc_sweep.caching.storage import Folder
from amc_sweep.results.reader import ROOT, open_result, read_root
from amc_sweep.wiring.columns import each, plain

UNFINISHED = ".amc-sweep-unfinished"  # marks an object store's prefix as ours while it has no root


def move_aside(result: Folder) -> str:
    """Move a result to the first free NAME.1.zarr, NAME.2.zarr, …, and return that location."""
    stem, suffix = result.location.removesuffix(".zarr"), ".zarr" * result.location.endswith(".zarr")
    aside = next(f for n in itertools.count(1) if not (f := Folder(f"{stem}.{n}{suffix}")).exists())
    with result.reporting("move"):
        if result.is_local:
            Path(result.root).rename(aside.root)
            return aside.location
        for name in sorted(result.sizes(), key=lambda name: name == ROOT):
            result.fs.cp_file(result.path(name), aside.path(name))
    delete(result)
    return aside.location


def delete(result: Folder) -> None:
    """The root goes first, so that half a result never opens."""
    result.replace(UNFINISHED, b"")
    result.remove(ROOT)
    for name in result.names(""):
        if name != UNFINISHED:
            result.remove(name)
    result.remove()


def delete_if_redundant(old_location: str, new_location: str) -> bool:
    """Delete a result that was moved aside, if nothing would be lost. Says whether it is gone."""
    result, root = Folder(old_location), read_root(old_location)
    if root is None:
        return not result.exists()
    try:
        old, new = open_result(old_location), open_result(new_location)
        ours = re.compile(rf"({'|'.join(map(re.escape, map(str, old.variables)))})/(zarr\.json|c(/\d+)*|.*\.partial)")
        has_foreign_files = not all(ours.fullmatch(name) for name in result.sizes().keys() - {ROOT})
        only_ours = not has_foreign_files and set(old.attrs) <= set(new.attrs)
        redundant = only_ours and old.attrs["format_version"] == new.attrs["format_version"] and _holds(new, old)
    except Exception:  # what cannot be read cannot be shown to be redundant
        return False
    if redundant:
        delete(result)
    return bool(redundant)


def _holds(new: xr.Dataset, old: xr.Dataset) -> bool:
    """Whether `new` has each of the old labels and values, at the same labels."""
    grid_dims = new.attrs["axes"]
    inner_dims = {dim: [dim] for dim in new.dims if dim not in grid_dims and dim in old.dims}
    positions = {}
    for dim, members in (grid_dims | inner_dims).items():
        if not set(members) <= set(old.coords):
            return False
        rows = zip(*(map(plain, new[name].values) for name in members), strict=True)
        known = {row: position for position, row in enumerate(rows)}
        found = each(lambda *row, known=known: known.get(row, -1), *(old[name] for name in members))
        if (found < 0).any():
            return False
        positions[dim] = found.variable
    for name, before in old.variables.items():
        if name not in new.variables:
            return False
        after = new.variables[name].load().isel(positions, missing_dims="ignore")
        if "flag_meanings" not in before.attrs and not (before.isnull() | (before == after)).all():
            return False
    return True
