"""Turns a grid into its distinct cells, and says which cell each entry of the result comes from."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from amc_sweep.caching.cache import Cache
from amc_sweep.caching.storage import locate
from amc_sweep.core.distinct import distinct
from amc_sweep.core.errors import InputError, SweepError, describe
from amc_sweep.core.nodes import Artifact, Parcel
from amc_sweep.grids.grid import Grid, read_grid
from amc_sweep.grids.request import Request
from amc_sweep.planning.ledger import Ledger
from amc_sweep.planning.outputs import Output
from amc_sweep.planning.settings import Settings
from amc_sweep.planning.trainings import notes_on_trainings
from amc_sweep.wiring.columns import as_column, plain
from amc_sweep.wiring.stages import Table
from amc_sweep.wiring.study import Variable


class Plan:
    """`ledgers` holds the stages, and `parcels` the artifacts and groups, each after what it depends on."""

    def __init__(self, grid: Grid, cache: Cache) -> None:
        self.grid, self.cache = grid, cache
        self.settings = Settings(grid, cache)
        try:
            variables = grid.study.wire(self.settings)
            _refuse_name_clashes(variables, grid)
        except InputError as error:
            raise grid.blame(error) from None
        except SweepError:
            raise
        except Exception as error:
            raise InputError(f"the study {grid.study.name} cannot wire this grid: {describe(error)}") from error
        sources = {id(v.source): v.source for v in variables.values() if v.field}
        tables = [source for source in sources.values() if isinstance(source, Table)]
        columns = [as_column(source) for source in sources.values() if not isinstance(source, Table)]
        self.shown = {artifact for column in columns for artifact in _artifacts_in(column)}
        groups = [group for table in tables for group in pd.unique(table.groups)]
        self.parcels = _in_dependency_order([*groups, *sorted(self.shown, key=lambda artifact: artifact.cache_key)])
        self.ledgers: dict[str, Ledger] = {}
        self._indices: dict[Table, xr.DataArray] = {}
        for stage in dict.fromkeys(parcel.stage for parcel in self.parcels):
            if stage.name in self.ledgers:
                raise InputError(f"the study {grid.study.name} has two stages called {stage.name}")
            own = [table for table in tables if table.stage == stage]
            parcels = [parcel for parcel in self.parcels if parcel.stage == stage]
            self.ledgers[stage.name] = self._merge(own) if own else Ledger(stage, parcels, [1] * len(parcels), {})
        self.outputs = {name: self._output(variable) for name, variable in variables.items()}

    @cached_property
    def idle_axes(self) -> list[str]:
        """The axes along which nothing changes."""

        def varies(index: xr.DataArray, dim: str) -> bool:
            return dim in index.dims and not index.broadcast_equals(index.isel({dim: 0}))

        indices = {id(output.index): output.index for output in self.outputs.values()}.values()
        return [d for d, size in self.grid.sizes.items() if size > 1 and not any(varies(i, d) for i in indices)]

    def coordinates(self, parcel: Parcel, cell: int) -> dict[str, Any]:
        """The first grid point that needs a cell, along the axes that set it apart from other points."""
        for output in self.outputs.values():
            ledger = output.ledger
            if ledger is None:
                continue
            affected = np.zeros(len(ledger.status) + 1, bool)
            if parcel in ledger.cells:
                affected[cell] = True
            else:
                for other, cells in ledger.cells.items():
                    affected[cells] = parcel.cache_key in other.ancestors
            points = output.index.copy(data=affected[output.index.values])
            if points.any():
                first = dict(zip(points.dims, np.unravel_index(points.values.argmax(), points.shape), strict=True))
                line = {dim: points.isel({d: i for d, i in first.items() if d != dim}) for dim in first}
                return {
                    name: plain(values.values[first[dim]])
                    for name, values in self.grid.values.items()
                    for dim in values.dims
                    if dim in first and (points.sizes[dim] == 1 or not line[dim].all())
                }
        return {}

    def _merge(self, tables: list[Table]) -> Ledger:
        """Join what several calls ask of one table stage, with each group's rows together."""
        stage = tables[0].stage
        group_numbers, groups = pd.factorize(np.concatenate([table.groups for table in tables]))
        columns = [np.concatenate(parts) for parts in zip(*(table.columns for table in tables), strict=True)]
        rows = np.arange(len(group_numbers))
        if len(tables) > 1:
            rows, (group_numbers, *columns) = distinct([group_numbers, *columns])
        order = np.argsort(group_numbers, kind="stable")
        cell_of_row = np.empty(len(order), np.int32)
        cell_of_row[order] = np.arange(len(order))
        for table, own in zip(tables, np.split(rows, np.cumsum([len(t.groups) for t in tables])), strict=False):
            self._indices[table] = self._in_grid_order(table.index.copy(data=cell_of_row[own][table.index.values]))
        named = {name: column[order] for name, column in zip(stage.columns, columns, strict=True)}
        return Ledger(stage, list(groups), np.bincount(group_numbers).tolist(), named)

    def _output(self, variable: Variable) -> Output:
        if isinstance(variable.source, Table):
            output = Output(variable, self._indices[variable.source], self.ledgers[variable.source.stage.name])
        else:
            column = self._in_grid_order(as_column(variable.source))
            if variable.field is None:
                return Output(variable, column, None)
            artifacts = _artifacts_in(column)
            ledger = self.ledgers[artifacts[0].stage.name] if artifacts else Ledger.empty()
            codes, _ = pd.factorize(column.values.ravel())
            cells = np.array([ledger.cells[artifact].start for artifact in artifacts] + [-1])
            output = Output(variable, column.copy(data=cells[codes].reshape(column.shape)), ledger)
        if output.ledger and not output.is_status:
            output.ledger.track(str(variable.field), output.inner_shape, variable.dtype)
        return output

    def _in_grid_order(self, column: xr.DataArray) -> xr.DataArray:
        return column.transpose(*(dim for dim in self.grid.sizes if dim in column.dims))


def make_plan(request: Request, cache: str, say: Callable[[str], None]) -> Plan:
    plan = Plan(read_grid(request), Cache(locate(cache)))
    for note in [*plan.settings.notes, *notes_on_trainings(plan.parcels, plan.outputs.values(), plan.grid.sizes)]:
        say(note)
    for name in plan.settings.unused():
        say(f"{plan.grid.places[name]}: {name} affects nothing, since this grid chooses no option that takes it")
    for axis in plan.idle_axes:
        say(f"{plan.grid.places.get(axis, request.source)}: the axis {axis} affects nothing in this grid")
    return plan


def _artifacts_in(column: xr.DataArray) -> list[Artifact]:
    return list(pd.factorize(column.values.ravel())[1])


def _in_dependency_order(wanted: Iterable[Parcel]) -> list[Parcel]:
    depths: dict[Parcel, int] = {}

    def depth(parcel: Parcel) -> int:
        if parcel not in depths:
            sources = sorted(parcel.inputs, key=lambda source: source.cache_key)
            depths[parcel] = 1 + max(map(depth, sources), default=0)
        return depths[parcel]

    for parcel in wanted:
        depth(parcel)
    return sorted(
        depths, key=lambda parcel: (not isinstance(parcel, Artifact), isinstance(parcel, Artifact) and depths[parcel])
    )


def _refuse_name_clashes(variables: Mapping[str, Variable], grid: Grid) -> None:
    own = {*variables, *(dim for variable in variables.values() for dim in variable.inner)}
    for name in sorted(own & {*grid.study.parameters, *grid.sizes}):
        raise InputError(f"{name} already names a part of the result; call the group or parameter otherwise")
