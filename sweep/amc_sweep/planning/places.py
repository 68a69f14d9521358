"""Where in the grid a cell is first needed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.ledger import Ledger
from amc_sweep.planning.outputs import Output
from amc_sweep.wiring.columns import plain


class Places:
    def __init__(self, outputs: Iterable[Output], values: Mapping[str, xr.DataArray]) -> None:
        maps = {id(output.index): _Map(output.index, output.ledger) for output in outputs if output.ledger}
        self._maps, self._values = sorted(maps.values(), key=lambda own: own.index.size), values

    def position(self, parcel: Parcel, cell: int | None = None) -> dict[str, int]:
        """Its index along each axis that sets it apart from other points. `cell` picks one row of a group."""
        return next((found for own in self._maps if (found := own.position(parcel, cell)) is not None), {})

    def coordinates(self, parcel: Parcel, cell: int | None = None) -> dict[str, Any]:
        """The same, as the grid's values."""
        position = self.position(parcel, cell)
        along = ((name, values, dim) for name, values in self._values.items() for dim in map(str, values.dims))
        return {name: plain(values.values[position[dim]]) for name, values, dim in along if dim in position}


class _Map:
    """One variable's points, and the parcels of the stage that fills it."""

    def __init__(self, index: xr.DataArray, ledger: Ledger) -> None:
        self.index, self._ledger = index, ledger
        self._starts = np.array([cells.start for cells in ledger.cells.values()], int)

    def position(self, parcel: Parcel, cell: int | None) -> dict[str, int] | None:
        points, users = self.index.values, self._users.get(parcel.cache_key, [])
        is_row = cell is not None and parcel in self._ledger.cells

        def needs_it(cells: NDArray[Any]) -> NDArray[np.bool_]:
            return np.asarray(cells == cell) if is_row else np.isin(self._parcels_of(cells), users)

        first = int(needs_it(points).argmax() if is_row else self._firsts[users].min() if users else points.size)
        at: Any = np.unravel_index(first % points.size, points.shape)
        if not needs_it(points[at]):
            return None
        lines = (points[(*at[:axis], slice(None), *at[axis + 1 :])] for axis in range(points.ndim))
        along = zip(self.index.dims, at, lines, strict=True)
        return {str(dim): int(index) for dim, index, line in along if len(line) == 1 or not needs_it(line).all()}

    @cached_property
    def _users(self) -> dict[str, list[int]]:
        """For each cache key, the numbers of the parcels that are it or rest on it."""
        users = defaultdict(list)
        for number, parcel in enumerate(self._ledger.cells):
            for cache_key in (parcel.cache_key, *parcel.ancestors):
                users[cache_key].append(number)
        return users

    @cached_property
    def _firsts(self) -> NDArray[np.intp]:
        """Each parcel's first point, or one past the last point."""
        points = self.index.values.ravel()
        firsts = np.full(len(self._starts) + 1, len(points))
        np.minimum.at(firsts, self._parcels_of(points), np.arange(len(points)))
        return firsts

    def _parcels_of(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        return np.asarray(np.searchsorted(self._starts, cells, "right") - 1)
