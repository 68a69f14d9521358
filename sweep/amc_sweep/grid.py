"""Reads a grid file into checked values, or refuses it with the line and the fix."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep import ranges
from amc_sweep.document import Entry
from amc_sweep.errors import InputError, unknown
from amc_sweep.graph import array_of, as_column
from amc_sweep.parameters import Parameter
from amc_sweep.request import Request, as_json
from amc_sweep.storage import locate
from amc_sweep.study import Study, find_study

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

    @property
    def sizes(self) -> dict[str, int]:
        return {str(dim): size for column in self.values.values() for dim, size in column.sizes.items()}

    def blame(self, error: InputError) -> InputError:
        """The same complaint, led by the line of the parameter that it is about."""
        return type(error)(f"{self.places.get(error.parameter or '', self.request.source)}: {error}")

    def parameter(self, name: str, key: Entry) -> Parameter:
        if name not in self.study.parameters:
            if name in SECTIONS:
                key.refuse(f"{name} belongs at the start of its line, with no indentation")
            key.refuse(unknown("parameter", key.text("a name"), self.study.parameters))
        return self.study.parameters[name]

    def set(self, name: str, values: xr.DataArray, key: Entry, folder: str) -> None:
        self.values[name], self.places[name], self.folders[name] = values, key.place, folder
        if (points := math.prod(self.sizes.values())) > MOST_POINTS:
            key.refuse(
                f"with {name} the grid has {points:,} points, over the limit of {MOST_POINTS:,}; "
                "thin an axis, or split the grid into several that share a cache"
            )


def read_grid(request: Request) -> Grid:
    root = Entry.parse(request.text, request.source)
    sections = root.pairs("a grid")
    if "study" not in sections:
        for name, (key, _) in sections.items():
            if "'study'?" in (complaint := unknown("section", name, SECTIONS)):
                key.refuse(complaint)
        root.refuse("the grid names no study; add a line such as `study: eavesdropper`")
    grid = _open_study(request, sections)
    for section, (heading, body) in sections.items():
        if section in grid.study.parameters:
            heading.refuse(f"{section} is a parameter; indent it under `axes:` or `fixed:`")
        if section not in SECTIONS:
            heading.refuse(unknown("section", section, SECTIONS))
        if section == "paired":
            for dim, (key, members) in body.pairs(section).items():
                _add_pairs(grid, dim, key, members)
        elif section in ("axes", "fixed"):
            read = _axis if section == "axes" else _fixed
            for name, (key, entry) in body.pairs(section).items():
                _add(grid, name, read(grid.parameter(name, key), key, entry), key)
    for override in request.overrides:
        _override(grid, override)
    return grid


def _open_study(request: Request, sections: dict[str, tuple[Entry, Entry]]) -> Grid:
    entry, plugins = sections["study"][1], []
    if "plugins" in sections and not sections["plugins"][1].is_null:
        for item in sections["plugins"][1].items():
            path = Path(locate(item.text("a plugin"), request.folder, follow_link=False))
            plugins.append(Path(request.plugin_folder, path.name).absolute() if request.plugin_folder else path)
    name = entry.text("study")
    try:
        return Grid(request, find_study(name, plugins), plugins)
    except InputError as error:
        (entry if str(error).startswith("unknown study") else sections["plugins"][0]).refuse(str(error))


def _add(grid: Grid, name: str, values: xr.DataArray, key: Entry) -> None:
    if name in grid.values:
        key.refuse(f"{name} is given twice, here and at {grid.places[name]}; remove one")
    grid.set(name, values, key, grid.request.folder)


def _add_pairs(grid: Grid, dim: str, key: Entry, body: Entry) -> None:
    if dim in grid.study.parameters or not dim.isidentifier():
        key.refuse("paired values need a group name that is one word and no parameter: `paired: {NAME: {…}}`")
    members = {
        name: (member, _values(grid.parameter(name, member), member, entry, allow_default=True))
        for name, (member, entry) in body.pairs(dim).items()
    }
    lengths = {name: len(values) for name, (_, values) in members.items()}
    if len(set(lengths.values())) != 1:
        counts = ", ".join(f"{name} has {count}" for name, count in lengths.items()) or "it has none"
        key.refuse(f"the members of {dim} need the same number of values, but {counts}")
    _refuse_repeats(dim, list(zip(*(values for _, values in members.values()), strict=True)), key)
    for name, (member, values) in members.items():
        _add(grid, name, xr.DataArray(array_of(values), dims=dim), member)


def _override(grid: Grid, override: str) -> None:
    typed_name, _, text = (part.strip() for part in override.partition("="))
    source = f"--set {typed_name}"
    if not text or not typed_name:
        raise InputError(f"--set {override}: write it as NAME=VALUE")
    [(name, (key, _))] = Entry.parse(as_json({typed_name: 0}), source, has_lines=False).pairs(source).items()
    parameter = grid.parameter(name, key)
    # Only brackets and quotes are YAML here, so that a path may hold `#` or `: `.
    entry = Entry.parse(text if text[0] in "[{'\"" or text == "null" else as_json(text), source, has_lines=False)
    if name in grid.values and grid.values[name].dims not in ((), (name,)):
        key.refuse(f"{name} is paired with other values at {grid.places[name]}; change it there")
    is_axis = not parameter.length and (entry.is_list or entry.is_mapping)
    grid.set(name, (_axis if is_axis else _fixed)(parameter, key, entry), key, grid.request.working_directory)


def _axis(parameter: Parameter, key: Entry, entry: Entry) -> xr.DataArray:
    values = _values(parameter, key, entry)
    _refuse_repeats(parameter.name, values, key)
    return xr.DataArray(array_of(values if parameter.kind is str else sorted(values)), dims=parameter.name)


def _fixed(parameter: Parameter, key: Entry, entry: Entry) -> xr.DataArray:
    if parameter.length is None or entry.is_null:
        if entry.is_mapping or len(entry.items()) != 1:
            key.refuse(f"{parameter.name} takes one value under `fixed:`; move it under `axes:` to sweep it")
        return as_column(_value(parameter, key, entry.items()[0], allow_default=True))
    values = [_value(parameter, key, item) for item in entry.items()]
    least, most = parameter.length
    if not least <= len(values) <= most:
        count = least if least == most else f"{least} to {most}"
        key.refuse(f"{parameter.name} takes a list of {count} values in brackets, not {len(values)}")
    if parameter.kind is str:
        _refuse_repeats(parameter.name, values, key)
    return as_column(tuple(values))


def _values(parameter: Parameter, key: Entry, entry: Entry, allow_default: bool = False) -> list[Any]:
    if parameter.length:
        key.refuse(f"{parameter.name} is itself a list and cannot be an axis; move it under `fixed:`")
    if entry.is_mapping and parameter.kind is not str:
        numbers = _range(entry)
        with key.blamed():
            return [parameter.parse(number) for number in numbers]
    if not entry.items():
        key.refuse(f"{parameter.name} has no values; give it some or remove it")
    return [_value(parameter, key, item, allow_default) for item in entry.items()]


def _value(parameter: Parameter, key: Entry, entry: Entry, allow_default: bool = False) -> Any:
    text = entry.text(parameter.name)
    if not text:
        key.refuse(f"{parameter.name} has no value; give it one or remove it")
    if entry.is_null:
        if not allow_default:
            key.refuse(f"{parameter.name} cannot be null on an axis; name the value, or use a paired group")
        return parameter.default
    with entry.blamed():
        return parameter.parse(text)


def _range(entry: Entry) -> list[float]:
    given = {}
    for name, (key, value) in entry.pairs("a range").items():
        if name not in RANGE:
            key.refuse(unknown("part of a range", name, RANGE) + " Put a space after the colon." * (":" in name))
        given[name] = _value(RANGE[name], key, value)
    log = given.pop("log", None) in ("true", "yes")
    with entry.blamed():
        if given.keys() == {"start", "stop", "step"} and not log:
            return ranges.stepped(**given)
        if given.keys() == {"start", "stop", "num"}:
            return ranges.counted(**given, log=log)
    entry.refuse("write a range as {start, stop, step}, {start, stop, num} or {start, stop, num, log: true}")


def _refuse_repeats(name: str, values: list[Any], key: Entry) -> None:
    value, count = Counter(values).most_common(1)[0]
    if count > 1:
        key.refuse(f"{name} lists {value} more than once; remove the repeat")
