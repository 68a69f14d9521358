"""How a study wires parameters to stages.

A column is a DataArray along the axes that it depends on, or a plain value. NaN in a column, as
`.where` and `only` leave it, reaches a function as None. Every call here runs once for each distinct
combination of its arguments, so an argument that is masked or never passed costs nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from amc_sweep.code import fingerprint
from amc_sweep.distinct import distinct
from amc_sweep.nodes import Artifact, Bound, Effort, Group, Stage, Warm

Column: TypeAlias = Any
_UNKNOWN = Effort()


@dataclass(frozen=True, eq=False)
class Table:
    """The distinct rows that a table stage is asked for, and which one each grid point uses."""

    stage: Stage
    index: xr.DataArray
    groups: NDArray[Any]
    columns: list[NDArray[np.float64]]


class ArtifactStage(Stage):
    """A stage whose function returns a dict of arrays, stored as one file for each cell."""

    def __call__(self, effort: Column = _UNKNOWN, /, **arguments: Column) -> Column:
        return _jobs(Artifact, self, effort, arguments)


class TableStage(Stage):
    """A stage whose function takes its `columns` as float arrays and returns a dict of columns."""

    def __call__(self, effort: Column = _UNKNOWN, /, **arguments: Column) -> Table:
        if not self.columns:
            raise ValueError(f"the table {self.name} needs at least one column")
        columns = [as_column(arguments.pop(name)).astype(np.float64) for name in self.columns]
        groups = _jobs(Group, self, effort, arguments)
        index, (group_of_row, *rows) = number_points([as_column(groups), *columns])
        return Table(self, index, group_of_row, rows)


def _jobs(kind: type[Artifact | Group], stage: Stage, effort: Column, arguments: dict[str, Column]) -> Column:
    if isinstance(effort, xr.DataArray):  # it must give the result no axis that the arguments lack
        dims = {dim for argument in arguments.values() if isinstance(argument, xr.DataArray) for dim in argument.dims}
        effort = effort.isel({dim: 0 for dim in effort.dims if dim not in dims})
    return each(lambda effort, /, **given: kind(fingerprint(stage.code), given, stage, effort), effort, **arguments)


def bind(code: str, /, **arguments: Column) -> Column:
    """A function with some arguments filled in, to pass to a stage. Its code joins the stage's key."""
    return each(lambda **given: Bound(fingerprint(code), given), **arguments)


def warm(code: str, /, **arguments: Column) -> Column:
    """A value that each worker computes once and keeps, such as a network built from its weights."""
    return each(lambda **given: Warm(fingerprint(code), given), **arguments)


def only(column: Column, where: Column) -> Column:
    """A column with no value outside a condition. Unlike `.where`, it also takes 0-d columns of objects."""
    return each(lambda value, keep: value if keep else None, column, where)


def each(function: Callable[..., Any], /, *columns: Column, **named: Column) -> Column:
    """Apply a plain function at every grid point, calling it once for each distinct set of arguments.

    >>> each(lambda n, unit: f"{n} {unit}", xr.DataArray([1.0, 2.5], dims="x"), unit="dB").values.tolist()
    ['1 dB', '2.5 dB']
    """

    def call(values: Sequence[Any]) -> Any:
        given = [plain(value) for value in values]
        return function(*given[: len(columns)], **dict(zip(named, given[len(columns) :], strict=True)))

    arguments = [*columns, *named.values()]
    if not any(isinstance(argument, xr.DataArray) for argument in arguments):
        return call(arguments)
    index, combinations = number_points([as_column(argument) for argument in arguments])
    results = array_of([call(values) for values in zip(*combinations, strict=True)])
    return xr.DataArray(results[index.values.ravel()].reshape(index.shape), dims=index.dims)


def number_points(columns: Sequence[xr.DataArray]) -> tuple[xr.DataArray, list[NDArray[Any]]]:
    """`distinct`, for columns along named axes."""
    dims = list(dict.fromkeys(dim for column in columns for dim in column.dims))
    numbers, combinations = distinct([column.variable.set_dims(dims).values for column in columns])
    return xr.DataArray(numbers, dims=dims), combinations


def as_column(value: Column) -> xr.DataArray:
    return value if isinstance(value, xr.DataArray) else xr.DataArray(array_of([value]).reshape(()))


def array_of(values: Sequence[Any]) -> NDArray[Any]:
    """A flat array: numeric, with NaN for None, where that is possible, and else of objects."""
    if all(value is None or isinstance(value, int | float | np.number | np.bool_) for value in values):
        return np.array([np.nan if value is None else value for value in values])
    return np.fromiter(values, object, len(values))


def plain(value: Any) -> Any:
    """The one Python spelling of a value, so that 10 and 10.0 are the same argument."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return None if np.isnan(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value
