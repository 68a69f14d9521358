"""The numbers behind a figure: one row for each point, with a record of all that was done to get them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from amc_sweep.present.conventions import VARIABLE, Conventions, text_of
from amc_sweep.present.slices import SEED, dims_of, hold, is_numeric, members, other_axes

__all__ = ["Points", "gather"]

VALUE, LOW, HIGH, SEEDS, MISSED = "<value>", "<low>", "<high>", "<seeds>", "<missed>"


@dataclass(frozen=True)
class Points:
    """What `gather` returns and `curves` draws: a row for each point, with its value and the ends of its band."""

    table: pd.DataFrame  # has the columns above, VARIABLE, and one for each parameter that varies
    data: xr.Dataset  # the slice that they came from
    conventions: Conventions
    seeds: int  # how many the grid has for each point

    @property
    def is_empty(self) -> bool:
        return not np.isfinite(self.table[VALUE]).any()

    def where(self, rows: Any) -> "Points":
        return replace(self, table=self.table[rows])

    def columns(self, names: Sequence[str], besides: Sequence[str] = ()) -> list[str]:
        """Those of `names` that vary, with what is paired with them, except along the dimensions of `besides`."""
        taken = dims_of(self.data, besides)
        paired = [name for dim in dims_of(self.data, names) if dim not in taken for name in members(self.data, dim)]
        return [name for name in dict.fromkeys([*names, *paired]) if name in self.table and name not in besides]

    def panel_columns(self, names: Sequence[str], besides: Sequence[str]) -> list[str]:
        """The columns that tell panels apart, and last the variable, where there are several."""
        return [*self.columns(names, besides), *([VARIABLE] if self.table[VARIABLE].nunique() > 1 else [])]

    def facets(self, columns: Sequence[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
        """Each panel's settings and rows. The variables of one setting stand side by side."""
        settings = [name for name in columns if name != VARIABLE]
        named_first = sorted(columns, key=lambda name: name != VARIABLE)
        return [facet for _, rows in groups(self.table, settings) for facet in groups(rows, named_first)]

    def moving(self, sides: Sequence[str], shown: Sequence[str]) -> list[str]:
        """Notes of what is paired with a side of the figure, and changes along it unseen."""
        unseen = {side: [name for name in self.columns([side]) if name not in (*sides, *shown)] for side in sides}
        return [f"Paired with {side}: {', '.join(names)}." for side, names in unseen.items() if names]

    def splitting(self, x: str, shown: Sequence[str]) -> list[str]:
        """What is paired with x and must be told apart too, lest one curve join points that are not alike."""
        paired = [name for name in self.columns([x]) if name not in (x, *shown)]
        if self.table.duplicated([*dict.fromkeys([VARIABLE, x, *shown])]).any():
            return paired
        return [name for name in paired if is_numeric(self.data[x]) and not is_numeric(self.data[name])]

    def merged(self, name: str, within: str) -> "Points":
        """Blank `name`, and keep one copy, for each value of `within` whose points are the same all along it."""
        if not {name, within} <= set(self.table) or members(self.data, name) != [name] or name not in self.data.dims:
            return self
        others = [m for dim in self.data.dims if dim != name for m in members(self.data, str(dim)) if m in self.table]
        parts = []
        for _, part in groups(self.table, [within]):
            distinct = part.drop_duplicates([*others, VARIABLE, VALUE, MISSED])
            is_same = len(distinct) < len(part) and not distinct.duplicated([*others, VARIABLE]).any()
            parts.append(distinct.assign(**{name: np.nan}) if is_same else part)
        return replace(self, table=pd.concat(parts))

    def words(self, point: dict[str, Any]) -> str:
        return self.conventions.words(self.data, point)

    @property
    def missed_words(self) -> str:
        required = self.conventions.requirement
        return f"{required.missed}{' in some seed' if self.seeds > 1 else ''}" if required else ""

    def pivot(self, down: Sequence[str], across: str) -> pd.DataFrame:
        """The values as a table for people."""
        rows = groups(self.table, down)
        table = pd.DataFrame([dict(zip(row[across], row[VALUE], strict=True)) for _, row in rows])
        table = table.set_axis([self.words(point) for point, _ in rows]).rename(columns=text_of)
        return table.rename_axis(columns=self.conventions.label(self.data, across))

    def notes(self) -> Iterator[str]:
        """What a reader must know: where the other axes are fixed, and what is averaged or missing."""
        yield fixed_note(self.data, self.conventions)
        counts = self.table[SEEDS][self.table[SEEDS] > 0]
        if self.seeds > 1:
            least, most = counts.min(), counts.max()
            finished = f"{least}" if least == most else f"{least} to {most}"
            yield f"Mean of {finished}{f' of the {self.seeds}' if least < self.seeds else ''} seeds."
        if infinite := np.isinf(self.table[VALUE]).sum():
            yield f"Infinite, and not drawn: {infinite:,} of {len(self.table):,} points."
        if self.data.attrs["state"] != "complete" and (absent := (self.table[SEEDS] == 0).sum()):
            yield f"Partial result: {absent:,} of {len(self.table):,} points have no value."


def gather(data: xr.Dataset, variables: Sequence[str], shown: Sequence[str], conventions: Conventions) -> Points:
    """Keep the `shown` parameters, average over seeds, and fix every other axis at its usual value."""
    required = conventions.requirement
    flags = [required.variable] if required and required.variable in data and {*variables} & {*required.marks} else []
    bounds = [f"{name}_{end}" for name in variables for end in ("low", "high") if f"{name}_{end}" in data]
    data = narrow(data[[*dict.fromkeys([*variables, *bounds, *flags])]], variables[0], shown, conventions)
    averaged = [SEED] if SEED in data.dims and SEED not in dims_of(data, shown) else []
    parts = []
    for name in variables:
        values = _on_every_seed(data, name).astype(float)
        summary = {VALUE: values.mean(averaged), SEEDS: values.count(averaged)}
        if averaged:
            summary |= {LOW: values.min(averaged), HIGH: values.max(averaged)}
        else:
            summary |= {LOW: data.get(f"{name}_low", values), HIGH: data.get(f"{name}_high", values)}
        is_marked = flags and required and name in required.marks
        summary[MISSED] = (_on_every_seed(data, flags[0]) == 0).any(averaged) if is_marked else xr.DataArray(False)
        parts.append(_flatten(data.drop_dims(averaged), summary).assign(**{VARIABLE: name}))
    return Points(pd.concat(parts, ignore_index=True), data, conventions, data.sizes[SEED] if averaged else 1)


def narrow(data: xr.Dataset, variable: str, shown: Sequence[str], conventions: Conventions) -> xr.Dataset:
    """Fix every axis that is not shown, but for the seeds, and read what is left."""
    for dim in dims_of(data, other_axes(data, [*map(str, data)], shown)):
        data = hold(data, dim, conventions.usual, variable)
    return data.squeeze().compute()


def fixed_note(data: xr.Dataset, conventions: Conventions) -> str:
    axes, parameters = data.attrs["axes"].values(), data.attrs["parameters"]
    inner = [str(name) for name in data.coords if name not in parameters]
    names = [*conventions.context, *(name for group in axes for name in group), *inner]
    fixed = {name: data[name].values.tolist() for name in names if name in data.coords and not data[name].dims}
    symbols = {name: symbol for name, symbol in conventions.symbols.items() if symbol}  # here every value is named
    words = replace(conventions, symbols=symbols).words(data, fixed)
    return f"At {words}." if words else ""


def groups(table: pd.DataFrame, columns: Sequence[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows for each combination of the columns' values, in order of appearance."""
    if not columns:
        return [({}, table)]
    grouped = table.groupby(list(columns), sort=False, dropna=False).ngroup()
    return [(rows[list(columns)].head(1).to_dict("records")[0], rows) for _, rows in table.groupby(grouped.to_numpy())]


def _on_every_seed(data: xr.Dataset, name: str) -> xr.DataArray:
    return data[name].broadcast_like(data[SEED]) if SEED in data.dims else data[name]


def _flatten(data: xr.Dataset, summary: dict[str, xr.DataArray]) -> pd.DataFrame:
    columns = {str(name): label for name, label in data.coords.items() if label.dims} | summary
    sizes = dict(data.sizes)
    return pd.DataFrame(
        {name: column.variable.set_dims(sizes).values.ravel().tolist() for name, column in columns.items()}
    )
