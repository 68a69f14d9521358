"""Finds a study's own figures. The result gives only the study's name: it never says what code to run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module

import xarray as xr

from amc_sweep.core.errors import InputError
from amc_sweep.grids.reference import study_named
from amc_sweep.present.conventions import Conventions
from amc_sweep.present.sheet import Chart
from amc_sweep.present.style import paper_style


@dataclass(frozen=True)
class Figures:
    conventions: Conventions
    draw: Callable[[xr.Dataset], Iterable[Chart]] = lambda result: ()
    why_none: str = "no figure has a finished point yet; see `sweep status`"

    def charts(self, result: xr.Dataset) -> list[Chart]:
        with paper_style():
            return list(self.draw(result))


def figures_of(result: xr.Dataset, plugins: Sequence[str] = ()) -> Figures:
    """`Study.figures` names the function that draws. Its module may also have `conventions(result)`."""
    name = result.attrs["study"]
    try:
        study = study_named(name, plugins)
    except InputError:
        if plugins:
            raise
        return Figures(Conventions(), why_none=f"the study {name!r} is not installed; give its file with --plugin")
    if not study.figures:
        return Figures(Conventions(), why_none=f"the study {name!r} has no standard figures")
    module_name, _, function = study.figures.partition(":")
    try:
        module = import_module(module_name)
        draw = getattr(module, function)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load the figures {study.figures!r} of the study {name!r}: {error}") from error
    return Figures(module.conventions(result) if hasattr(module, "conventions") else Conventions(), draw)
