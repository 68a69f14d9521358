"""Reads a grid file into checked values, or refuses it with the line and the fix."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import InputError, UnknownStudy, nearest, unknown
from amc_sweep.grids import ranges
from amc_sweep.grids.document import Entry
from amc_sweep.grids.entries import naming, read_entries
from amc_sweep.grids.request import Request, as_json
from amc_sweep.wiring.columns import array_of, as_column
from amc_sweep.wiring.parameters import Parameter
from amc_sweep.wiring.sections import NamedEntry
from amc_sweep.wiring.study import Study, find_study

MOST_POINTS = 100_000_000
SECTIONS = ("study", "axes", "paired", "fixed", "plugins")
RANGE = {
    **{name: Parameter.real(name, None, "") for name in ("start", "stop", "step")},
    "num": Parameter.integer("num", None, "", ge=1),
    "log": Parameter.choice("log", None, "", ("true", "false", "yes", "no")),
}


@dataclass
class Grid:
    request: Request
    study: Study
    plugins: list[Path]
    values: dict[str, xr.DataArray] = field(default_factory=dict)  # of the parameters that the grid names
    places: dict[str, str] = field(default_factory=dict)  # the file and line of each
    folders: dict[str, str] = field(default_factory=dict)  # where its paths start
    lists: dict[str, dict[str, tuple[Any, ...]]] = field(default_factory=dict)  # by name, where `values` has the names
    entries: dict[str, dict[str, NamedEntry]] = field(default_factory=dict)  # by section and name
    parameters: dict[str, Parameter] = field(default_factory=dict)  # the study's, which also take the entries' names

    def __post_init__(self) -> None:
        self.parameters = self.study.parameters | self.parameters

    @property
    def sizes(self) -> dict[str, int]:
        return {str(dim): size for column in self.values.values() for dim, size in column.sizes.items()}

    @property
    def modules(self) -> list[str]:
        """The user's own, which its plugins and its entries name."""
        kinds = (
            (section.fields, entry) for section in self.study.sections for entry in self.entries[section.name].values()
        )
        named = (value for fields, entry in kinds for name, value in entry.fields.items() if fields[name] == "code")
        return [*(path.stem for path in self.plugins), *(value.partition(":")[0] for value in named if ":" in value)]

    def blame(self, error: InputError) -> InputError:
        """The same complaint, led by the line of the parameter that it is about."""
        return type(error)(f"{self.places.get(error.parameter or '', self.request.source)}: {error}")

    def parameter(self, name: str, heading: Entry) -> Parameter:
        if name not in self.parameters:
            if name in SECTIONS or name in self.entries:
                heading.refuse(f"{name} belongs at the start of its line, with no indentation")
            heading.refuse(unknown("parameter", heading.text("a name"), self.parameters))
        return self.parameters[name]

    def set(self, name: str, values: xr.DataArray, heading: Entry, folder: str) -> None:
        self.values[name], self.places[name], self.folders[name] = values, heading.place, folder
        if (points := math.prod(self.sizes.values())) > MOST_POINTS:
            heading.refuse(
                f"with {name} the grid has {points:,} points, over the limit of {MOST_POINTS:,}; "
                "thin an axis, or split the grid into several that share a cache"
            )


def read_grid(request: Request) -> Grid:
    root = Entry.parse(request.text, request.source)
    sections = root.pairs("a grid")
    if "study" not in sections:
        for name, (heading, _) in sections.items():
            if nearest(name, SECTIONS) == "study":
                heading.refuse(unknown("section", name, SECTIONS))
        root.refuse("the grid names no study; add a line such as `study: eavesdropper`")
    grid = _open_study(request, sections)
    _add_entries(grid, sections)
    for section, (heading, body) in sections.items():
        if section in grid.study.parameters:
            heading.refuse(f"{section} is a parameter; indent it under `axes:` or `fixed:`")
        if section not in (known := [*SECTIONS, *grid.entries]):
            heading.refuse(unknown("section", section, known))
        if section == "paired":
            for dim, (heading, members) in body.pairs(section).items():
                _add_pairs(grid, dim, heading, members)
        elif section in ("axes", "fixed"):
            for name, (heading, entry) in body.pairs(section).items():
                _add(
                    grid, name, _column(grid, grid.parameter(name, heading), heading, entry, section == "axes"), heading
                )
    for override in request.overrides:
        _override(grid, override)
    return grid


def _open_study(request: Request, sections: dict[str, tuple[Entry, Entry]]) -> Grid:
    entry, plugins = sections["study"][1], []
    if "plugins" in sections and not sections["plugins"][1].is_null:
        for item in sections["plugins"][1].items():
            path = Path(locate(item.text("a plugin"), request.folder, follow_link=False))
            plugins.append(request.as_shipped(path))
    name = entry.text("study")
    try:
        return Grid(request, find_study(name, plugins), plugins)
    except UnknownStudy as error:
        entry.refuse(str(error))
    except InputError as error:
        sections["plugins"][0].refuse(str(error))


def _add_entries(grid: Grid, sections: dict[str, tuple[Entry, Entry]]) -> None:
    for section in grid.study.sections:
        entries = grid.entries[section.name] = {}
        for entry, heading in (
            read_entries(section, sections[section.name][1], grid.request) if section.name in sections else ()
        ):
            entries[entry.name], grid.places[entry.label] = entry, heading.place
            grid.folders[entry.label] = entry.folder
        for name in grid.parameters.keys() & section.parameters if entries else ():
            grid.parameters[name] = naming(grid.parameters[name], list(entries))


def _column(grid: Grid, parameter: Parameter, heading: Entry, entry: Entry, is_axis: bool) -> xr.DataArray:
    grid.lists.pop(parameter.name, None)
    if not (is_axis and parameter.length and entry.is_mapping):
        return (_axis if is_axis else _fixed)(parameter, heading, entry)
    named = {
        label.text("a name"): _fixed(parameter, label, own).item()
        for label, own in entry.pairs(parameter.name).values()
    }
    if not named:
        heading.refuse(f"{parameter.name} has no values; give it some or remove it")
    grid.lists[parameter.name] = named
    return xr.DataArray(array_of(list(named)), dims=parameter.name)


def _add(grid: Grid, name: str, values: xr.DataArray, heading: Entry) -> None:
    if name in grid.values:
        heading.refuse(f"{name} is given twice, here and at {grid.places[name]}; remove one")
    grid.set(name, values, heading, grid.request.folder)


def _add_pairs(grid: Grid, dim: str, heading: Entry, body: Entry) -> None:
    if dim in grid.study.parameters or not dim.isidentifier():
        heading.refuse("paired values need a group name that is one word and no parameter: `paired: {NAME: {…}}`")
    members = {
        name: (member, _values(grid.parameter(name, member), member, entry, allow_default=True))
        for name, (member, entry) in body.pairs(dim).items()
    }
    lengths = {name: len(values) for name, (_, values) in members.items()}
    if len(set(lengths.values())) != 1:
        counts = ", ".join(f"{name} has {count}" for name, count in lengths.items()) or "it has none"
        heading.refuse(f"the members of {dim} need the same number of values, but {counts}")
    _refuse_repeats(dim, list(zip(*(values for _, values in members.values()), strict=True)), heading)
    for name, (member, values) in members.items():
        _add(grid, name, xr.DataArray(array_of(values), dims=dim), member)


def _override(grid: Grid, override: str) -> None:
    typed_name, _, text = (part.strip() for part in override.partition("="))
    source = f"--set {typed_name}"
    if not text or not typed_name:
        raise InputError(f"--set {override}: write it as NAME=VALUE")
    [(name, (heading, _))] = Entry.parse(as_json({typed_name: 0}), source, has_lines=False).pairs(source).items()
    parameter = grid.parameter(name, heading)
    # Only brackets and quotes are YAML here, so that a path may hold `#` or `: `.
    entry = Entry.parse(text if text[0] in "[{'\"" or text == "null" else as_json(text), source, has_lines=False)
    if name in grid.values and grid.values[name].dims not in ((), (name,)):
        heading.refuse(f"{name} is paired with other values at {grid.places[name]}; change it there")
    is_axis = entry.is_mapping or (entry.is_list and not parameter.length)
    grid.set(name, _column(grid, parameter, heading, entry, is_axis), heading, grid.request.working_directory)


def _axis(parameter: Parameter, heading: Entry, entry: Entry) -> xr.DataArray:
    values = _values(parameter, heading, entry)
    _refuse_repeats(parameter.name, values, heading)
    return xr.DataArray(array_of(values if parameter.kind is str else sorted(values)), dims=parameter.name)


def _fixed(parameter: Parameter, heading: Entry, entry: Entry) -> xr.DataArray:
    if parameter.length is None or entry.is_null:
        if entry.is_mapping or len(entry.items()) != 1:
            heading.refuse(f"{parameter.name} takes one value under `fixed:`; move it under `axes:` to sweep it")
        return as_column(_value(parameter, heading, entry.items()[0], allow_default=True))
    values = [_value(parameter, heading, item) for item in entry.items()]
    least, most = parameter.length
    if not least <= len(values) <= most:
        count = least if least == most else f"{least} to {most}"
        heading.refuse(f"{parameter.name} takes a list of {count} values in brackets, not {len(values)}")
    if parameter.kind is str:
        _refuse_repeats(parameter.name, values, heading)
    return as_column(tuple(values))


def _values(parameter: Parameter, heading: Entry, entry: Entry, allow_default: bool = False) -> list[Any]:
    if parameter.length:
        heading.refuse(
            f"{parameter.name} is itself a list; move it under `fixed:`, or under `axes:` name each list: "
            "{one: […], other: […]}"
        )
    if entry.is_mapping and parameter.kind is not str:
        numbers = _range(entry)
        with heading.blamed():
            return [parameter.parse(number) for number in numbers]
    if not entry.items():
        heading.refuse(f"{parameter.name} has no values; give it some or remove it")
    return [_value(parameter, heading, item, allow_default) for item in entry.items()]


def _value(parameter: Parameter, heading: Entry, entry: Entry, allow_default: bool = False) -> Any:
    text = entry.text(parameter.name)
    if not text:
        heading.refuse(f"{parameter.name} has no value; give it one or remove it")
    if entry.is_null:
        if not allow_default:
            heading.refuse(f"{parameter.name} cannot be null on an axis; name the value, or use a paired group")
        return parameter.default
    with entry.blamed():
        return parameter.parse(text)


def _range(entry: Entry) -> list[float]:
    given = {}
    for name, (heading, value) in entry.pairs("a range").items():
        if name not in RANGE:
            heading.refuse(unknown("part of a range", name, RANGE) + " Put a space after the colon." * (":" in name))
        given[name] = _value(RANGE[name], heading, value)
    log = given.pop("log", None) in ("true", "yes")
    with entry.blamed():
        if given.keys() == {"start", "stop", "step"} and not log:
            return ranges.stepped(**given)
        if given.keys() == {"start", "stop", "num"}:
            return ranges.counted(**given, log=log)
    entry.refuse("write a range as {start, stop, step}, {start, stop, num} or {start, stop, num, log: true}")


def _refuse_repeats(name: str, values: list[Any], heading: Entry) -> None:
    for value in (value for value, count in Counter(values).items() if count > 1):
        heading.refuse(f"{name} lists {value} more than once; remove the repeat")
