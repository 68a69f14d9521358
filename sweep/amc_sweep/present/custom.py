"""Any slice of a result that `--x`, `--y` and `--hue` describe."""

from collections.abc import Sequence
from dataclasses import replace

import xarray as xr

from amc_sweep.core.errors import InputError
from amc_sweep.present.conventions import Conventions, text_of, unit_of
from amc_sweep.present.curves import curves
from amc_sweep.present.heatmaps import heatmaps
from amc_sweep.present.points import gather
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import dims_of, fitting, members, other_axes, spelt
from amc_sweep.present.style import DASHES

_MOST_CURVES = 24


def custom_chart(
    data: xr.Dataset, conventions: Conventions, x: str | None, y: Sequence[str], hue: Sequence[str]
) -> Chart:
    """Curves of the variables `y` for each value of `hue`. If `y` is a parameter, a heat map of the variables `hue`."""
    if x is None:
        raise InputError(f"a slice needs --x; choose from {', '.join(_sweepable(data))}")
    x = _resolve(data, x)
    y, hue = ([*dict.fromkeys(_resolve(data, name) for name in names)] for names in (y, hue))
    is_map = len(y) == 1 and y[0] in data.coords
    named, axes = (hue, [x, *y]) if is_map else (y, [x, *hue])
    variables = named or list(conventions.main)
    _check_variables(data, variables, "--hue" if is_map else "--y")
    _check_axes(data, conventions, variables, axes)
    if conventions.requirement and not {*dims_of(data, [conventions.requirement.variable])} <= {
        *dims_of(data, variables)
    }:
        conventions = replace(conventions, requirement=None)  # it depends on an axis that this slice lacks
    points, name = gather(data, variables, axes, conventions), f"{'_'.join(variables)}_vs_{'_'.join(axes)}"
    if is_map:
        if points.table.duplicated(points.panel_columns([], axes) + axes).any():
            raise InputError(
                _left_over(data, conventions, [other for other in points.columns(axes) if other not in axes])
            )
        if len({unit_of(data, variable) for variable in variables}) > 1:
            raise InputError(f"{' and '.join(variables)} differ in unit, so cannot share colours; give one --hue")
        charts = heatmaps(f"{name}_map", name, points, x, y[0])
    else:
        apart = [other for other in hue if dims_of(data, [other]) != dims_of(data, [x])]
        if fitting(data, apart, _MOST_CURVES) != apart or fitting(data, apart[1:], len(DASHES)) != apart[1:]:
            raise InputError(f"--hue makes too many curves; pick some with --sel {apart[-1]}=A,B, or map it with --y")
        charts = curves(name, name, points, x, hue)
    for chart in charts:
        return chart
    raise InputError(f"{' and '.join(variables)} has no finite value in this slice; see `sweep status`")


def _sweepable(data: xr.Dataset) -> list[str]:
    return [name for dim in dims_of(data, map(str, data)) for name in members(data, dim)]


def _resolve(data: xr.Dataset, name: str) -> str:
    """A paired group's name stands for its first member."""
    return members(data, spelt("name", name, [*data.variables, *data.attrs["axes"]]))[0]


def _check_variables(data: xr.Dataset, variables: Sequence[str], option: str) -> None:
    if not variables or not {*variables} <= {*data}:
        raise InputError(f"{option} must name a variable here; choose from {', '.join(sorted(map(str, data)))}")
    for name in variables:
        if data[name].dtype.kind == "c":
            raise InputError(f"{name} is complex; get its parts with `sweep export --variable {name}`")


def _check_axes(data: xr.Dataset, conventions: Conventions, variables: Sequence[str], axes: Sequence[str]) -> None:
    if len({*axes}) < len(axes):
        raise InputError("--x, --y and --hue must name different things")
    for name in axes:
        if name not in data.coords:
            raise InputError(f"{name} is a variable, where a parameter is needed: {', '.join(_sweepable(data))}")
        if not dims_of(data, [name]):
            raise InputError(f"{name} has one value here; choose from {', '.join(_sweepable(data))}")
        if not {*dims_of(data, [name])} <= {*dims_of(data, variables)}:
            raise InputError(f"{' and '.join(variables)} does not depend on {name}")
    # A default such as a total power may follow from several axes, of which a curve can run along only one.
    along_x = [members(data, dim)[0] for dim in dims_of(data, axes[:1]) if dim not in dims_of(data, axes[1:])]
    if left := [*other_axes(data, variables, axes), *along_x[1:]]:
        raise InputError(_left_over(data, conventions, left))


def _left_over(data: xr.Dataset, conventions: Conventions, names: Sequence[str]) -> str:
    options = {name: [text_of(value) for value in data[name].values.flat] for name in names}
    usual = {name: text_of(conventions.usual.get(name)) for name in names}
    chosen = {
        name: usual[name] if usual[name] and usual[name] in texts else next(filter(None, texts))
        for name, texts in options.items()
    }
    examples = " ".join(f"--sel {name}={text}" for name, text in chosen.items())
    verb = "is" if len(names) == 1 else "are"
    return f"{', '.join(names)} {verb} left over, and only seeds are averaged; add {examples}, or use --hue for curves"
