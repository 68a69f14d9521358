"""What a study is, and how one is found by name."""

import dataclasses
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from amc_sweep.code import import_afresh
from amc_sweep.errors import InputError, describe, unknown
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


def find_study(name: str, plugins: Sequence[Path] = ()) -> Study:
    """Run the plugins, which may add options or whole studies, and return the study called `name`."""
    modules = [_import_plugin(path) for path in plugins]
    own = {s.name: s for module in modules for s in vars(module).values() if isinstance(s, Study)}
    installed = entry_points(group="amc_sweep.studies")
    for known in [*own, *installed.names]:
        if known.lower() == name.lower():
            study: Study = own.get(known) or installed[known].load()
            vars(study).pop("parameters", None)  # a plugin's options may have brought more
            return study
    raise InputError(unknown("study", name, [*sorted(installed.names), *own]))


def _import_plugin(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"plugin {path} does not exist")
    if path.suffix != ".py" or not path.stem.isidentifier():
        raise InputError(f"plugin {path.name} needs a name that Python can import, such as my_attack.py")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    taken = find_spec(path.stem)
    if taken and Path(taken.origin or "").resolve() != path.resolve():
        raise InputError(f"plugin {path.name} has the name of another module, {taken.origin}; rename it")
    try:
        return import_afresh(path.stem)
    except Exception as error:
        raise InputError(f"plugin {path.name} failed: {describe(error)}") from error
