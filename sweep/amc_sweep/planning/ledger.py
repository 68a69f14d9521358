"""One stage's cells, as arrays: their arguments, their state and the values that the result shows."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amc_sweep.core.nodes import Parcel, Stage

PENDING, COMPLETE, FAILED = 0, 1, 2
Cells = NDArray[np.intp]


class Ledger:
    def __init__(
        self,
        stage: Stage,
        parcels: Sequence[Parcel],
        counts: Sequence[int],
        columns: dict[str, NDArray[np.float64]],
    ) -> None:
        self.stage, self.columns = stage, columns
        edges = pairwise(accumulate(counts, initial=0))
        self.cells = {parcel: slice(*edge) for parcel, edge in zip(parcels, edges, strict=True)}
        self.status = np.zeros(sum(counts), np.int8)
        self.values: dict[str, NDArray[Any]] = {}

    @classmethod
    def empty(cls) -> Self:
        return cls(Stage("", ""), [], [], {})

    def track(self, field: str, inner_shape: tuple[int, ...], dtype: str) -> None:
        # One row more than there are cells: index -1, "no cell here", reads it and finds NaN.
        self.values[field] = np.full((len(self.status) + 1, *inner_shape), np.nan, dtype)

    def reset(self) -> None:
        self.status[:] = PENDING
        for values in self.values.values():
            values[:] = np.nan

    def pending(self, parcel: Parcel) -> Cells:
        cells = self.cells[parcel]
        return np.flatnonzero(self.status[cells] == PENDING) + int(cells.start)

    def misfit(self, values: Mapping[str, NDArray[Any]]) -> str | None:
        """Why these columns cannot go into the result, if they cannot."""
        for field, target in self.values.items():
            if field in values:
                shape, room = values[field].shape[1:], target.shape[1:]
                if len(shape) != len(room) or any(np.greater(shape, room)):
                    return f"{field} has the shape {shape}, but the study declares {room}"
                if not np.can_cast(values[field].dtype, target.dtype, "same_kind"):
                    return f"{field} is {values[field].dtype}, but the study declares {target.dtype}"
            elif self.columns:  # an artifact may leave out what does not apply to it
                return f"the stage returned no {field}"
        return None

    def complete(self, cells: Cells, values: Mapping[str, NDArray[Any]]) -> None:
        for field in self.values.keys() & values.keys():
            filled: Any = (cells, *map(slice, values[field].shape[1:]))
            self.values[field][filled] = values[field]
        self.status[cells] = COMPLETE

    def count(self, state: int) -> int:
        return int(np.count_nonzero(self.status == state))
