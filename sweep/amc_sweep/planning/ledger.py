"""One stage's cells, as arrays: their arguments, their state and the values that the result shows."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amc_sweep.core.nodes import Parcel, Stage
from amc_sweep.planning.values import Cells, Field, InMemory, OnDisk

PENDING, COMPLETE, FAILED = 0, 1, 2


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
        self.fields: dict[str, Field] = {}
        self.optional: set[str] = set()  # fields that only some variants of the grid have
        self.values: dict[str, InMemory | OnDisk] = {}

    @classmethod
    def empty(cls) -> Self:
        return cls(Stage("", ""), [], [], {})

    @property
    def row_bytes(self) -> int:
        return sum(field.row_bytes for field in self.fields.values())

    def track(self, field: str, inner_shape: tuple[int, ...], dtype: str) -> None:
        self.fields[field] = Field(len(self.status), inner_shape, np.dtype(dtype))

    def hold_values(self, scratch: Path | None) -> None:
        """Make room for the values, all NaN. Without this, only the cells' states are followed."""
        self.values.clear()
        self.values = {name: field.hold(scratch) for name, field in self.fields.items()}

    def pending(self, parcel: Parcel) -> Cells:
        cells = self.cells[parcel]
        return np.flatnonzero(self.status[cells] == PENDING) + int(cells.start)

    def misfit(self, values: Mapping[str, NDArray[Any]]) -> str | None:
        """Why these columns cannot go into the result, if they cannot."""
        for field, target in self.fields.items():
            if field in values:
                shape, room = values[field].shape[1:], target.inner_shape
                if len(shape) != len(room) or any(np.greater(shape, room)):
                    return f"{field} has the shape {shape}, but the study declares {room}"
                if not np.can_cast(values[field].dtype, target.dtype, "same_kind"):
                    return f"{field} is {values[field].dtype}, but the study declares {target.dtype}"
            elif self.columns and field not in self.optional:  # an artifact may leave out what does not apply to it
                return f"the stage returned no {field}"
        return None

    def complete(self, cells: Cells, values: Mapping[str, NDArray[Any]]) -> None:
        for field in self.values.keys() & values.keys():
            self.values[field].put(cells, values[field])
        self.status[cells] = COMPLETE

    def count(self, state: int) -> int:
        return int(np.count_nonzero(self.status == state))
