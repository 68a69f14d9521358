"""How a study wants its results to look and read, in standard figures and custom slices alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import xarray as xr

from amc_sweep.present.style import Look

__all__ = ["Conventions"]

VARIABLE = "<variable>"  # the column that says which variable a point is of; no parameter can have this name
_LONGEST_LABEL = 48


@dataclass(frozen=True)
class Requirement:
    """A variable that is 0 where a point misses what is required of it. Such points are drawn hollow."""

    variable: str
    missed: str  # for the legend
    marks: Sequence[str]  # the variables whose curves show it


@dataclass(frozen=True)
class Conventions:
    """How a study's results are labelled and drawn. Every field may be left out.

    Attributes:
        main: The variables that a slice shows unless told otherwise.
        usual: Where to fix each axis that is not drawn. Infinity means its largest value.
        context: The parameters that a figure states even if the grid fixes them.
        labels: Words for an axis of a figure, by parameter or variable.
        symbols: The same for legends and titles. "" shows the value alone.
        looks: Colours and markers, by parameter and value.
        chance: The level of the dotted line, for each variable that is an accuracy.
        requirement: What makes a point hollow.
    """

    main: Sequence[str] = ()
    usual: Mapping[str, Any] = field(default_factory=dict)
    context: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    symbols: Mapping[str, str] = field(default_factory=dict)
    looks: Mapping[str, Mapping[str, Look]] = field(default_factory=dict)
    chance: Mapping[str, float] = field(default_factory=dict)
    requirement: Requirement | None = None

    def label(self, data: xr.Dataset, name: str) -> str:
        meaning = data[name].attrs.get("long_name", name)
        words = self.labels.get(name, meaning if len(meaning) <= _LONGEST_LABEL else name)
        unit = unit_of(data, name)
        return f"{words} ({unit})" if unit else words

    def words(self, data: xr.Dataset, point: Mapping[str, Any]) -> str:
        """Such as `rtgaf, β = 0.5`. A parameter that does not apply is left out."""
        return ", ".join(self._setting(data, name, value) for name, value in point.items() if text_of(value))

    def _setting(self, data: xr.Dataset, name: str, value: Any) -> str:
        if name == VARIABLE:
            return self.symbols.get(value) or self.label(data, value)
        symbol, amount = self.symbols.get(name, name), f"{text_of(value)} {unit_of(data, name)}".rstrip()
        return f"{symbol} = {amount}" if symbol else amount


def unit_of(data: xr.Dataset, name: str) -> str:
    unit: str = data[name].attrs.get("units", "1") if name in data.variables else "1"
    return "" if unit == "1" else unit


def text_of(value: Any) -> str:
    """
    >>> text_of(10.0), text_of(0.0002), text_of(float("nan")), text_of("QPSK")
    ('10', '0.0002', '', 'QPSK')
    """
    if pd.isna(value):
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)
