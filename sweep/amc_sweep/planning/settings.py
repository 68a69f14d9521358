"""A grid's parameters, as a study's wiring function sees them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from amc_sweep.caching.cache import Cache
from amc_sweep.caching.datafiles import PACK, UNPACK, files_under, identify
from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import AbsentData, InputError, SweepError, unknown
from amc_sweep.core.nodes import Artifact, DataFile
from amc_sweep.grids.grid import Grid
from amc_sweep.wiring.columns import Column, Value, as_column, attribute, each, first_given
from amc_sweep.wiring.parameters import Option, Parameter
from amc_sweep.wiring.sections import NamedEntry
from amc_sweep.wiring.stages import ArtifactStage, bind, warm
from amc_sweep.workers import worker
from amc_sweep.workers.task import Arrays

_COPY = ArtifactStage("copy", PACK, on_driver=True)


class Settings:
    """A grid's parameters, as a study's `wire(p)` sees them.

    `p.name` is a `Column`: along its axis, or 0-d if it is fixed. It is what the grid says, or else the declared
    default, or else NaN. No call changes it, so the order of calls does not matter.

    Attributes:
        notes: Lines that `plan` and `submit` print. A study appends to it.
    """

    def __init__(self, grid: Grid, cache: Cache, sharing: "Settings | None" = None) -> None:
        self._grid, self._cache = grid, cache
        declared = {name: as_column(parameter.default) for name, parameter in grid.study.parameters.items()}
        self._values = declared | grid.values
        self._worked_out: dict[str, list[Column]] = defaultdict(list)
        self._taken: set[str] = set()  # by some option that is in use
        self._disregarded: set[str] = set()
        self.files: dict[str, DataFile] = sharing.files if sharing else {}
        self.consulted: dict[Artifact, Arrays] = sharing.consulted if sharing else {}
        self.notes: list[str] = sharing.notes if sharing else []

    def __getattr__(self, name: str) -> Column:
        if name not in self._values:
            raise AttributeError(unknown("parameter", name, self._values))
        return self._values[name]

    def given(self, name: str) -> bool:
        """Whether the grid names the parameter."""
        return name in self._grid.values

    def entries(self, section: str) -> Mapping[str, NamedEntry]:
        """What the grid declares in one of the study's `sections`, by name."""
        return self._grid.entries.get(section, {})

    def disregard(self, name: str, why: str) -> None:
        """Say that a parameter cannot apply, so that the result does not record it as if it had."""
        self._disregarded.add(name)
        if self.given(name):
            self.notes.append(f"{self._grid.places[name]}: {name} affects nothing, since {why}")

    def default(self, name: str, fallback: Value) -> Column:
        """The parameter, with `fallback` where it has no value. The result records what was filled in."""
        if self._values[name].notnull().all():
            return self._values[name]
        self._worked_out[name].append(first_given(self._values[name], fallback))
        return self._worked_out[name][-1]

    def options(self, name: str, chosen: Value = None) -> Column:
        """The `Option` that the choice `name` stands for at each point, or that `chosen` names instead."""
        options = self._grid.parameters[name].options
        assert isinstance(options, Mapping)
        return each(options.get, self._values[name] if chosen is None else chosen)

    def pick(self, name: str, chosen: Value = None, part: str | None = None) -> Column:
        """That option's function, bound to the parameters that it declares and to no others.

        An option with several functions holds each as an `Option` of its own, in the attribute `part`.
        """
        options = attribute(self.options(name, chosen), part) if part else self.options(name, chosen)
        declared = [
            own.name for option in options.values.flat if isinstance(option, Option) for own in option.parameters
        ]
        values = {used: self._passed(options, used) for used in dict.fromkeys(declared)}
        self._taken |= values.keys()
        for used in values if chosen is None else ():
            self.default(used, values[used])

        def bound(option: Option | None, /, **values: Any) -> Column | None:
            if option is None:
                return None
            return bind(option.code, **{own.name: self._argument(own, values[own.name]) for own in option.parameters})

        return each(bound, options, **values)

    def _argument(self, parameter: Parameter, value: Any) -> Any:
        """A declared file travels through the cache, which every node can reach."""
        if not parameter.is_file or value is None:
            return value
        if not self.given(parameter.name):
            value = locate(value, self._grid.request.folder, follow_link=False)
        file = self.file(parameter.name, value, files_under)
        return warm(UNPACK, packed=_COPY(path=file, name=Path(file.location).name))

    def passed_to(self, name: str, parameter: str) -> Column:
        """The value of `parameter` that the chosen option of `name` receives, and NaN where it takes none."""
        return self._passed(self.options(name), parameter)

    def _passed(self, options: Column, parameter: str) -> Column:
        return each(partial(_value_for, parameter), options, self._grid.values.get(parameter))

    def unused(self) -> list[str]:
        """The parameters that the grid fixes, but that belong to options which it does not choose."""
        own = {parameter.name for parameter in self._grid.study.declared} | self._taken
        return [
            name for name, value in self._grid.values.items() if name not in own and not value.dims and value.notnull()
        ]

    def as_resolved(self) -> dict[str, Column]:
        """Every parameter as the result records it. Where a study filled in two different values, it has none."""
        agreed = {name: each(_sole, *columns) for name, columns in self._worked_out.items()}
        dims = self._grid.sizes
        filled = {name: own.transpose(*dims, missing_dims="ignore") for name, own in agreed.items()}
        return self._values | filled | dict.fromkeys(self._disregarded, as_column(None))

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

    def consult(self, column: Column) -> Arrays:
        """Read an artifact with no inputs while planning, such as the list of a recording's classes."""
        artifact: Artifact = column.item()
        if artifact not in self.consulted:
            self.consulted[artifact] = self._read_or_build(artifact)
        return self.consulted[artifact]

    def _read_or_build(self, artifact: Artifact) -> Arrays:
        name = self._cache.name(artifact)
        found = self._cache.read(name)
        if found is None:
            outcome = worker.run(worker.Batch(artifact, {}, 1, {}, self._cache.location), may_use_gpu=False)
            found = self._cache.read(name)
            if found is None:
                cause = outcome.failures[0][1].splitlines()[0] if outcome.failures else outcome.lost
                raise outcome.fatal or SweepError(f"{artifact.stage.name} failed: {cause}")
        return found[1]


def _sole(*values: Any) -> Any:
    given = set(values) - {None}
    return given.pop() if len(given) == 1 else None


def _value_for(name: str, option: Option | None, given: Any) -> Any:
    """What an option receives for a parameter: the grid's value, or else its own default."""
    defaults = {own.name: own.default for own in option.parameters} if option else {}
    return defaults.get(name) if given is None or name not in defaults else given
