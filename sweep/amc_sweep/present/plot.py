"""What `sweep plot` draws, and how it is saved."""

from collections.abc import Iterator, Sequence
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


def save(charts: Sequence[Chart], folder: Path, maker: str, force: bool) -> Iterator[Path]:
    """Write each as PDF and PNG, or none if any would replace another's file. Yields the PNGs' paths."""
    paths = [
        (chart, kind, folder / f"{files.file_name(chart.name)}.{kind}") for chart in charts for kind in ("pdf", "png")
    ]
    for *_, path in paths:
        files.check_replaceable(path, force)
    for chart, kind, path in paths:
        with files.writing(path) as file:
            file.write(chart.render(kind, maker))
        if kind == "png":
            yield path
