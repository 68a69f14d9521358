"""The sweep engine. These names are all that a study, a stage or a notebook needs from it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amc_sweep.api import submit as submit
    from amc_sweep.errors import InputError as InputError
    from amc_sweep.graph import ArtifactStage as ArtifactStage
    from amc_sweep.graph import Column as Column
    from amc_sweep.graph import Table as Table
    from amc_sweep.graph import TableStage as TableStage
    from amc_sweep.graph import bind as bind
    from amc_sweep.graph import each as each
    from amc_sweep.graph import only as only
    from amc_sweep.graph import warm as warm
    from amc_sweep.nodes import Effort as Effort
    from amc_sweep.parameters import Option as Option
    from amc_sweep.parameters import Parameter as Parameter
    from amc_sweep.settings import Settings as Settings
    from amc_sweep.study import Study as Study
    from amc_sweep.study import Variable as Variable
    from amc_sweep.task import Arrays as Arrays
    from amc_sweep.task import current_task as current_task
    from amc_sweep.task import row_by_row as row_by_row

_NAMES_BY_MODULE = {
    "api": ["submit"],
    "errors": ["InputError"],
    "graph": ["ArtifactStage", "Column", "Table", "TableStage", "bind", "each", "only", "warm"],
    "nodes": ["Effort"],
    "parameters": ["Option", "Parameter"],
    "settings": ["Settings"],
    "study": ["Study", "Variable"],
    "task": ["Arrays", "current_task", "row_by_row"],
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `sweep --help` and workers do not pay for xarray and Zarr.
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"amc_sweep.{module}"), name)
    raise AttributeError(f"module 'amc_sweep' has no attribute {name!r}")
