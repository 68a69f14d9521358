"""Bob's full-band SNR in closed form, so that no noise can flip whether it meets his floor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.core.units import power_of, to_db
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.eavesdropper.slips import Slips, gain_errors

_ROUNDING_DB = 1e-6


class Draws:
    """Each test burst's power gain under flat fading, and Bob's error in it, (N, 1)."""

    def __init__(self, link: Link) -> None:
        self.power_gains = np.abs(link.response(link.span)[:, :1]) ** 2
        self.gain_errors = gain_errors(link.frames, link.seed)


def check(
    scheme: Scheme | None,
    draws: Draws | None,
    knows: str,
    signal_db: NDArray[Any],
    key_db: NDArray[Any],
    snr_min_db: NDArray[Any],
    **slips: NDArray[Any],
) -> Arrays:
    """Bob's mean SNR in dB, whether it meets `snr_min_db`, and the share of bursts that miss it, for each row.

    The SNR is his signal's power over the noise, as his inverse filter amplifies it, plus what the key cuts from the
    signal, plus what his subtraction leaves of an additive key. `knows` says how far that holds: for "each burst", for
    "the mean" alone, or for "nothing", and the rest is NaN. There are `draws` where the SNR differs from burst to
    burst. A mean cannot then say whether the floor is met.
    """
    key = scheme or Scheme()

    def cell(signal_db: float, key_db: float, snr_min_db: float, slips: Slips) -> dict[str, float]:
        def snr_db(power_gain: Any, leftover: Any) -> Any:
            rest = np.nan_to_num(power_of(key_db)) * leftover + power_of(signal_db) * key.distortion
            return signal_db + to_db(power_gain / (key.noise_gain + power_gain * rest))

        mean_db = snr_db(1, key.leftover_power(slips.gain(0), slips.sync_error) + slips.ratio_std**2)
        values = dict.fromkeys(("expected_snr_db", "meets", "outage"), np.nan)
        if knows != "nothing":
            values["expected_snr_db"] = mean_db
        if knows == "each burst" and draws:
            each_db = snr_db(draws.power_gains, key.leftover_power(slips.gain(draws.gain_errors), slips.sync_error))
            values["outage"] = np.mean(each_db < snr_min_db - _ROUNDING_DB)
        elif knows == "each burst":
            values["meets"] = float(mean_db >= snr_min_db - _ROUNDING_DB)
            values["outage"] = 1 - values["meets"]
        return values

    return row_by_row(cell, signal_db, key_db, snr_min_db, Slips.of_rows(slips))


def delay(key: Arrays | None, wait: NDArray[Any]) -> Arrays:
    """The samples by which Bob is late: those of his inverse, or the whole burst if he must `wait` for that."""
    return {"delay": np.fmax(wait, key["delay"] if key else np.nan)}
