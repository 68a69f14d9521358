"""A section of a grid in which users name things of their own, such as models or data sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from amc_sweep.core.errors import InputError

FieldKind = Literal["text", "names", "values", "code"]


@dataclass(frozen=True)
class Section:
    """A kind of named entry. An entry's name is then a value of some parameters, and labels their axes.

    Attributes:
        name: The section's heading in a grid.
        parameters: Those that can name an entry.
        fields: What an entry can say. "text" is one value, as typed. "names" is that, a list or a mapping of texts.
            "values" is a mapping whose numbers are numbers. "code" is a plain name, or `FILE.py:NAME` or `MODULE:NAME`,
            which the study gets as "module:name".
        required: The fields that every entry has.
    """

    name: str
    parameters: tuple[str, ...]
    fields: Mapping[str, FieldKind]
    required: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedEntry:
    """One entry, as a study gets it from `p.entries(section)`."""

    name: str
    fields: Mapping[str, Any]
    folder: str  # where its paths start
    label: str  # as the `parameter` of an `InputError`, this puts the entry's line before the message

    def refuse(self, message: str) -> NoReturn:
        raise InputError(f"{self.name}: {message}", self.label)
