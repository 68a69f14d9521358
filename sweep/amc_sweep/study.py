"""What a study is, and how one is found by name."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amc_sweep import plugins
from amc_sweep.errors import InputError, unknown
from amc_sweep.parameters import Parameter, flatten

if TYPE_CHECKING:
    from amc_sweep.settings import Settings

STATUS = "status"


@dataclass(frozen=True)
class Variable:
    """One variable of the result.

    It is the entry `field` of a table or of a column of artifacts, or, with no field, a column that
    the study worked out itself. A table's field "status" is each cell's state. `inner` labels the
    dimensions of one cell's value; a shorter value is padded with NaN.
    """

    source: Any
    field: str | None
    long_name: str
    units: str = "1"
    inner: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    dtype: str = "float64"


@dataclass(frozen=True)
class Study:
    """Parameters, and a function that wires them to stages and returns the result's variables."""

    name: str
    help: str
    declared: Sequence[Parameter]
    wire: Callable[["Settings"], Mapping[str, Variable]]
    starter: Mapping[str, str] = dataclasses.field(default_factory=dict)  # the axes that `sweep init` writes
    figures: str | None = None  # the `module:function` that draws its standard figures

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return flatten(self.declared)


def find_study(name: str, plugin_paths: Sequence[Path] = ()) -> Study:
    """Run the plugins, which may add options or whole studies, and return the study called `name`."""
    installed = entry_points(group="amc_sweep.studies")
    choices = (parameter.options for point in installed for parameter in point.load().declared)
    modules = plugins.load(plugin_paths, (options for options in choices if isinstance(options, dict)))
    own = {s.name: s for module in modules for s in vars(module).values() if isinstance(s, Study)}
    for known in [*own, *installed.names]:
        if known.lower() == name.lower():
            return dataclasses.replace(own.get(known) or installed[known].load())  # its options may have changed
    raise InputError(unknown("study", name, [*sorted(installed.names), *own]))
