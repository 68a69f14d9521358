"""Bob undoes the key, classifies what is left, and measures how clean it is."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.core.frames import Samples
from amc_tasks.core.units import amplitude_of, mean_power, power_of, to_db
from amc_tasks.eavesdropper.floor import subtraction_gain
from amc_tasks.eavesdropper.link import Link
from amc_tasks.metrics.demodulator import Demodulator
from amc_tasks.metrics.judging import Judge
from amc_tasks.signals.pulses import matched_filter

_INBAND_STRIDE = 4  # the matched filter leaves a sixth of the band, so every fourth sample carries its power


class Views(NamedTuple):
    """What Bob looks at. Each is linear in the burst."""

    frame: Samples
    matched: Samples
    symbols: Samples


class Recovery:
    """The parts of the frames once Bob has undone the key."""

    def __init__(self, link: Link) -> None:
        self.demodulator = Demodulator(link.frames, link.propagate) if link.frames.message else None
        self.frames, self._link, overlay = link.frames, link, link.overlay()
        self.reference = self._views(link.propagate(link.frames.bursts))
        self._signal, self._noise = self._views(link.undone_signal()), self._views(link.undone_noise())
        self._overlay = None if overlay is None else self._views(overlay)
        self._subtracted = lru_cache(maxsize=4)(self._subtracted_views)

    def recovered(self, signal_db: float, key_db: float, gain: complex, sync_error: float) -> Views:
        """Bob subtracts `gain` times the overlay as received, `sync_error` samples late."""
        amplitude = np.float32(amplitude_of(signal_db))
        views = [amplitude * signal + noise for signal, noise in zip(self._signal, self._noise, strict=True)]
        if self._overlay is not None:
            for view, overlay, copy in zip(views, self._overlay, self._subtracted(sync_error), strict=True):
                view += np.float32(amplitude_of(key_db)) * (overlay - np.complex64(gain) * copy)
        return Views(*views)

    def _subtracted_views(self, sync_error: float) -> Views:
        """He knows his fading, but does not follow a carrier offset."""
        copy = self._link.key.overlay(self.frames, self._link.seed, sync_error)
        assert copy is not None
        return self._views(self._link.fade(copy))

    def _views(self, bursts: Samples) -> Views:
        taps, window = matched_filter().astype(np.complex64), self.frames.window
        starts = range(window.start - len(taps) // 2, window.stop - len(taps) // 2, _INBAND_STRIDE)
        with np.errstate(over="ignore", invalid="ignore"):
            matched = np.stack([bursts[:, start : start + len(taps)] @ taps for start in starts], axis=1)
            symbols = self.demodulator.sample(bursts) if self.demodulator else matched[:, :0]
        return Views(bursts[:, window].copy(), matched, symbols)


def receive(
    judge: Judge,
    recovery: Recovery,
    signal_db: NDArray[Any],
    key_db: NDArray[Any],
    ratio: NDArray[Any],
    phase_error_deg: NDArray[Any],
    sync_error: NDArray[Any],
) -> Arrays:
    """Powers are as received, over the noise. The last four columns are NaN without an overlay."""
    reference = recovery.reference
    inband_gain = mean_power(reference.matched)
    no_bits = dict.fromkeys(("ber", "evm", "bits"), np.full(len(recovery.frames.classes), np.nan))

    def cell(signal_db: float, key_db: float, gain: complex, sync_error: float) -> dict[str, Any]:
        views, amplitude = recovery.recovered(signal_db, key_db, gain, sync_error), np.float32(amplitude_of(signal_db))
        return judge(lambda rows: views.frame[rows], recovery.frames) | {
            **(recovery.demodulator.errors(views.symbols / amplitude) if recovery.demodulator else no_bits),
            "snr_db": _snr_db(power_of(signal_db), views.frame - amplitude * reference.frame),
            "inband_snr_db": _snr_db(power_of(signal_db) * inband_gain, views.matched - amplitude * reference.matched),
        }

    with np.errstate(over="ignore", invalid="ignore"):  # an unstable inverse is a result, not a fault
        return row_by_row(cell, signal_db, key_db, subtraction_gain(ratio, phase_error_deg), sync_error)


def _snr_db(signal_power: float, error: Samples) -> float:
    error_power = mean_power(error)
    return float(to_db(signal_power / error_power)) if np.isfinite(error_power) else -np.inf
