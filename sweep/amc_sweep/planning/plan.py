"""Turns a grid into its distinct cells, and says which cell each entry of the result comes from."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from amc_sweep.caching.cache import Cache
from amc_sweep.caching.storage import locate
from amc_sweep.core import code
from amc_sweep.core.distinct import distinct
from amc_sweep.core.errors import InputError, SweepError, describe
from amc_sweep.core.nodes import Artifact, Parcel, Refusal, all_nodes
from amc_sweep.grids.grid import Grid, read_grid
from amc_sweep.grids.request import Request
from amc_sweep.planning import uses, variants
from amc_sweep.planning.ledger import Ledger
from amc_sweep.planning.outlook import planning_bytes, require_room_to_plan, sources_of
from amc_sweep.planning.outputs import Output
from amc_sweep.planning.places import Places
from amc_sweep.planning.settings import Settings
from amc_sweep.planning.trainings import notes_on_trainings
from amc_sweep.wiring.columns import as_column, number_points, plain
from amc_sweep.wiring.stages import Table
from amc_sweep.wiring.study import Variable

_LONGEST_LISTED_AXIS = 1000


class Plan:
    """`ledgers` holds the stages, and `parcels` the artifacts and groups, each after what it depends on."""

    def __init__(self, grid: Grid, cache: Cache) -> None:
        self.grid, self.cache = grid, cache
        require_room_to_plan(grid, lambda thinned: _all_of(_wire(thinned, cache)[1]))
        self._variants, wirings = _wire(grid, cache)
        self.settings = self._variants[0]
        tables, columns = sources_of(_all_of(wirings))
        self.memory_bytes = planning_bytes(_all_of(wirings), grid.sizes)
        self.shown = {artifact for column in columns for artifact in _artifacts_in(column)}
        groups = [group for table in tables for group in distinct([table.groups.values])[1][0]]
        self.parcels = _in_dependency_order([*groups, *sorted(self.shown, key=lambda artifact: artifact.cache_key)])
        for node in sorted(
            (own for own in all_nodes(self.parcels) if isinstance(own, Refusal)), key=lambda own: own.cache_key
        ):
            raise grid.blame(InputError(**node.arguments))
        self.ledgers: dict[str, Ledger] = {}
        self._indices: dict[Table, xr.DataArray] = {}
        for stage in dict.fromkeys(parcel.stage for parcel in self.parcels):
            if stage.name in self.ledgers:
                raise InputError(f"the study {grid.study.name} has two stages called {stage.name}")
            own = [table for table in tables if table.stage == stage]
            parcels = [parcel for parcel in self.parcels if parcel.stage == stage]
            self.ledgers[stage.name] = self._merge(own) if own else Ledger(stage, parcels, [1] * len(parcels), {})
        self.outputs = {
            name: variants.joined([self._output(own[name]) if name in own else None for own in wirings], grid)
            for name in dict.fromkeys(name for own in wirings for name in own)
        }
        for name, output in self.outputs.items():
            if output.ledger and not output.is_status:
                if not all(name in own for own in wirings):
                    output.ledger.optional.add(str(output.variable.field))
                output.ledger.track(str(output.variable.field), output.inner_shape, output.variable.dtype)

    @cached_property
    def idle_axes(self) -> list[str]:
        """The axes along which nothing changes."""

        def varies(index: xr.DataArray, dim: str) -> bool:
            return dim in index.dims and not index.broadcast_equals(index.isel({dim: 0}))

        indices = {id(output.index): output.index for output in self.outputs.values()}.values()
        return [d for d, size in self.grid.sizes.items() if size > 1 and not any(varies(i, d) for i in indices)]

    @cached_property
    def places(self) -> Places:
        return Places(self.outputs.values(), self.grid.values)

    @cached_property
    def resolved(self) -> dict[str, xr.DataArray]:
        return variants.resolved([settings.as_resolved() for settings in self._variants], self.grid)

    def listed(self) -> dict[str, Any]:
        """The same, as JSON takes it."""

        def describe(values: xr.DataArray) -> object:
            if values.size > _LONGEST_LISTED_AXIS:
                return f"{values.size:,} values"
            return [plain(value) for value in values.values.flat] if values.dims else plain(values)

        return {name: describe(values) for name, values in self.resolved.items()} | self.grid.lists

    def _merge(self, tables: list[Table]) -> Ledger:
        """Join what several calls ask of one table stage, with each group's rows together."""
        stage = tables[0].stage
        indices, asked = zip(*(number_points([table.groups, *table.columns]) for table in tables), strict=True)
        group_of_row, *columns = (
            np.concatenate(parts) if parts[1:] else parts[0] for parts in zip(*asked, strict=True)
        )
        group_numbers, [groups] = distinct([group_of_row])
        rows = np.arange(len(group_numbers))
        if len(tables) > 1:
            rows, (group_numbers, *columns) = distinct([group_numbers, *columns])
        order = np.argsort(group_numbers, kind="stable")
        cell_of_row = np.empty(len(order), np.int32)
        cell_of_row[order] = np.arange(len(order))
        for table, index, own in zip(
            tables, indices, np.split(rows, np.cumsum([len(a[0]) for a in asked])), strict=False
        ):
            self._indices[table] = self._in_grid_order(index.copy(data=cell_of_row[own][index.values]))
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
        return output

    def _in_grid_order(self, column: xr.DataArray) -> xr.DataArray:
        return column.transpose(*(dim for dim in self.grid.sizes if dim in column.dims))


def make_plan(request: Request, cache: str, say: Callable[[str], None]) -> Plan:
    def attempt() -> Plan:
        grid = read_grid(request)
        code.heed(partial(uses.recall, opened))
        return Plan(grid, opened)

    opened = Cache(locate(cache))
    plan = uses.until_all_are_listed(attempt, opened, say)
    for note in [
        *dict.fromkeys(plan.settings.notes),
        *notes_on_trainings(plan.parcels, plan.outputs.values(), plan.grid.sizes),
    ]:
        say(note)
    for name in plan.settings.unused():
        say(f"{plan.grid.places[name]}: {name} affects nothing, since this grid chooses no option that takes it")
    for axis in plan.idle_axes:
        say(f"{plan.grid.places.get(axis, request.source)}: the axis {axis} affects nothing in this grid")
    return plan


def _wire(grid: Grid, cache: Cache) -> tuple[list[Settings], list[Mapping[str, Variable]]]:
    """The settings and the variables of each variant."""
    settings: list[Settings] = []
    for variant in variants.variants_of(grid):
        settings.append(Settings(variant, cache, sharing=settings[0] if settings else None))
    try:
        wirings = [grid.study.wire(own) for own in settings]
        for variables in wirings:
            _refuse_name_clashes(variables, grid)
    except InputError as error:
        raise grid.blame(error) from None
    except SweepError:
        raise
    except Exception as error:
        raise InputError(f"the study {grid.study.name} cannot wire this grid: {describe(error)}") from error
    return settings, wirings


def _all_of(wirings: Iterable[Mapping[str, Variable]]) -> list[Variable]:
    return [variable for variables in wirings for variable in variables.values()]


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
