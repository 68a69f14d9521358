"""Sizes up the planning of a large grid from a thinned copy, so that one that cannot fit is refused at once."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from amc_sweep.core.errors import InputError
from amc_sweep.core.memory import THIN_THE_GRID, free_memory_bytes, size
from amc_sweep.core.nodes import Node, all_nodes
from amc_sweep.grids.grid import Grid
from amc_sweep.planning.values import Field
from amc_sweep.wiring.columns import Column, as_column
from amc_sweep.wiring.stages import Table
from amc_sweep.wiring.study import Variable

_PLAINLY_SMALL = 10_000  # points
_SHORT_AXIS, _THINNED = 16, 4  # values
_NODE_BYTES = 3000
_BUFFER_BYTES = 0.3e9  # batches, row files and chunks on their way
_RUNNING_BYTES_PER_CELL = 40  # in the scheduler's queues and the writer's notes


def require_room_to_plan(grid: Grid, wire: Callable[[Grid], list[Variable]]) -> None:
    if (points := math.prod(grid.sizes.values())) <= _PLAINLY_SMALL:
        return
    thin = {dim: _THINNED for dim, count in grid.sizes.items() if count > _SHORT_AXIS and dim not in grid.lists}
    variables = wire(_thinned(grid, thin))
    nodes = sample = _node_counts(variables)
    for dim in thin:  # an axis multiplies the kinds of node of which there are fewer without it
        fewer, factor = _node_counts(wire(_thinned(grid, thin | {dim: _THINNED - 1}))), grid.sizes[dim] / _THINNED
        nodes = {kind: count * (factor if fewer.get(kind, 0) < sample[kind] else 1) for kind, count in nodes.items()}
    needed = planning_bytes(variables, grid.sizes) + _NODE_BYTES * sum(nodes.values())
    needed += running_bytes(
        _fields(variables, grid.sizes), cells=sum(points for points, _ in _shapes(variables, grid.sizes))
    )
    if needed > (free := free_memory_bytes()):
        raise InputError(
            f"a grid of {points:,} points needs about {size(needed)} of memory, and {size(free)} is free; "
            + THIN_THE_GRID
        )


def running_bytes(fields: Iterable[Field], cells: int) -> float:
    """What the driver takes once the sweep runs, beyond its plan."""
    held = sum(field.total_bytes for field in fields if not field.is_bulky)
    return _BUFFER_BYTES + held + _RUNNING_BYTES_PER_CELL * cells


def planning_bytes(variables: Iterable[Variable], sizes: Mapping[str, int]) -> float:
    """If no two points share a cell: what all tables keep, and what the largest takes for a moment."""
    shapes = _shapes(variables, sizes)
    kept = sum(points * (12 + 8 * columns) for points, columns in shapes)
    return kept + max((points * (100 + 16 * columns) for points, columns in shapes), default=0)


def sources_of(variables: Iterable[Variable]) -> tuple[list[Table], list[Column]]:
    """Their tables, and their columns of artifacts."""
    sources = {id(variable.source): variable.source for variable in variables if variable.field}.values()
    tables = [source for source in sources if isinstance(source, Table)]
    return tables, [as_column(source) for source in sources if not isinstance(source, Table)]


def _shapes(variables: Iterable[Variable], sizes: Mapping[str, int]) -> list[tuple[int, int]]:
    return [(table.points(sizes), len(table.columns)) for table in sources_of(variables)[0]]


def _fields(variables: Iterable[Variable], sizes: Mapping[str, int]) -> Iterator[Field]:
    for variable in variables:
        if isinstance(variable.source, Table):
            inner_shape = tuple(map(len, variable.inner.values()))
            yield Field(variable.source.points(sizes), inner_shape, np.dtype(variable.dtype))


def _thinned(grid: Grid, counts: Mapping[str, int]) -> Grid:
    kept = {dim: np.linspace(0, grid.sizes[dim] - 1, _THINNED, dtype=int)[-count:] for dim, count in counts.items()}
    return replace(grid, values={name: own.isel(kept, missing_dims="ignore") for name, own in grid.values.items()})


def _node_counts(variables: list[Variable]) -> dict[str, float]:
    tables, artifacts = sources_of(variables)
    columns = [*(table.groups for table in tables), *artifacts]
    nodes = all_nodes(value for column in columns for value in column.values.flat if isinstance(value, Node))
    return dict(Counter(node.code.reference for node in nodes))
