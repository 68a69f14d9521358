"""Typed parameters. One declaration drives validation, help, the JSON Schema and the reference."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from amc_sweep.core.errors import InputError, unknown

_BOUND_SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True, eq=False)
class Option:
    """One entry of a catalogue, such as a model or a channel.

    Attributes:
        code: Its function, as "module:function". None if it stands for doing nothing.
        help: A few words, for `sweep params`.
        parameters: What the function receives by name. A grid can set or sweep them, and they reach no other entry.
    """

    code: str | None
    help: str
    parameters: tuple["Parameter", ...] = ()

    @classmethod
    def of(cls, option: "Option") -> Self:
        """An entry as this kind of option. A plain `Option` gets the kind's defaults."""
        return option if isinstance(option, cls) else cls(option.code, option.help, option.parameters)


@dataclass(frozen=True, eq=False)
class Parameter:
    """A name that a grid can set or sweep. Make one with `real`, `integer`, `choice`, `text` or `file`.

    A default of None means that the study works the value out. `help` starts with a sentence that can label an axis.
    Bounds are `gt`, `ge`, `lt` and `le`.

    >>> Parameter.real("doppler", 0.001, "The largest Doppler shift", "cycles/sample", ge=0).parse("1e-2")
    0.01
    """

    name: str
    kind: type
    default: Any
    help: str
    unit: str = "1"
    bounds: Mapping[str, float] = field(default_factory=dict)
    options: Mapping[str, Option] | tuple[str, ...] = ()
    length: tuple[int, int] | None = None  # the least and most items, for a parameter that is a list
    spell: Callable[[str], str] = str
    is_open: bool = False  # it takes other names than its options' too
    is_file: bool = False

    @classmethod
    def real(
        cls, name: str, default: float | tuple[float, ...] | None, help: str, unit: str = "1", **bounds: float
    ) -> Self:
        """A finite number."""
        return cls(name, float, default, help, unit, bounds)

    @classmethod
    def integer(cls, name: str, default: int | None, help: str, unit: str = "1", **bounds: float) -> Self:
        """A whole number."""
        return cls(name, int, default, help, unit, bounds)

    @classmethod
    def choice(cls, name: str, default: str | None, help: str, options: Mapping[str, Option] | tuple[str, ...]) -> Self:
        """One of some names. Given a catalogue, a dict of `Option`s, it takes what plugins add to that too."""
        return cls(name, str, default, help, options=options)

    @classmethod
    def text(cls, name: str, default: str | None, help: str, spell: Callable[[str], str] = str) -> Self:
        """Any text, such as a path. `spell` gives it its one proper spelling."""
        return cls(name, str, default, help, spell=spell)

    @classmethod
    def file(cls, name: str, default: str | None, help: str) -> Self:
        """A file or folder that an option reads, such as weights. A relative default starts at the grid's folder.

        Its contents are part of the cache key. The option's function gets the `Path` of a copy, on any node.
        """
        return cls(name, str, default and str(default), help, is_file=True)

    def as_list(self, least: int, most: int) -> Self:
        """The same, taking a list of `least` to `most` values. On an axis, each list has a name."""
        return replace(self, length=(least, most))

    def with_default(self, default: object) -> Self:
        """The same with another default, as when two options share a parameter."""
        return replace(self, default=default)

    @property
    def allowed(self) -> str:
        """The values that the parameter takes, in a few words."""
        if self.options and not self.is_open:
            return "list of " * bool(self.length) + ", ".join(self.options)
        noun = {float: "number", int: "whole number", str: "text"}[self.kind]
        limits = " and ".join(f"{_BOUND_SIGNS[side]} {limit:,}" for side, limit in self.bounds.items())
        return f"{'list of ' if self.length else ''}{noun} {limits}".strip()

    @property
    def item_schema(self) -> dict[str, Any]:
        """The JSON Schema of one value."""
        return {"enum": list(self.options)} if self.options and not self.is_open else self._adapter.json_schema()

    def parse(self, value: str | float) -> Any:
        """Check one value as it was typed, and return it in its one proper spelling."""
        if self.options and not self.is_open:
            for option in self.options:
                if loosely(option) == loosely(str(value)):
                    return option
            listed = "; several values go in brackets, as [a, b]" if "," in str(value) else ""
            raise InputError(unknown(self.name, value, self.options) + listed)
        try:
            parsed = self._adapter.validate_python(value)
        except ValidationError:
            raise InputError(
                f"{self.name} must be a {self.allowed.removeprefix('list of ')}, not {value!r}{_hint(value)}"
            ) from None
        return self.spell(parsed) if self.kind is str else parsed

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        if self.kind is str:
            return TypeAdapter(Annotated[str, Field(min_length=1)])
        bounds: dict[str, Any] = dict(self.bounds)
        if self.kind is int:
            bounds.setdefault("le", _LARGEST_EXACT_INTEGER)
        else:
            bounds["allow_inf_nan"] = False
        number: Any = Annotated[self.kind, Field(**bounds), BeforeValidator(_number)]
        return TypeAdapter(number)


def flatten(parameters: Iterable[Parameter]) -> dict[str, Parameter]:
    """Join a study's parameters with those that its options bring, into one flat model."""
    flat = {parameter.name: parameter for parameter in parameters}
    users: dict[str, dict[str, Parameter]] = {}
    for choice in flat.values():
        if isinstance(choice.options, Mapping):
            for option_name, option in choice.options.items():
                for parameter in option.parameters:
                    users.setdefault(parameter.name, {})[option_name] = parameter
    for name, by_option in users.items():
        first, *others = by_option.values()
        if all(other.default == first.default for other in others):
            flat.setdefault(name, replace(first, help=f"{first.help}. For {', '.join(by_option)}"))
        else:
            defaults = ", ".join(f"{option} {own.default}" for option, own in by_option.items())
            flat.setdefault(name, replace(first, default=None, help=f"{first.help}. Defaults: {defaults}"))
    return flat


def loosely(name: str) -> str:
    return re.sub(r"[-_\s]", "", name).lower()


def _number(value: str | float) -> float:
    # Adding zero turns -0.0 into 0.0. A minus pasted from a paper is not the ASCII one.
    return float(re.sub("^[−–]", "-", value) if isinstance(value, str) else value) + 0.0


def _hint(value: object) -> str:
    text = str(value)
    if re.fullmatch(r"-?[\d.]+(:-?[\d.]+)+|.*\.\..*|.*(range|space)\(.*", text):
        return "; write a range as {start: 0, stop: 20, step: 2}"
    if re.search(r"\d,\s*-?\d", text):
        return "; decimals take a point, thousands no separator, and several values go in brackets, as [a, b]"
    if re.fullmatch(r"-?[\d.]+\s*[a-zA-Z%°]+", text):
        return "; leave the unit out"
    return ""
