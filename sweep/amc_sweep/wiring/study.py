"""What a study is, and how one is found by name."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from amc_sweep.core.errors import UnknownStudy, unknown
from amc_sweep.wiring import plugins
from amc_sweep.wiring.columns import Value
from amc_sweep.wiring.parameters import Parameter, flatten
from amc_sweep.wiring.sections import Section
from amc_sweep.wiring.stages import Table

STATUS = "status"


@dataclass(frozen=True)
class Variable:
    """One variable of the result.

    Attributes:
        source: A table, a column of artifacts, or a column that the study worked out itself.
        field: Which of the stage's outputs it is, or None for such a column. A table's field "status" is each cell's
            state: 0 pending, 1 complete, 2 failed.
        long_name: For labels.
        units: "1" for none.
        inner: The labels of each dimension of one cell's value. A shorter value is padded with NaN.
        dtype: "float64" or "complex128", since a pending value is NaN.
    """

    source: "Table | Value"
    field: str | None
    long_name: str
    units: str = "1"
    inner: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)
    dtype: str = "float64"


@dataclass(frozen=True)
class Study:
    """An experiment that a grid can name. A plugin adds one by holding it in a module-level variable.

    Attributes:
        name: What follows `study:` in a grid.
        help: One sentence, for `sweep params`.
        declared: Its parameters. Those of their options are added.
        wire: Takes the grid's `Settings`, wires them to stages, and returns the result's variables by name.
        starter: The settings that `sweep init` writes, as YAML.
        figures: The "module:function" that takes the result and yields its standard charts.
        sections: The kinds of named entry that its grids can declare.
    """

    name: str
    help: str
    declared: Sequence[Parameter]
    wire: Callable[[Any], Mapping[str, Variable]]
    starter: Mapping[str, str] = dataclasses.field(default_factory=dict)
    figures: str | None = None
    sections: Sequence[Section] = ()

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
    raise UnknownStudy(unknown("study", name, [*sorted(installed.names), *own]))
