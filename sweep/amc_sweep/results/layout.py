"""The shape of a result: its coordinates, chunks and provenance. All are known before any work."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from amc_sweep.caching.storage import relative_to
from amc_sweep.core import code
from amc_sweep.core.nodes import all_nodes, digest_of
from amc_sweep.core.origin import origin
from amc_sweep.planning.about import sources_of
from amc_sweep.planning.outputs import Output
from amc_sweep.planning.plan import Plan
from amc_sweep.results.reader import FORMAT_VERSION

_CHUNK_VALUES = 2**20


def coordinates(plan: Plan) -> xr.Dataset:
    labels = {}
    for name, values in plan.resolved.items():
        parameter = plan.grid.study.parameters[name]
        if (parameter.length and name not in plan.grid.lists) or (
            values.isnull().all() and not plan.settings.given(name)
        ):
            continue
        if not plan.settings.given(name) and values.notnull().all() and len(set(values.values.flat)) == 1:
            values = values.isel(dict.fromkeys(values.dims, 0))  # a default that is the same everywhere
        if parameter.kind is str or parameter.length:
            values = values.astype(object).fillna("")
        attributes = {"units": parameter.unit, "long_name": parameter.help.partition(". ")[0]}
        labels[name] = xr.Variable(values.dims, values.values, attributes)
    for output in plan.outputs.values():
        for dim, inner in output.variable.inner.items():
            kind = object if isinstance(inner[0], str) else None
            labels[dim] = xr.Variable(dim, np.array(inner, kind), {"units": "1", "long_name": dim})
    return xr.Dataset(coords=labels)


def identity(plan: Plan, labels: xr.Dataset) -> str:
    """Equal for two plans that fill the same result with the same cells."""
    variables = {name: [dims_of(o), attributes_of(o), dtype_of(o)] for name, o in plan.outputs.items()}
    axes = {str(name): [label.dims, label.values.tolist(), label.attrs] for name, label in labels.coords.items()}
    return digest_of([FORMAT_VERSION, variables, axes, plan.grid.lists, [parcel.cache_key for parcel in plan.parcels]])


def provenance(plan: Plan, labels: xr.Dataset, location: str) -> dict[str, Any]:
    request = plan.grid.request
    return {
        "format": "amc-sweep",
        "format_version": FORMAT_VERSION,
        "study": plan.grid.study.name,
        "grid": request.text,
        "grid_file": relative_to(request.file, location) if request.file else "",
        "overrides": list(request.overrides),
        "axes": {dim: [n for n, v in plan.grid.values.items() if dim in v.dims] for dim in plan.grid.sizes},
        "parameters": plan.listed(),
        "entries": {
            section: {name: own.fields for name, own in named.items()} for section, named in plan.grid.entries.items()
        },
        "data_digests": {file.location: file.digest for file in plan.settings.files.values()},
        "code": _code(plan),
        "variables": [*map(str, labels.coords), *plan.outputs],
        "identity": identity(plan, labels),
    }


def _code(plan: Plan) -> dict[str, Any]:
    plugins = [code.fingerprint(f"{module}:") for module in plan.grid.modules]
    codes = {*plugins, *(node.code for node in all_nodes(plan.parcels))}
    stages = {
        name: {digest_of(node.code.identity) for parcel in ledger.cells for node in parcel.own_nodes}
        for name, ledger in plan.ledgers.items()
    }
    return {
        **(plan.grid.request.origin or origin()),
        "stages": {name: digest_of(sorted(digests)) for name, digests in stages.items()},
        "plugins": sources_of(module for own in codes for module in own.users_modules),
        "packages": dict(sorted({entry for own in codes for entry in own.packages})),
        "files": dict(sorted({entry for own in codes for entry in own.files})),
    }


def dims_of(output: Output) -> list[str]:
    return [*map(str, output.index.dims), *output.variable.inner]


def dtype_of(output: Output) -> str:
    return "int8" if output.is_status else output.variable.dtype


def attributes_of(output: Output) -> dict[str, Any]:
    flags = {"flag_values": [0, 1, 2], "flag_meanings": "pending complete failed"} if output.is_status else {}
    return {"units": output.variable.units, "long_name": output.variable.long_name, **flags}


def chunk_shape(output: Output) -> tuple[int, ...]:
    """Whole cells, and as many of the last axes as fit."""
    shape = output.inner_shape
    for size in reversed(output.index.shape):
        shape = (max(1, min(size, _CHUNK_VALUES // math.prod(shape))), *shape)
    return shape


def chunk_regions(output: Output) -> Iterator[tuple[slice, ...]]:
    steps = zip(output.index.shape, chunk_shape(output), strict=False)
    return product(*([slice(start, start + step) for start in range(0, size, step)] for size, step in steps))
