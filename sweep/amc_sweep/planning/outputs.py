"""Which cell each entry of a result's variable comes from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from amc_sweep.planning.ledger import Ledger
from amc_sweep.wiring.study import STATUS, Variable


@dataclass(frozen=True)
class Output:
    """A variable of the result. `index` holds a cell's number at each point, or -1 for none."""

    variable: Variable
    index: xr.DataArray
    ledger: Ledger | None  # without one, `index` holds the values themselves
    orders: Mapping[str, xr.DataArray] = field(default_factory=dict)  # where each inner label is in a cell, or −1

    @property
    def is_status(self) -> bool:
        return self.variable.field == STATUS

    @property
    def inner_shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.variable.inner.values()))

    def gather(self, region: tuple[slice, ...]) -> NDArray[Any]:
        index = np.asarray(self.index.values[region])
        if self.ledger is None:
            return index.astype(self.variable.dtype)
        if self.is_status:
            return np.asarray(self.ledger.status[index])
        values = self.ledger.values[str(self.variable.field)].take(index)
        dims = [*map(str, self.index.dims), *self.variable.inner]
        for dim, order in self.orders.items():
            own = (
                order.isel(dict(zip(dims, region, strict=False)), missing_dims="ignore").variable.set_dims(dims).values
            )
            values = np.where(own < 0, np.nan, np.take_along_axis(values, own, dims.index(dim)))
        return values
