"""Writes a result as a tidy table, a block of rows at a time."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import xarray as xr

from amc_sweep.core.errors import InputError
from amc_sweep.present import files
from amc_sweep.present.slices import members, spelt

BLOCK_ROWS = 2**18
_FORMULA_STARTS = ("=", "+", "-", "@")


def export(result: xr.Dataset, names: Sequence[str], path: Path, outputs: files.Outputs) -> int:
    """Write CSV or Parquet, as the path's ending says, and return the number of rows."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, and {path.name} does not")
    is_csv = path.suffix.lower() == ".csv"
    sizes, columns = _layout(result, names)
    blocks = (_block(result, columns, region, is_csv) for region in _regions(sizes))
    first = next(blocks)
    with outputs.writing(path) as file:
        schema = first.schema.with_metadata(_metadata(result, columns))
        with (pa.csv.CSVWriter if is_csv else pa.parquet.ParquetWriter)(file, schema) as writer:
            for block in chain([first], blocks):
                writer.write_table(block)
    return math.prod(sizes.values())


def _layout(result: xr.Dataset, names: Sequence[str]) -> tuple[dict[str, int], list[str]]:
    """The dimensions that the rows run over, and the columns."""
    axes = [dim for dim in result.attrs["axes"] if dim in result.dims]
    inner = {str(name): [str(dim) for dim in values.dims if dim not in axes] for name, values in result.items()}
    variables = [*dict.fromkeys(spelt("variable", name, result) for name in names)]
    if variables:
        deepest = max(variables, key=lambda name: len(inner[name]))
        for name in variables:
            if not {*inner[name]} <= {*inner[deepest]}:
                raise InputError(f"{name} and {deepest} have different rows; export them one at a time")
        dims = [dim for dim in axes if any(dim in result[name].dims for name in variables)] + inner[deepest]
    else:
        variables, dims = sorted(name for name in inner if not inner[name]), axes
    following = sorted(str(name) for name, label in result.coords.items() if label.dims and {*label.dims} <= {*dims})
    labels = [name for dim in dims for name in members(result, dim)]
    return {dim: result.sizes[dim] for dim in dims}, [*dict.fromkeys([*labels, *following, *variables])]


def _regions(sizes: dict[str, int]) -> Iterator[dict[str, slice]]:
    """In row order, each of at most BLOCK_ROWS rows."""
    room, cuts = BLOCK_ROWS, {}
    for dim, size in reversed(sizes.items()):
        cuts[dim] = [slice(start, min(size, start + room)) for start in range(0, size, room)]
        room = max(1, room // size)
    return (dict(zip(sizes, region, strict=True)) for region in product(*(cuts[dim] for dim in sizes)))


def _block(result: xr.Dataset, columns: Sequence[str], region: dict[str, slice], is_csv: bool) -> pa.Table:
    shape = {dim: cut.stop - cut.start for dim, cut in region.items()}
    arrays = {}
    for name in columns:
        part = result.variables[name].isel(region, missing_dims="ignore")
        values = part.values.ravel()
        rows = xr.Variable(part.dims, np.arange(part.size).reshape(part.shape)).set_dims(shape).values.ravel()
        for heading, array in _arrays(name, values, is_csv).items():
            arrays[_as_text(heading) if is_csv else heading] = array.take(rows)
    return pa.table(arrays)


def _arrays(name: str, values: Any, is_csv: bool) -> dict[str, pa.Array]:
    if values.dtype.kind == "c":
        values = np.where(np.isnan(values), complex(np.nan, np.nan), values)  # padding may be NaN + 0j
        return _arrays(f"{name}_real", values.real, is_csv) | _arrays(f"{name}_imag", values.imag, is_csv)
    if values.dtype.kind in "biuf":
        return {name: pa.array(values, from_pandas=True)}  # NaN becomes an empty cell
    return {name: pa.array([_as_text(str(text)) if is_csv else str(text) for text in values], pa.string())}


def _as_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, even in quotes."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text


def _metadata(result: xr.Dataset, columns: Sequence[str]) -> dict[str, str]:
    described = {name: {fact: result[name].attrs.get(fact) for fact in ("units", "long_name")} for name in columns}
    return {"maker": files.maker(result.attrs), "result": json.dumps(result.attrs), "columns": json.dumps(described)}
