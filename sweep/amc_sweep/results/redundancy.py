"""What an earlier result holds that the present one does not. If there is nothing, it can go."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import product

import xarray as xr

from amc_sweep.caching.storage import PARTIAL, Folder
from amc_sweep.results import archive, superseded
from amc_sweep.results.reader import ARCHIVE, ATTRIBUTES, ROOT, open_lazily
from amc_sweep.wiring.columns import each, plain

_OUR_ATTRIBUTES = {"set_aside", superseded.MARK}  # besides those that every result has today
_OUR_VARIABLE_ATTRIBUTES = {"units", "long_name", "flag_values", "flag_meanings", "_FillValue", "coordinates"}


def what_only_it_has(old_location: str, new_location: str, constants: Collection[str]) -> str | None:
    """In words that follow "with". `constants` are the variables that a result has before any cell has run."""
    try:
        old, new, old_folder = open_lazily(old_location), open_lazily(new_location), Folder(old_location)
        if _has_additions(old, old_folder, ours=json.loads(Folder(new_location).read(ATTRIBUTES) or "")):
            return "attributes, variables or files that were added to it"
        made = [str(name) for name in old if name not in constants or old.attrs["state"] == "complete"]
        old, new = _without_common_settings(old, new)
        if any(_lacks(new, old, name) for name in made if "flag_meanings" not in old[name].attrs):
            return "values that this one lacks"
        if not set(archive.checksums(old_folder).values()) <= set(archive.checksums(Folder(new_location)).values()):
            return "models or keys that this one lacks"
    except Exception:  # what cannot be read cannot be shown to be redundant
        return "parts that could not be read"
    return None


def _has_additions(old: xr.Dataset, folder: Folder, ours: Collection[str]) -> bool:
    """`ours` are the attributes that a submit writes."""
    variables = "|".join(map(re.escape, old.attrs.get("variables", map(str, old.variables))))
    our_files = re.compile(rf"(({variables}|archive)/)?{ROOT}|({variables})/c(/\d+)*|{ARCHIVE}/[\w.]+|.*\{PARTIAL}")
    return (
        not all(our_files.fullmatch(name) for name in folder.sizes())
        or not set(old.attrs) <= {*ours, *_OUR_ATTRIBUTES}
        or any(
            {*own.attrs, *_unconsolidated(folder, str(name))} - _OUR_VARIABLE_ATTRIBUTES
            for name, own in old.variables.items()
        )
    )


def _unconsolidated(folder: Folder, variable: str) -> Collection[str]:
    """A variable's attributes in its own file, which is all that zarr changes when it sets one."""
    return set(json.loads(folder.read(f"{variable}/{ROOT}") or "")["attributes"])


def _without_common_settings(old: xr.Dataset, new: xr.Dataset) -> tuple[xr.Dataset, xr.Dataset]:
    """With their labels read, less the dozens of fixed ones on which they agree."""
    for result in (old, new):
        for name in result.coords:
            result.variables[name].load()
    shared = (name for name in old.coords if name in new.coords and not old.variables[name].dims)
    common = [name for name in shared if old.variables[name].equals(new.variables[name])]
    return old.drop_vars(common), new.drop_vars(common)


def _lacks(new: xr.Dataset, old: xr.Dataset, name: str) -> bool:
    """Whether a variable has a value, other than NaN, that `new` does not have at the same labels."""
    for block in _blocks(old[name]):
        if block.notnull().any() and (name not in new or (block.notnull() & ~_is_in(new[name], block, new)).any()):
            return True
    return False


def _is_in(after: xr.DataArray, before: xr.DataArray, new: xr.Dataset) -> xr.Variable:
    is_held, positions = xr.Variable((), True), {}
    for dim in map(str, after.dims):
        members = new.attrs["axes"].get(dim, [dim])
        if not set(members) <= set(before.coords):
            return ~is_held
        known = {row: at for at, row in enumerate(zip(*(map(plain, new[m].values) for m in members), strict=True))}
        found = each(lambda *row, known=known: known.get(row, -1), *(before[m] for m in members)).variable
        is_held, positions[dim] = is_held & (found >= 0), found.clip(min=0)
    for name, label in before.coords.items():
        if name not in new.coords:
            return ~xr.Variable((), True)
        if set(new[name].dims) <= set(positions):
            is_held = is_held & (
                label.isnull().variable | (label.variable == new.variables[name].isel(positions, missing_dims="ignore"))
            )
        elif not new[name].isin(label).any():
            return ~xr.Variable((), True)
    return is_held & (before.variable == after.variable.isel(positions).load())


def _blocks(values: xr.DataArray) -> Iterator[xr.DataArray]:
    """A chunk at a time, since the whole may not fit in memory."""
    steps = zip(values.shape, values.encoding["chunks"], strict=True)
    for region in product(*([slice(start, start + step) for start in range(0, size, step)] for size, step in steps)):
        yield values[region].load()
