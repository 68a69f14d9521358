"""How Alice splits her power, in decibels over the noise."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from amc_sweep import Column, InputError, Settings
from amc_tasks.core.units import power_of, to_db
from amc_tasks.eavesdropper.parameters import TX_POWER_DB

_DECIMALS = 9  # so that powers which are equal but for rounding are one cell


@dataclass(frozen=True)
class Split:
    signal_db: Column
    key_db: Column  # -inf if nothing is left for an additive key, and NaN for any other
    pilot_db: Column  # the pilots' energy, spread over the burst's samples. NaN without pilots

    @property
    def has_overlay(self) -> Column:
        return self.key_db > -np.inf

    @property
    def key_over_signal_db(self) -> Column | None:
        if self.key_db.isnull().all():
            return None
        return (self.key_db - self.signal_db).round(_DECIMALS).where(self.has_overlay)

    def received(self, alpha: Column) -> dict[str, Column]:
        gain_db = 2 * to_db(alpha)
        return {
            "signal_db": (self.signal_db + gain_db).round(_DECIMALS),
            "key_db": (self.key_db + gain_db).round(_DECIMALS).where(self.has_overlay),
        }


def split(p: Settings, is_additive: Column, pilot_share: Column) -> Split:
    """Pilots take their share first. An additive key gets what is left once Bob's floor is met, and any other none."""
    if (p.tx_power_db.notnull() & p.power_above_floor_db.notnull()).any():
        raise InputError("give tx_power_db or power_above_floor_db, not both", "power_above_floor_db")
    floor_db = p.snr_min_db - 2 * to_db(p.alpha)
    uses_floor = p.power_above_floor_db.notnull().any()
    total_db = p.default(
        "tx_power_db", (floor_db + p.power_above_floor_db).fillna(TX_POWER_DB) if uses_floor else TX_POWER_DB
    )
    pilot_db = xr.DataArray(np.nan)
    if pilot_share.notnull().any():
        pilot_db, total_db = total_db + to_db(pilot_share), total_db + to_db(1 - pilot_share.fillna(0))
    if not is_additive.any():
        return Split(total_db, xr.DataArray(np.nan), pilot_db)
    excess_db = (total_db - floor_db).round(_DECIMALS).clip(min=0)
    key_db = floor_db + to_db(power_of(excess_db) - 1)
    return Split(xr.where(is_additive & (excess_db > 0), floor_db, total_db), key_db.where(is_additive), pilot_db)
