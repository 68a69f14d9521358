"""Sweeps a parameter that is a list. The study is wired once for each named list, and its variables are stacked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from amc_sweep.grids.grid import Grid
from amc_sweep.planning.outputs import Output
from amc_sweep.wiring.columns import Column, array_of, as_column


def variants_of(grid: Grid) -> list[Grid]:
    """A grid for each combination of the named lists, in which those are fixed. Without any, just the grid."""
    combinations = product(*(lists.values() for lists in grid.lists.values()))
    fixed = ({name: as_column(own) for name, own in zip(grid.lists, chosen, strict=True)} for chosen in combinations)
    return [replace(grid, values={**grid.values, **values}, lists={}) for values in fixed]


def stacked(columns: Sequence[Column], grid: Grid) -> Column:
    """One column from those of the variants, along only the axes of names that change it."""
    if len(columns) == 1:
        return columns[0]
    aligned = xr.broadcast(*columns)
    shape = (*map(len, grid.lists.values()), *aligned[0].shape)
    whole = xr.DataArray(np.stack([own.values for own in aligned]).reshape(shape), dims=[*grid.lists, *aligned[0].dims])
    for dim in grid.lists:
        if whole.sizes[dim] > 1 and whole.broadcast_equals(whole.isel({dim: 0})):
            whole = whole.isel({dim: 0})
    return whole.transpose(*grid.sizes, ..., missing_dims="ignore")


def joined(outputs: Sequence[Output | None], grid: Grid) -> Output:
    """One variable from those of the variants. Its inner labels are all that any of them has."""
    present = [output for output in outputs if output]
    if len(outputs) == 1:
        return present[0]
    first = next((output for output in present if output.ledger and output.ledger.cells), present[0])
    inner: dict[str, Sequence[Any]] = {
        dim: list(dict.fromkeys(label for output in present for label in output.variable.inner[dim]))
        for dim in first.variable.inner
    }
    orders = {dim: stacked([_order(own, dim, inner) for own in outputs], grid) for dim in inner}
    index = stacked([own.index if own else as_column(-1 if first.ledger else np.nan) for own in outputs], grid)
    index = xr.broadcast(index, *(order.isel({dim: 0}) for dim, order in orders.items()))[0]
    moved = {dim: order for dim, order in orders.items() if (order != np.arange(order.shape[-1])).any()}
    return Output(
        replace(first.variable, inner=inner), index.transpose(*grid.sizes, missing_dims="ignore"), first.ledger, moved
    )


def resolved(variants: Sequence[Mapping[str, Column]], grid: Grid) -> dict[str, Column]:
    """Every parameter as the result records it. One with named lists has the names."""
    names = {name: xr.DataArray(array_of(list(lists)), dims=name) for name, lists in grid.lists.items()}
    return {
        name: names[name] if name in names else stacked([own[name] for own in variants], grid) for name in variants[0]
    }


def _order(output: Output | None, dim: str, inner: Mapping[str, Sequence[Any]]) -> Column:
    """Where each of all the labels is among one variant's, or −1."""
    own = {label: position for position, label in enumerate(output.variable.inner[dim])} if output else {}
    return xr.DataArray([own.get(label, -1) for label in inner[dim]], dims=dim)
