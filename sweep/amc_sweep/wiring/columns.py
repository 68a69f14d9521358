"""Columns: a value at every point of a grid.

A column is an `xarray.DataArray` along only the axes that it depends on, so arithmetic and comparisons work on it.
NaN stands for "no value here", and reaches a function as None.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from amc_sweep.core.distinct import distinct
from amc_sweep.core.nodes import DataFile, Effort, Node
from amc_sweep.wiring.parameters import Option

Column: TypeAlias = xr.DataArray
Value: TypeAlias = "Column | float | str | Node | DataFile | Effort | Option | Sequence[Value] | None"


def each(function: Callable[..., Any], /, *columns: Value, **named: Value) -> Column:
    """Apply a plain function at every point of the grid, calling it once for each distinct set of arguments.

    Arguments are columns or plain values. The result has every axis that any of them has.

    >>> each(lambda n, unit: f"{n} {unit}", Column([1.0, 2.5], dims="x"), unit="dB").values.tolist()
    ['1 dB', '2.5 dB']
    """

    def call(values: Sequence[Any]) -> Any:
        given = [plain(value) for value in values]
        result = function(*given[: len(columns)], **dict(zip(named, given[len(columns) :], strict=True)))
        return plain(result) if isinstance(result, xr.DataArray) else result

    arguments = [*columns, *named.values()]
    if not any(isinstance(argument, xr.DataArray) and argument.dims for argument in arguments):
        return as_column(call(arguments))
    index, combinations = number_points([as_column(argument) for argument in arguments])
    results = array_of([call(values) for values in zip(*combinations, strict=True)])
    return xr.DataArray(results[index.values.ravel()].reshape(index.shape), dims=index.dims)


def only(column: Value, where: Value) -> Column:
    """A column with no value outside a condition. Points that then differ in nothing else become one cell.

    Unlike `Column.where`, it also takes columns of stages and functions.

    >>> only("a key", where=Column([True, False], dims="x")).notnull().values.tolist()
    [True, False]
    """
    return each(lambda value, keep: value if keep else None, column, where)


def either(condition: Value, then: Value, otherwise: Value) -> Column:
    """`then` where the condition holds, and `otherwise` elsewhere. One that is taken nowhere adds no axes.

    >>> either(Column([True, False], dims="x"), "keyed", "plain").values.tolist()
    ['keyed', 'plain']
    """
    holds = each(bool, condition)
    branches = then if holds.any() else None, None if holds.all() else otherwise
    return each(lambda holds, then, otherwise: then if holds else otherwise, holds, *branches)


def choose(name: Value, /, **columns: Value) -> Column:
    """At each point, the column that `name` names there.

    >>> choose(Column(["dft", "iq"], dims="features"), iq=1, dft=2).values.tolist()
    [2, 1]
    """
    return each(lambda name, /, **values: values[name], name, **columns)


def first_given(*columns: Value) -> Column:
    """At each point, the first of the columns that has a value there.

    >>> first_given(Column([np.nan, 0], dims="x"), 7).values.tolist()
    [7, 0]
    """
    return each(lambda *values: next((value for value in values if value is not None), None), *columns)


def attribute(column: Value, name: str) -> Column:
    """An attribute of each point's object, as in `attribute(p.options("attack"), "kind")`. A name may have dots."""
    return each(lambda value: None if value is None else attrgetter(name)(value), column)


def together(*columns: Value) -> Column:
    """A column of tuples, for an argument that is a list.

    >>> together(Column([1, 2], dims="x"), "a").values.tolist()
    [(1, 'a'), (2, 'a')]
    """
    return each(lambda *values: values, *columns)


def number_points(columns: Sequence[Column]) -> tuple[Column, list[NDArray[Any]]]:
    """`distinct`, for columns along named axes."""
    dims = list(dict.fromkeys(dim for column in columns for dim in column.dims))
    numbers, combinations = distinct([column.variable.set_dims(dims).values for column in columns])
    return xr.DataArray(numbers, dims=dims), combinations


def as_column(value: object) -> Column:
    if isinstance(value, xr.DataArray):
        return value
    return xr.DataArray(array_of([plain(value) if isinstance(value, list | tuple) else value]).reshape(()))


def array_of(values: Sequence[Any]) -> NDArray[Any]:
    """A flat array: numeric, with NaN for None, where that is possible, and else of objects."""
    if all(value is None or isinstance(value, int | float | np.number | np.bool_) for value in values):
        return np.array([np.nan if value is None else value for value in values])
    return np.fromiter(values, object, len(values))


def plain(value: Any) -> Any:
    """The one Python spelling of a value, so that 10, 10.0 and a column of that one value are the same argument."""
    if isinstance(value, np.generic | xr.DataArray):
        value = value.item()
    if isinstance(value, float):
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value
