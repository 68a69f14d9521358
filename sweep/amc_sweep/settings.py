"""A grid's parameters, as a study's wiring function sees them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep import worker
from amc_sweep.cache import Cache
from amc_sweep.datafiles import identify
from amc_sweep.errors import AbsentData, InputError, SweepError, unknown
from amc_sweep.graph import Column, as_column, bind, each, plain
from amc_sweep.grid import Grid
from amc_sweep.nodes import Artifact, DataFile
from amc_sweep.parameters import Option
from amc_sweep.storage import locate
from amc_sweep.task import Arrays

_LONGEST_LISTED_AXIS = 1000


class Settings:
    """`p.name` is a DataArray: along its axis, or 0-d if fixed, and NaN if it has no value yet."""

    def __init__(self, grid: Grid, cache: Cache) -> None:
        self._grid, self._cache = grid, cache
        defaults = {name: as_column(parameter.default) for name, parameter in grid.study.parameters.items()}
        self.values = defaults | grid.values
        self.files: dict[str, DataFile] = {}
        self.consulted: set[Artifact] = set()
        self.notes: list[str] = []  # a study adds what `plan` and `submit` should print

    def __getattr__(self, name: str) -> xr.DataArray:
        if name not in self.values:
            raise AttributeError(unknown("parameter", name, self.values))
        return self.values[name]

    def listed(self) -> dict[str, Any]:
        """Every parameter's value or values, as JSON takes them."""

        def describe(values: xr.DataArray) -> object:
            if values.size > _LONGEST_LISTED_AXIS:
                return f"{values.size:,} values"
            return [plain(value) for value in values.values.flat] if values.dims else plain(values.item())

        return {name: describe(values) for name, values in self.values.items()}

    def given(self, name: str) -> bool:
        """Whether the grid names the parameter."""
        return name in self._grid.values

    def default(self, name: str, fallback: Column) -> xr.DataArray:
        """Fill in a parameter where it has no value. The result records what was chosen."""
        if self.values[name].isnull().any():
            self.values[name] = each(lambda own, other: other if own is None else own, self.values[name], fallback)
        return self.values[name]

    def options(self, name: str, chosen: Column = None) -> Column:
        """The `Option` that the choice `name` stands for at each point, or that `chosen` names instead."""
        options = self._grid.study.parameters[name].options
        assert isinstance(options, Mapping)
        return each(options.get, self.values[name] if chosen is None else as_column(chosen))

    def pick(self, name: str, chosen: Column = None, part: str | None = None) -> Column:
        """That option's function, bound to the parameters that it declares and to no others.

        An option with several functions holds each as an `Option` of its own, in the attribute `part`.
        """
        options = each(lambda option: getattr(option, part) if part else option, self.options(name, chosen))
        declared = [
            own.name for option in options.values.flat if isinstance(option, Option) for own in option.parameters
        ]
        values = {used: each(partial(_value_for, used), options, self._grid.values.get(used)) for used in declared}
        for used in values if chosen is None else ():
            self.default(used, values[used])

        def bound(option: Option | None, /, **values: Any) -> Column:
            if option is None or option.code is None:
                return None
            return bind(option.code, **{own.name: values[own.name] for own in option.parameters})

        return each(bound, options, **values)

    def file(self, name: str, text: str, members: Callable[[Path], Sequence[Path]] = lambda p: [p]) -> DataFile:
        """The data that `text`, a value of the parameter `name`, points to, as an argument for a stage."""
        location = locate(text, self._grid.folders.get(name, "."), follow_link=False)
        if location in self._grid.request.digests:
            self.files[location] = DataFile(location, self._grid.request.digests[location])
        elif location not in self.files:
            try:
                self.files[location] = identify(location, members, self._cache)
            except InputError as error:
                is_absent = Path(text).is_absolute() and not Path(text).exists()
                raise (AbsentData if is_absent else InputError)(str(error), name) from None
        return self.files[location]

    def consult(self, artifact: Artifact) -> Arrays:
        """Read an artifact with no inputs while planning, such as the list of a recording's classes."""
        self.consulted.add(artifact)
        name = self._cache.name(artifact)
        found = self._cache.read(name)
        if found is None:
            outcome = worker.run(worker.Batch(artifact, {}, 1, {}, self._cache.location), may_use_gpu=False)
            found = self._cache.read(name)
            if found is None:
                cause = outcome.failures[0][1].splitlines()[0] if outcome.failures else outcome.lost
                raise outcome.fatal or SweepError(f"{artifact.stage.name} failed: {cause}")
        return found[1]


def _value_for(name: str, option: Option | None, given: Any) -> Any:
    """What an option receives for a parameter: the grid's value, or else its own default."""
    defaults = {own.name: own.default for own in option.parameters} if option else {}
    return defaults.get(name) if given is None or name not in defaults else given
