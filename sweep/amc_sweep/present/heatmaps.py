"""Draws points as heat maps, all on one colour scale."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize

from amc_sweep.present.conventions import VARIABLE, text_of
from amc_sweep.present.points import MISSED, VALUE, Points
from amc_sweep.present.sheet import Chart, Sheet, columns_for
from amc_sweep.present.slices import is_numeric, spread
from amc_sweep.present.style import NOTE_POINTS

_MOST_NUMBERED = 8  # cells along a side
_MOST_TICKS = 6  # along a numeric side


def heatmaps(
    name: str,
    title: str,
    points: Points,
    x: str,
    y: str,
    panels: Sequence[str] = (),
    notes: Sequence[str] = (),
    percent_of: str | None = None,
) -> Iterator[Chart]:
    """One chart, or none if no point has a value. `percent_of` labels values that run from 0 to 100."""
    if points.is_empty:
        return
    table, label = points.table, points.conventions.label
    panels = points.panel_columns(panels, besides=[x, y])
    facets, variables = points.facets(panels), table[VARIABLE].unique()
    columns = 4 if len(variables) == 2 and len(facets) > 2 else columns_for(len(facets))
    sheet = Sheet(len(facets), columns, aspect=0.72)
    finite = table[VALUE][np.isfinite(table[VALUE])]
    are_accuracies = {*variables} <= {*points.conventions.chance}
    scale = Normalize(*(0, 100) if percent_of else (0, 1) if are_accuracies else (finite.min(), finite.max()))
    colours = colormaps["Blues" if percent_of else "viridis"].with_extremes(bad="#BBBBBB")
    across, down = (_sides(points, side) for side in (x, y))
    for panel, (facet, rows) in zip(sheet.panels, facets, strict=True):
        cells, missed = (
            rows.pivot(index=y, columns=x, values=v).reindex(down, columns=across) for v in (VALUE, MISSED)
        )
        origin: Any = "lower" if is_numeric(points.data[y]) else "upper"
        image = panel.imshow(cells, colours, scale, aspect="auto", interpolation="none", origin=origin)
        if missed.eq(True).any(axis=None):
            corners = (np.arange(len(side) + 1) - 0.5 for side in (across, down))
            hatched = np.ma.masked_equal(missed.eq(True).to_numpy(int), 0)
            panel.pcolor(
                *corners, hatched, hatch="////", facecolor="none", edgecolor="white", linewidth=0, gid="missed"
            )
        if percent_of and max(cells.shape) <= _MOST_NUMBERED:
            _number(panel, cells)
        panel.set_title(sheet.fitted(points.words(facet)))
        _ticks(panel.xaxis, across, label(points.data, x), sheet.is_lowest(panel), sheet)
        _ticks(panel.yaxis, down, label(points.data, y), sheet.is_leftmost(panel), sheet)
        panel.tick_params("x", labelrotation=0 if is_numeric(points.data[x]) else 90)
    shared = "Accuracy" if are_accuracies else " and ".join(label(points.data, variable) for variable in variables)
    meaning = percent_of or (label(points.data, variables[0]) if len(variables) == 1 else shared)
    bar = sheet.figure.colorbar(image, ax=sheet.panels, label=meaning, aspect=25 * -(-len(facets) // columns), pad=0.02)
    legend = ["Grey: no finite value."] if len(finite) < len(facets) * len(across) * len(down) else []
    if are_accuracies:
        bar.ax.axhline(points.conventions.chance[variables[0]], color="white", linestyle=":", gid="chance")
        legend.append("Dotted on the scale: chance.")
    if table[MISSED].any():
        legend.append(f"Hatched: {points.missed_words}.")
    sheet.add_notes([*points.notes(), *legend, *points.moving([x, y], panels), *notes])
    yield Chart(name, title, sheet.figure, points.pivot([*panels, y], x))


def _sides(points: Points, name: str) -> pd.Index:
    values = pd.Index(points.table[name].unique())
    return values.sort_values() if is_numeric(points.data[name]) else values


def _ticks(axis: Axis, values: pd.Index, label: str, is_outer: bool, sheet: Sheet) -> None:
    """Cells are equally wide whatever their values, so a short side names every one."""
    places = spread(len(values), _MOST_TICKS) if is_numeric(values) and len(values) > 8 else range(len(values))
    texts = [f"{values[i]:.4g}" if is_numeric(values) else text_of(values[i]) for i in places]
    axis.set_ticks(places, texts if is_outer else [""] * len(texts))
    axis.set_label_text(sheet.fitted(label) if is_outer else "")


def _number(panel: Axes, percents: pd.DataFrame) -> None:
    for (row, column), percent in np.ndenumerate(percents.to_numpy()):
        if percent >= 0.5:
            colour = "white" if percent > 55 else "black"
            panel.text(column, row, f"{percent:.0f}", color=colour, size=NOTE_POINTS - 0.5, ha="center", va="center")
