"""Reads the sections of a grid in which a user names her own models or data sets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import unknown
from amc_sweep.grids.document import Entry
from amc_sweep.grids.request import Request
from amc_sweep.wiring import plugins
from amc_sweep.wiring.parameters import Option, Parameter, loosely
from amc_sweep.wiring.sections import FieldKind, NamedEntry, Section

_MOST_VALUES = 10_000  # in one field, since nested aliases can stand for billions
_OWN = Option(None, "declared in the grid")


def read_entries(section: Section, body: Entry, request: Request) -> Iterator[tuple[NamedEntry, Entry]]:
    """Each entry, with its heading."""
    for heading, lines in body.pairs(section.name).values():
        name, fields = heading.text("a name"), {}
        for field, (label, value) in lines.pairs(name).items():
            if field not in section.fields:
                label.refuse(unknown(f"field of {section.name}", field, section.fields))
            if not value.is_null:
                fields[field] = _field(field, section.fields[field], value, request)
        for field in set(section.required) - set(fields):
            heading.refuse(f"{name} needs a line `{field}: …`")
        yield NamedEntry(name, fields, request.folder, f"{section.name}.{name}"), heading


def naming(parameter: Parameter, names: list[str]) -> Parameter:
    """The parameter, also taking these names. One that is also an option's stands for the entry."""
    if isinstance(parameter.options, Mapping):
        return replace(parameter, options=dict.fromkeys(names, _OWN) | dict(parameter.options))
    spelt = {loosely(name): name for name in names}
    return replace(parameter, spell=lambda text: spelt.get(loosely(text)) or parameter.spell(text))


def _field(field: str, kind: FieldKind, value: Entry, request: Request) -> Any:
    if kind == "code":
        return _reference(value, request)
    if kind == "values":
        value.pairs(field)
        return _typed(value, count())
    if kind == "names" and value.is_mapping:
        return {key.text(field): own.text(field) for key, own in value.pairs(field).values()}
    return [item.text(field) for item in value.items()] if kind == "names" and value.is_list else value.text(field)


def _typed(value: Entry, visits: Iterator[int]) -> Any:
    if next(visits) > _MOST_VALUES:
        value.refuse(f"this has over {_MOST_VALUES:,} values")
    if value.is_mapping:
        return {key.text("a name"): _typed(own, visits) for key, own in value.pairs("this").values()}
    return [_typed(item, visits) for item in value.items()] if value.is_list else value.scalar


def _reference(value: Entry, request: Request) -> str:
    place, colon, name = (text := value.text("code")).rpartition(":")
    with value.blamed():
        if place.endswith(".py") and colon:
            path = Path(locate(place, request.folder, follow_link=False))
            return f"{plugins.reach_file(request.as_shipped(path))}:{name}"
        if colon:
            plugins.reach_module(place, request.folder)
        elif text.endswith(".py"):
            value.refuse(f"name the class or function in it too, as {text}:NAME")
    return text
