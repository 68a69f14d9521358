"""Sizes up the planning of a large grid from a thinned copy, so that one that cannot fit is refused at once."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from amc_sweep.core.errors import InputError
from amc_sweep.core.memory import THIN_THE_GRID, free_memory_bytes, size
from amc_sweep.core.nodes import Node, all_nodes
from amc_sweep.grids.grid import Grid
from amc_sweep.wiring.columns import Column
from amc_sweep.wiring.stages import Table

Wired = tuple[list[Table], list[Column]]  # a study's tables, and its columns of artifacts

_PLAINLY_SMALL = 10_000  # points
_SHORT_AXIS, _THINNED = 16, 4  # values
_NODE_BYTES = 3000


def require_room_to_plan(grid: Grid, wire: Callable[[Grid], Wired]) -> None:
    if (points := math.prod(grid.sizes.values())) <= _PLAINLY_SMALL:
        return
    thin = {dim: _THINNED for dim, count in grid.sizes.items() if count > _SHORT_AXIS}
    wired = wire(_thinned(grid, thin))
    nodes = sample = _node_counts(wired)
    for dim in thin:  # an axis multiplies the kinds of node of which there are fewer without it
        fewer, factor = _node_counts(wire(_thinned(grid, thin | {dim: _THINNED - 1}))), grid.sizes[dim] / _THINNED
        nodes = {kind: count * (factor if fewer.get(kind, 0) < sample[kind] else 1) for kind, count in nodes.items()}
    needed = planning_bytes(wired[0], grid.sizes) + _NODE_BYTES * sum(nodes.values())
    if needed > (free := free_memory_bytes()):
        raise InputError(
            f"planning {points:,} points needs about {size(needed)} of memory, and {size(free)} is free; "
            + THIN_THE_GRID
        )


def planning_bytes(tables: Iterable[Table], sizes: Mapping[str, int]) -> float:
    """If no two points share a cell: what all tables keep, and what the largest takes for a moment."""
    shapes = [(math.prod(sizes[dim] for dim in table.dims), len(table.columns)) for table in tables]
    kept = sum(points * (12 + 8 * columns) for points, columns in shapes)
    return kept + max((points * (100 + 16 * columns) for points, columns in shapes), default=0)


def _thinned(grid: Grid, counts: Mapping[str, int]) -> Grid:
    kept = {dim: np.linspace(0, grid.sizes[dim] - 1, _THINNED, dtype=int)[-count:] for dim, count in counts.items()}
    return replace(grid, values={name: own.isel(kept, missing_dims="ignore") for name, own in grid.values.items()})


def _node_counts(wired: Wired) -> dict[str, float]:
    columns = [*(table.groups for table in wired[0]), *wired[1]]
    nodes = all_nodes(value for column in columns for value in column.values.flat if isinstance(value, Node))
    return dict(Counter(node.code.reference for node in nodes))
