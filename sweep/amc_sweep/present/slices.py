"""Narrows a result. A parameter may be an axis, a member of a paired group, a default along an axis, or fixed."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from amc_sweep.core.errors import InputError, unknown
from amc_sweep.present.conventions import text_of

SEED = "seed"


def members(data: xr.Dataset, dim: str) -> list[str]:
    """The parameters that the grid sweeps along a dimension. An inner dimension is its own."""
    return list(data.attrs["axes"].get(dim, [dim]))


def dims_of(data: xr.Dataset, names: Iterable[str]) -> list[str]:
    """The dimensions along which these coordinates or variables vary. Absent names have none."""
    dims = (str(dim) for name in names if name in data.variables for dim in data[name].dims)
    return [dim for dim in dict.fromkeys(dims) if data.sizes[dim] > 1]


def swept(data: xr.Dataset, names: Iterable[str]) -> list[str]:
    """Those of `names` that the grid sweeps, and that still have several values."""
    given = {member for dim in data.dims for member in members(data, str(dim))}
    return [name for name in names if name in given and len(set(data[name].values.flat)) > 1]


def other_axes(data: xr.Dataset, variables: Sequence[str], shown: Iterable[str]) -> list[str]:
    """One parameter for each dimension of the variables that is neither shown nor the seeds."""
    used = dims_of(data, shown)
    groups = [members(data, dim) for dim in dims_of(data, variables) if dim not in used]
    return [next(iter(swept(data, group)), group[0]) for group in groups if group != [SEED]]


def is_numeric(values: Any) -> bool:
    return bool(values.dtype.kind in "iuf")


def spelt(kind: str, name: str, known: Iterable[Any]) -> str:
    """The one of `known` that a user means, in whatever case they typed it."""
    options = [str(option) for option in known]
    for option in [name] if name in options else options:
        if option.lower() == name.lower():
            return option
    raise InputError(unknown(kind, name, options))


def select(data: xr.Dataset, selection: str) -> xr.Dataset:
    """Apply `NAME=VALUE` or `NAME=VALUE,VALUE`. The dimension stays, however short."""
    name, equals, wanted = (part.strip() for part in selection.partition("="))
    if not equals:
        raise InputError(f"--sel takes NAME=VALUE, not {selection!r}")
    label = data[spelt("parameter", name, data.coords)]
    if len(dims := dims_of(data, [str(label.name)])) > 1:
        raise InputError(f"{label.name} follows from {' and '.join(dims)}; select those instead")
    texts = [wanted] if wanted in label.values.ravel().tolist() else wanted.strip("[]").split(",")
    chosen = np.any([_matches(label, text.strip()) for text in texts], axis=0)
    return data.isel({dim: np.flatnonzero(chosen) for dim in dims})


def _matches(label: xr.DataArray, text: str) -> Any:
    values = label.values.ravel()
    texts = [text_of(value) for value in values]
    if not is_numeric(values):
        return np.array(texts) == spelt(str(label.name), text, texts)
    try:
        found = np.isclose(values, float(text), rtol=1e-9, atol=0)
    except ValueError:
        found = np.zeros(len(values), bool)
    if not found.any():
        distinct = [known for known in dict.fromkeys(texts) if known]
        listed = distinct if len(distinct) <= 12 else [*distinct[:6], "...", *distinct[-2:]]
        raise InputError(f"{label.name} has no value {text!r}; choose from {', '.join(listed)}")
    return found


def hold(data: xr.Dataset, dim: str, usual: Mapping[str, Any], variable: str) -> xr.Dataset:
    """Fix a dimension as near its usual values as it comes, among the places where `variable` has results."""
    distance = np.zeros(data.sizes[dim])
    for name in members(data, dim):
        values, aim = data[name].values, usual.get(name)
        if aim is not None:
            aim = np.nanmax(values) if aim == math.inf else aim
            distance += np.nan_to_num(abs(values - aim)) if is_numeric(values) else values != aim
    ranked = np.argsort(distance, kind="stable")
    finished = (i for i in ranked if data[variable].isel({dim: i}, missing_dims="ignore").notnull().any())
    return data.isel({dim: next(finished, ranked[0])})


def thin(data: xr.Dataset, names: Collection[str], most: int) -> xr.Dataset:
    """Keep at most `most` evenly spaced values, ends included, along each of these parameters."""
    return data.isel({dim: spread(data.sizes[dim], most) for dim in dims_of(data, names)})


def spread(count: int, most: int) -> list[int]:
    """
    >>> spread(21, 5), spread(2, 5)
    ([0, 5, 10, 15, 20], [0, 1])
    """
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]


def fitting(data: xr.Dataset, names: Iterable[str], most: int) -> list[str]:
    """As many of these parameters, taken in order, as make at most `most` combinations."""
    taken: list[str] = []
    for name in names:
        if math.prod(data.sizes[dim] for dim in dims_of(data, [*taken, name])) <= most:
            taken.append(name)
    return taken
