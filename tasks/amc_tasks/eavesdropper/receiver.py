"""A Bob who works on whole bursts: he synchronises, equalises, and only then undoes the key.

His steps depend on what he hears, so unlike a plain inverse they cannot be taken once for all powers.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from amc_tasks.channels.inverse import central_mean, filtered, inverse
from amc_tasks.core.frames import Samples
from amc_tasks.core.units import amplitude_of, mean_power, power_of
from amc_tasks.eavesdropper import pilots
from amc_tasks.eavesdropper.bursts import advanced, centred
from amc_tasks.eavesdropper.link import Decibels, Link
from amc_tasks.metrics.emission import BAND_EDGE
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL

_ROOM = 48  # samples of silence around a burst, for echoes and for Bob's lateness
_FLAT_OVER = 0.02  # cycles a sample, over which he takes a channel with echoes to be one gain


class Errors(NamedTuple):
    """The RMS errors of Bob's estimates. That of the gain is over the RMS gain."""

    gain_error: float = np.nan
    timing_error: float = np.nan
    carrier_error: float = np.nan


class Receiver:
    """
    Args:
        link: If Alice sends pilots on it, he knows nothing of it but what they tell him.
        by_mmse: Whether he inverts a filter, the key's or the channel's, by MMSE, or else exactly.
        equalises: Whether he takes the channel out, as he must before a key that does not hold still.
        has_echoes: Whether the channel is more than one gain for each burst.
    """

    def __init__(self, link: Link, by_mmse: bool, equalises: bool, has_echoes: bool) -> None:
        self._link, self._by_mmse, self._equalises, self._has_echoes = link, by_mmse, equalises, has_echoes
        self._width = link.width + 2 * _ROOM
        self._parts, self._noise = link.parts(self._width), link.noise_in(self._width)
        self._pilot, self._overlay = link.pilot(), link.key.overlay(link.frames, link.seed)
        self._response = link.response(self._width) if equalises and link.channel else np.ones((1, 1), np.complex64)
        self._gain = _rms_gain(self._response)

    def expected(self, bursts: Samples) -> Samples:
        """What a faultless Bob with no noise would have of unkeyed bursts. Fading still sets each one's level."""
        return self._gain * bursts if self._equalises else self._link.propagate(bursts)

    def recover(
        self, signal_db: Decibels, key_db: Decibels, sync_error: float = 0, phase_error_deg: float = 0
    ) -> tuple[Samples, Errors]:
        """The bursts with the key undone, at the signal's received amplitude."""
        received = advanced(self._parts.weighed(signal_db, key_db), sync_error) + self._noise
        response, errors = self._response, Errors()
        if self._pilot is not None:
            received, response, errors = self._estimate(received, self._pilot, signal_db, key_db, sync_error)
        # The signal has an eighth of the band, and so eight times the SNR within it.
        snr = SAMPLES_PER_SYMBOL * power_of(signal_db) if self._by_mmse else np.inf
        if self._equalises:
            received = self._gain * self._equalised(received, response, snr)
        link, turn = self._link, np.complex64(np.exp(1j * np.radians(phase_error_deg)))
        tail = link.key.tail
        keyed = replace(
            link.frames, bursts=turn * centred(received, link.span + 2 * tail), margin=link.frames.margin + tail
        )
        undone = link.key.undo_by_mmse(keyed, link.seed, snr) if self._by_mmse else link.key.undo(keyed, link.seed)
        return centred(undone, link.span) / turn, errors  # his demodulator finds the phase for itself

    def _estimate(
        self, received: Samples, pilot: Samples, signal_db: Decibels, key_db: Decibels, sync_error: float
    ) -> tuple[Samples, Samples, Errors]:
        """The bursts on time, with the pilots and any overlay subtracted; the channel as he finds it; his errors."""
        pilot = np.float32(np.sqrt(self._parts.power(signal_db, key_db))) * pilot
        known = centred(pilot, self._width)
        if self._overlay is not None:
            known += np.float32(amplitude_of(key_db)) * centred(self._overlay, self._width)
        if self._has_echoes:  # no one gain or delay is then the true one
            found, response = pilots.synchronise_in_echoes(received, pilot)
            rest = found.corrected(received) - filtered(known, response)
            return rest if self._overlay is None else _cancelled_out_of_band(rest, known), response, Errors()
        found = pilots.synchronise(received, pilot)
        received = found.corrected(received)
        gain, true_gain = pilots.gain(received, pilot), self._response[:, :1]
        misses = (gain - true_gain) / np.sqrt(mean_power(true_gain)), found.late - sync_error
        rms = (float(np.sqrt(mean_power(miss))) for miss in (*misses, found.offset - self._link.carrier_offset))
        return received - gain * known, gain, Errors(*rms)

    def _equalised(self, received: Samples, response: Samples, snr: Decibels) -> Samples:
        if not self._has_echoes:
            return received / response[:, :1]
        # Beyond the band there is little but noise, so there he turns it and does not amplify it.
        inside = np.abs(fft.fftfreq(self._width)) <= max(BAND_EDGE, self._link.key.band)
        outside = np.exp(-1j * np.angle(response)) / _rms_gain(response)
        return filtered(received, np.where(inside, inverse(response, snr), outside))


def _cancelled_out_of_band(rest: Samples, known: Samples) -> Samples:
    """The pilots say nothing of the channel beyond their band. No signal is there, so an overlay is its own pilot."""
    heard, sent = fft.fft(rest), fft.fft(known)
    outside = np.abs(fft.fftfreq(rest.shape[1])) > BAND_EDGE
    smoothed = partial(uniform_filter1d, size=round(_FLAT_OVER * rest.shape[1]), mode="wrap")
    gains = smoothed(outside * heard * sent.conj()) / (smoothed(outside * np.abs(sent) ** 2) + 1)
    return np.asarray(fft.ifft(heard - outside * gains * sent))


def _rms_gain(response: Samples) -> Samples:
    return np.asarray(np.sqrt(central_mean(np.abs(response) ** 2)))
