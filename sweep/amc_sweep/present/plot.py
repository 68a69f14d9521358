"""What `sweep plot` draws, and how it is saved."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import xarray as xr

from amc_sweep.core.errors import InputError
from amc_sweep.present import files
from amc_sweep.present.custom import custom_chart
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import select
from amc_sweep.present.standard import figures_of
from amc_sweep.present.style import paper_style


def charts_of(
    result: xr.Dataset,
    plugins: Sequence[str] = (),
    x: str | None = None,
    y: Sequence[str] = (),
    hue: Sequence[str] = (),
    selections: Sequence[str] = (),
) -> list[Chart]:
    """A custom slice, or else the standard figures, of the selected part of a result."""
    figures, data = figures_of(result, plugins), reduce(select, selections, result)
    if x or y or hue:
        with paper_style():
            charts = [custom_chart(data, figures.conventions, x, y, hue)]
    else:
        for dim in result.dims:
            if dim not in result.attrs["axes"] and data.sizes[dim] < result.sizes[dim]:
                raise InputError(f"the standard figures need every {dim}; drop that --sel, or add --x and --y")
        charts = figures.charts(data)
    if not charts:
        raise InputError(f"nothing to draw: {figures.why_none}. --x and --y draw a slice of any result")
    return [replace(chart, name="-".join([chart.name, *selections])) for chart in charts]


def save(charts: Sequence[Chart], folder: Path, maker: str, outputs: files.Outputs) -> list[Path]:
    """Write each as PDF and PNG, or none if any would replace another's file. Returns the PNGs' paths."""
    contents = {
        folder / f"{files.file_name(chart.name)}.{kind}": chart.render(kind, maker)
        for chart in charts
        for kind in ("pdf", "png")
    }
    outputs.write(contents)
    return [path for path in contents if path.suffix == ".png"]
