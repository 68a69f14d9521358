"""Writes a result as one HTML page that needs nothing else."""

import base64
import json
from collections.abc import Sequence
from importlib.resources import files as package_files
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xarray as xr

from amc_sweep.present.conventions import text_of, unit_of
from amc_sweep.present.files import maker
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import spread
from amc_sweep.results.status import failure_line

_DPI = 200
_PIXELS_PER_INCH = 130  # on the screen
_MOST_ROWS, _MOST_COLUMNS, _MOST_LISTED = 200, 25, 40


def report_page(result: xr.Dataset, name: str, state: str, charts: Sequence[Chart], why_none: str) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"failure_line": failure_line, "setting": _setting}
    template = environment.from_string(package_files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        name=name,
        state=state,
        maker=maker(result.attrs),
        about=result.attrs,
        figures=[_figure(chart) for chart in charts],
        why_none=why_none,
        variables=[_variable(result, name) for name in sorted(map(str, result))],
    )


def _figure(chart: Chart) -> dict[str, Any]:
    return {
        "title": chart.title,
        "png": base64.b64encode(chart.render("png", "amc-sweep", _DPI)).decode(),
        "width": round(chart.figure.get_figwidth() * _PIXELS_PER_INCH),
        "table": None if chart.table is None else _table(chart.table),
    }


def _table(whole: pd.DataFrame) -> dict[str, Any]:
    shown = whole.iloc[:_MOST_ROWS, spread(whole.shape[1], _MOST_COLUMNS)]
    rows = [(words, [*map(_cell, values)]) for words, values in shown.iterrows()]
    return {"across": whole.columns.name, "columns": list(shown), "rows": rows, "is_cut": shown.shape != whole.shape}


def _cell(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.3f}"


def _variable(result: xr.Dataset, name: str) -> list[str]:
    values = result[name]
    extent = f"over {', '.join(map(str, values.dims))}" if values.dims else text_of(values.item()) or "no value"
    return [name, values.attrs.get("long_name", ""), unit_of(result, name), extent]


def _setting(value: Any) -> str:
    """
    >>> _setting([0, 0.5]), _setting(None), _setting("cnn")
    ('0, 0.5', 'null', 'cnn')
    """
    if not isinstance(value, list):
        return value if isinstance(value, str) else json.dumps(value)
    if len(value) > _MOST_LISTED:
        return f"{_setting(value[:5])}, …, {_setting(value[-1])} ({len(value):,} values)"
    return ", ".join(f"[{_setting(item)}]" if isinstance(item, list) else _setting(item) for item in value)
