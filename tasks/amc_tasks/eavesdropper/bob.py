"""Bob undoes the key, classifies what is left, and measures how clean it is."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amc_sweep import Arrays, row_by_row
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.units import amplitude_of, mean_power, power_of, to_db
from amc_tasks.eavesdropper.link import Link
from amc_tasks.eavesdropper.receiver import Errors, Receiver
from amc_tasks.eavesdropper.slips import Slips, gain_errors
from amc_tasks.metrics.demodulator import Demodulator
from amc_tasks.metrics.judging import Judge
from amc_tasks.signals.pulses import matched_filter

_INBAND_STRIDE = 4  # the matched filter leaves a sixth of the band, so every fourth sample carries its power


class Views(NamedTuple):
    """What Bob looks at. Each is linear in the burst."""

    frame: Samples
    matched: Samples
    symbols: Samples


class Viewer:
    """`expected` is what becomes of unkeyed bursts on their way, without noise."""

    def __init__(self, frames: Frames, expected: Callable[[Samples], Samples]) -> None:
        self.frames, self.demodulator = frames, Demodulator(frames, expected) if frames.message else None
        self.reference = self.views(expected(frames.bursts))

    def views(self, bursts: Samples) -> Views:
        taps, window = matched_filter().astype(np.complex64), self.frames.window
        starts = range(window.start - len(taps) // 2, window.stop - len(taps) // 2, _INBAND_STRIDE)
        with np.errstate(over="ignore", invalid="ignore"):
            matched = np.stack([bursts[:, start : start + len(taps)] @ taps for start in starts], axis=1)
            symbols = self.demodulator.sample(bursts) if self.demodulator else matched[:, :0]
        return Views(bursts[:, window].copy(), matched, symbols)


class Recovery(Viewer):
    """For a Bob who only subtracts, or runs a fixed inverse. The parts are undone once, and each cell weighs them."""

    def __init__(self, link: Link) -> None:
        super().__init__(link.frames, link.propagate)
        self._link, self._gain_errors, overlay = link, gain_errors(link.frames, link.seed), link.overlay()
        self._signal, self._noise = self.views(link.undone_signal()), self.views(link.undone_noise())
        self._overlay = None if overlay is None else self.views(overlay)
        self._subtracted = lru_cache(maxsize=4)(self._subtracted_views)

    def recovered(self, signal_db: float, key_db: float, slips: Slips) -> tuple[Views, Errors]:
        amplitude = np.float32(amplitude_of(signal_db))
        views = [amplitude * signal + noise for signal, noise in zip(self._signal, self._noise, strict=True)]
        if self._overlay is not None:
            gain = np.complex64(slips.gain(self._gain_errors if slips.ratio_std else 0))
            for view, overlay, copy in zip(views, self._overlay, self._subtracted(slips.sync_error), strict=True):
                view += np.float32(amplitude_of(key_db)) * (overlay - gain * copy)
        return Views(*views), Errors()

    def _subtracted_views(self, sync_error: float) -> Views:
        """He knows his fading, but does not follow a carrier offset."""
        copy = self._link.key.overlay(self.frames, self._link.seed, sync_error)
        assert copy is not None
        return self.views(self._link.fade(copy))


class Reception(Viewer):
    """The same for a `Receiver`, who starts afresh in each cell."""

    def __init__(self, link: Link, receiver: Callable[[Link], Receiver]) -> None:
        self._receiver = receiver(link)
        super().__init__(link.frames, self._receiver.expected)

    def recovered(self, signal_db: float, key_db: float, slips: Slips) -> tuple[Views, Errors]:
        bursts, errors = self._receiver.recover(signal_db, key_db, slips.sync_error, slips.phase_error_deg)
        return self.views(bursts), errors


def receive(
    judge: Judge, recovery: Recovery | Reception, signal_db: NDArray[Any], key_db: NDArray[Any], **slips: NDArray[Any]
) -> Arrays:
    """Powers are as received, over the noise. `slips` are the fields of `Slips`."""
    reference, demodulator = recovery.reference, recovery.demodulator
    inband_gain = mean_power(reference.matched)

    def cell(signal_db: float, key_db: float, slips: Slips) -> dict[str, Any]:
        (views, errors), amplitude = recovery.recovered(signal_db, key_db, slips), np.float32(amplitude_of(signal_db))
        snr_db = _snr_db(power_of(signal_db), views.frame - amplitude * reference.frame)
        scores = judge(lambda rows: views.frame[rows], recovery.frames) | errors._asdict() | {"link_snr_db": snr_db}
        if demodulator is None:  # a recording, whose own noise and bits are not known
            by_class = dict.fromkeys(("ber", "evm", "bits"), np.full(len(recovery.frames.classes), np.nan))
            return scores | by_class | {"snr_db": np.nan, "inband_snr_db": np.nan}
        return scores | {
            **demodulator.errors(views.symbols / amplitude),
            "snr_db": snr_db,
            "inband_snr_db": _snr_db(power_of(signal_db) * inband_gain, views.matched - amplitude * reference.matched),
        }

    with np.errstate(over="ignore", invalid="ignore"):  # an unstable inverse is a result, not a fault
        return row_by_row(cell, signal_db, key_db, Slips.of_rows(slips))


def _snr_db(signal_power: float, error: Samples) -> float:
    error_power = mean_power(error)
    return float(to_db(signal_power / error_power)) if np.isfinite(error_power) else -np.inf
