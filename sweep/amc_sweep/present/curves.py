"""Draws points as curves, with a band of uncertainty around each."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

from amc_sweep.present.conventions import VARIABLE, text_of
from amc_sweep.present.points import HIGH, LOW, MISSED, VALUE, Points, groups
from amc_sweep.present.sheet import Chart, Sheet, columns_for
from amc_sweep.present.slices import is_numeric
from amc_sweep.present.style import DASHES, GUIDE, PALETTE, Look

__all__ = ["curves"]

_MOST_MARKERS = 25
_DOTS = "os^Dv<"
_CHANCE: dict[str, Any] = {"color": GUIDE, "linestyle": ":", "linewidth": 0.9, "zorder": 1}


def curves(
    name: str,
    title: str,
    points: Points,
    x: str,
    hue: Sequence[str] = (),
    panels: Sequence[str] = (),
    notes: Sequence[str] = (),
    y_label: str | None = None,
) -> Iterator[Chart]:
    """One chart, or none if no point has a value.

    The first of `hue` gives colours and markers, and the others dashes. Each variable gets its own panels,
    unless VARIABLE is among `hue`.
    """
    if points.is_empty:
        return
    panels = [column for column in points.panel_columns(panels, besides=[x]) if column not in hue]
    hue = [column for column in points.columns(hue, besides=[x]) if column not in panels]
    hue += points.splitting(x, [*hue, *panels])
    styles, facets = _styles(points, hue, is_numeric(points.data[x])), points.facets(panels)
    columns = points.table[VARIABLE].nunique() if VARIABLE in panels else columns_for(len(facets))
    sheet = Sheet(len(facets), columns, aspect=0.55 if columns <= 2 else 0.8)
    for panel, (facet, rows) in zip(sheet.panels, facets, strict=True):
        series, variable = groups(rows, hue), rows[VARIABLE].iloc[0]
        for turn, (point, curve) in enumerate(series):
            places = _positions(points, x, curve, turn, len(series))
            _draw(panel, places, curve, styles[points.words(point)], (turn, len(series)), is_numeric(points.data[x]))
        panel.set_title(sheet.fitted(points.words(facet)))
        if rows[VALUE].isna().all():
            panel.text(0.5, 0.55, "no values", color=GUIDE, ha="center", transform=panel.transAxes)
        _scale_x(panel, points, x, most_steps=5 if sheet.columns < 4 else 3)
        _scale_y(panel, points, variable)
        if sheet.is_lowest(panel):
            panel.set_xlabel(sheet.fitted(points.conventions.label(points.data, x)))
        if VARIABLE in panels or sheet.is_leftmost(panel):
            panel.set_ylabel(y_label or points.conventions.label(points.data, variable))
    sheet.add_legend({words: Line2D([], [], **style) for words, style in styles.items() if words} | _guides(points))
    sheet.add_notes([*points.notes(), _band_note(points, x), *points.moving([x], [*hue, *panels]), *notes])
    yield Chart(name, title, sheet.figure, points.pivot([*panels, *hue], x))


def _styles(points: Points, hue: Sequence[str], joined: bool) -> dict[str, dict[str, Any]]:
    """By the words of each curve's legend entry."""
    families = groups(points.table, hue[:1])
    looks = _looks(points, hue[0], [point[hue[0]] for point, _ in families]) if hue else [_sole_look(points)]
    styles = {}
    for (colour, marker), (_, rows) in zip(looks, families, strict=True):
        for turn, (point, _) in enumerate(groups(rows, hue)):
            words, dashes = points.words(point), DASHES[turn % len(DASHES)]
            # Categories are not joined, so there a second marker stands in for a second kind of dash.
            shape = marker if joined or len(hue) < 2 else _DOTS[turn % len(_DOTS)]
            styles[words] = {"label": words, "color": colour, "marker": shape, "linestyle": dashes if joined else ""}
    return styles


def _sole_look(points: Points) -> Look:
    """That of the fixed attack, say, if it has one."""
    fixed = {name: label.values.tolist() for name, label in points.data.coords.items() if not label.dims}
    named = (looks[fixed[name]] for name, looks in points.conventions.looks.items() if fixed.get(name) in looks)
    return next(named, PALETTE[0])


def _looks(points: Points, name: str, values: Sequence[Any]) -> list[Look]:
    if name in points.data.coords and is_numeric(points.data[name]) and len(values) > 2:
        shades = colormaps["viridis"](0.85 * np.argsort(np.argsort(values)) / (len(values) - 1))
        return [Look(to_hex(shade), PALETTE[turn % len(PALETTE)].marker) for turn, shade in enumerate(shades)]
    # Handed out over the whole grid, so that a value keeps its look when others are left out.
    listed = points.data.attrs["parameters"].get(name)
    everywhere = dict.fromkeys(map(text_of, [*(listed if isinstance(listed, list) else []), *values]))
    named = {value: look for value, look in points.conventions.looks.get(name, {}).items() if value in everywhere}
    spare = [look for look in PALETTE if look not in named.values()] or list(PALETTE)
    unnamed = [value for value in everywhere if value not in named]
    looks = named | {value: spare[turn % len(spare)] for turn, value in enumerate(unnamed)}
    return [looks[text_of(value)] for value in values]


def _positions(points: Points, x: str, curve: pd.DataFrame, turn: int, turns: int) -> Any:
    if is_numeric(points.data[x]):
        return curve[x].to_numpy(float)
    return pd.Index(points.table[x].unique()).get_indexer(curve[x]) + 0.6 * ((turn + 0.5) / turns - 0.5)


def _draw(panel: Axes, x: Any, curve: pd.DataFrame, style: dict[str, Any], turn: tuple[int, int], joined: bool) -> None:
    order = np.argsort(x, kind="stable")
    x, missed = x[order], curve[MISSED].to_numpy(bool)[order]
    y, low, high = (np.where(np.isfinite(curve[column]), curve[column], np.nan)[order] for column in (VALUE, LOW, HIGH))
    has_value, colour = ~np.isnan(y), style["color"]
    beside = np.pad(has_value & joined, 1)
    alone = has_value & ~beside[:-2] & ~beside[2:]
    panel.fill_between(x, low, high, where=has_value & ~alone, color=colour, alpha=0.16, linewidth=0)
    panel.vlines(x[alone], low[alone], high[alone], color=colour, linewidth=0.8)
    # Curves often coincide, so their markers take turns. A miss is always marked, as far as there is room.
    place, room = np.arange(len(x)), -(-len(x) // _MOST_MARKERS)
    stride = room * max(1, min(turn[1], len(x) // room // 4))
    filled = ~missed & (alone | (place % stride == turn[0] * room % stride) | _ends_of_runs(missed))
    hollow = missed & (alone | (place % room == 0) | _ends_of_runs(missed))
    panel.plot(x, y, markevery=filled.tolist(), **style)
    panel.plot(x[hollow], y[hollow], style["marker"], color=colour, markerfacecolor="white", gid="missed")


def _ends_of_runs(flags: Any) -> Any:
    padded = np.pad(flags, 1, "edge")
    return (padded[:-2] != flags) | (padded[2:] != flags)


def _scale_x(panel: Axes, points: Points, x: str, most_steps: int) -> None:
    values = points.table[x].dropna().unique()
    if not is_numeric(points.data[x]):
        is_crowded = sum(len(text_of(value)) for value in values) > 20
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        panel.set_xticks(range(len(values)), map(text_of, values), **slant)
        panel.set_xlim(-0.5, len(values) - 0.5)
        return
    values = np.sort(values)
    if len(values) > 2 and values[0] > 0 and values[-1] / values[0] >= 50 and np.median(values) < values[-1] / 5:
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        panel.xaxis.set_minor_formatter(NullFormatter())
    else:
        panel.xaxis.set_major_locator(
            MaxNLocator(most_steps, steps=[1, 2, 5, 10], integer=bool(np.all(values % 1 == 0)))
        )
    panel.update_datalim([(values[0], 0), (values[-1], 0)], updatey=False)  # pending points keep their room
    panel.autoscale(axis="x")


def _scale_y(panel: Axes, points: Points, variable: str) -> None:
    panel.grid()
    if variable in points.conventions.chance:
        panel.axhline(points.conventions.chance[variable], gid="chance", **_CHANCE)
        panel.set_ylim(-0.02, 1.03)
        return
    ends = points.table.loc[points.table[VARIABLE] == variable, [VALUE, LOW, HIGH]].to_numpy()
    panel.update_datalim([(1, end) for end in ends[np.isfinite(ends)]], updatex=False)  # one scale for its panels
    panel.autoscale(axis="y")


def _guides(points: Points) -> dict[str, Artist]:
    guides: dict[str, Artist] = {}
    if points.table[MISSED].any():
        guides[f"hollow: {points.missed_words}"] = Line2D(
            [], [], linestyle="none", marker="o", color=GUIDE, markerfacecolor="white"
        )
    if points.table[VARIABLE].isin(list(points.conventions.chance)).any():
        guides["chance"] = Line2D([], [], **_CHANCE)
    return guides


def _band_note(points: Points, x: str) -> str:
    if not (points.table[LOW] < points.table[HIGH]).any():
        return ""
    meaning = "lowest to highest seed" if points.seeds > 1 else "95% interval, one seed"
    return f"{'Bands' if is_numeric(points.data[x]) else 'Bars'}: {meaning}."
