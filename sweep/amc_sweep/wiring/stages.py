"""How a study wires columns to functions. Nothing here runs them: it only says which cells a grid has."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from amc_sweep.core.code import Code, fingerprint
from amc_sweep.core.nodes import Artifact, Bound, Effort, Group, Refusal, Stage, Warm
from amc_sweep.wiring.columns import Column, Value, as_column, each

_UNKNOWN = Effort()


@dataclass(frozen=True, eq=False)
class Table:
    """What calling a `TableStage` returns: the row that each point asks for, as a group and the columns' values.

    Pass it to `Variable`, with the name of one of the function's outputs or with "status".
    """

    stage: Stage
    groups: Column
    columns: list[Column]

    def points(self, sizes: Mapping[str, int]) -> int:
        """At how many it has a row, in a grid whose axes have these sizes."""
        return math.prod(sizes[str(dim)] for dim in {dim for own in (self.groups, *self.columns) for dim in own.dims})


class ArtifactStage(Stage):
    """A function that returns a dict of arrays, such as frames or weights, stored as one file for each cell.

    Args:
        name: Its name in plans, logs and the dashboard.
        code: The function, as "module:function".
        gpu: Whether it may run on a GPU.
        on_driver: Whether it reads the user's own files, and so runs in the submitting process.
        trains: Whether its cells are models. Each one's curves are then finished before the next is begun.
        kept: Whether its cells are precious, as a training's always are. The result then holds them, for
            `sweep extract`, and pruning asks before it deletes one.
        rebuilt_by: The arguments, bound functions, whose source is kept with each such cell.
        sized_by: The parameters that a user should lower if a cell's `Effort` does not fit in memory.
        timings: The arrays that hold times, and so differ between two builds that are otherwise the same.

    Call it with the function's arguments as columns, optionally after an `Effort`. That gives a column of
    artifacts, which reach any later stage as their dicts of arrays.
    """

    def __call__(self, effort: Value = _UNKNOWN, /, **arguments: Value) -> Column:
        return _parcels(Artifact, self, effort, arguments)


class TableStage(Stage):
    """A function of many cheap cells at once, such as accuracies along a curve.

    Args:
        name: Its name in plans, logs and the dashboard.
        code: The function, as "module:function".
        columns: The arguments that it gets as float arrays of shape (rows,), with NaN for no value. It returns a dict
            of arrays of shape (rows, …). A row's values must depend on no other row.
        gpu: Whether it may run on a GPU.

    Call it with the function's arguments as columns, optionally after the `Effort` of one row.
    """

    def __call__(self, effort: Value = _UNKNOWN, /, **arguments: Value) -> Table:
        if not self.columns:
            raise ValueError(f"the table {self.name} needs at least one column")
        columns = [as_column(arguments.pop(name)).astype(np.float64, copy=False) for name in self.columns]
        return Table(self, _parcels(Group, self, effort, arguments), columns)


def bind(code: Value, /, **arguments: Value) -> Column:
    """A function with some arguments filled in, to pass to a stage. Its code joins the stage's cache key.

    `code` is "module:function", or a column of such names or of functions that are bound in part. Where it has no
    value, neither has the result.
    """
    return _calls(Bound, code, arguments)


def warm(code: Value, /, **arguments: Value) -> Column:
    """A function's result, which each worker computes once and keeps, such as a network built from its weights.

    It is never stored, and must not be changed by the stages that receive it. `code` is as for `bind`.
    """
    return _calls(Warm, code, arguments)


def refusal(message: Value, parameter: str | None = None) -> Column:
    """An argument that cannot be had. If a variable turns out to need it, the grid is refused at `parameter`'s line."""
    return each(lambda message: Refusal(Code("", ()), {"message": message, "parameter": parameter}), message)


def _calls(kind: type[Bound | Warm], code: Value, arguments: dict[str, Value]) -> Column:
    def call(code: str | Bound | None, /, **given: Any) -> Bound | Warm | None:
        if isinstance(code, Bound):
            return kind(code.code, {**code.arguments, **given})
        return None if code is None else kind(fingerprint(code), given)

    return each(call, code, **arguments)


def _parcels(kind: type[Artifact | Group], stage: Stage, effort: Value, arguments: dict[str, Value]) -> Column:
    if isinstance(effort, xr.DataArray):  # it must give the result no axis that the arguments lack
        dims = {dim for argument in arguments.values() if isinstance(argument, xr.DataArray) for dim in argument.dims}
        effort = effort.isel({dim: 0 for dim in effort.dims if dim not in dims})
    return each(lambda effort, /, **given: kind(fingerprint(stage.code), given, stage, effort), effort, **arguments)
