"""Bob's full-band SNR in closed form, so that no noise can flip whether it meets his floor."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays
from amc_tasks.core.units import power_of, to_db
from amc_tasks.eavesdropper.schemes.plain import Scheme

_ROUNDING_DB = 1e-6


def subtraction_gain(ratio: NDArray[Any], phase_error_deg: NDArray[Any]) -> NDArray[np.complex128]:
    return np.asarray(ratio * np.exp(1j * np.radians(phase_error_deg)))


def check(
    scheme: Scheme | None,
    has_closed_form: bool,
    signal_db: NDArray[Any],
    key_db: NDArray[Any],
    ratio: NDArray[Any],
    phase_error_deg: NDArray[Any],
    sync_error: NDArray[Any],
    snr_min_db: NDArray[Any],
) -> Arrays:
    """Bob's mean SNR in dB, and whether it meets `snr_min_db`, for each row.

    It is his signal's power over the noise, as his inverse filter amplifies it, plus what his subtraction leaves of an
    additive key. Both results are NaN for a key under a carrier offset or a channel that is not flat, where what is
    left of the key depends on the signal.
    """
    if scheme and not has_closed_form:
        return dict.fromkeys(("expected_snr_db", "meets"), np.full(len(signal_db), np.nan))
    scheme = scheme or Scheme()
    errors = zip(subtraction_gain(ratio, phase_error_deg), sync_error, strict=True)
    leftover = np.nan_to_num(power_of(key_db)) * [scheme.leftover_power(*error) for error in errors]
    snr_db = signal_db - to_db(scheme.noise_gain + leftover)
    return {"expected_snr_db": snr_db, "meets": snr_db >= snr_min_db - _ROUNDING_DB}
