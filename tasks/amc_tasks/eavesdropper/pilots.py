"""A secret pilot before and after each burst, and what Bob learns from it.

He hears r[n] = g·p[n + τ]·exp(j·2π·ν·(n + τ)) + noise, with n counted from the burst's middle. His estimates of the
gain g, his lateness τ and the carrier offset ν are those of maximum likelihood: a search, and then Gauss-Newton steps.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.signal.windows import tukey

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK
from amc_tasks.core.units import mean_power, phasor
from amc_tasks.eavesdropper.bursts import advanced, centred, times, turned
from amc_tasks.eavesdropper.pilot_layout import MOST_LATE, MOST_OFFSET, SLOT

_TONES = np.arange(-6, 7) / SLOT  # cycles a sample. With the taper they stay in the signals' band
_TAPER = tukey(SLOT + 2, 0.6)[1:-1].astype(np.float32)
_CHUNK = 16  # samples over which the search takes the carrier's phase to hold still
_OFFSETS_PER_FRINGE = 32  # the two slots interfere, and the search must tell the highest fringe from its neighbours
_STEPS = 2
_ECHOES = np.arange(-12, 13, 3)  # the delays, about the strongest path, at which he looks for others
_PROFILE = np.exp(-np.abs(_ECHOES) / 4)  # the power that he expects of each
_SPILL = 0.3  # of the pilots' power: what echoes carry of the signal into their slots, counted as white noise


class Synchrony(NamedTuple):
    """Each is (N, 1)."""

    late: NDArray[np.float64]  # samples
    offset: NDArray[np.float64]  # cycles a sample

    def corrected(self, received: Samples) -> Samples:
        return turned(advanced(received, -self.late), -self.offset)


def draw(frames: Frames, seed: int) -> Samples:
    """Each burst's pilot, with silence where the burst goes. Its energy is that of the burst at unit power."""
    uniform = frames.random(seed, "pilot", lambda stream: stream.random((BLOCK, 2, len(_TONES)), np.float32))
    tones = _TAPER * phasor(2 * np.pi * np.outer(_TONES, np.arange(SLOT)))
    before, after = (phasor(2 * np.pi * uniform) @ tones).swapaxes(0, 1)
    pilots = np.hstack([before, np.zeros_like(frames.bursts), after])
    energies = pilots.shape[1] * mean_power(pilots, axis=1)[:, None]
    return np.asarray(pilots * np.sqrt(frames.bursts.shape[1] / energies).astype(np.float32))


def synchronise(received: Samples, pilots: Samples) -> Synchrony:
    """`received` runs at least MOST_LATE samples beyond `pilots` at both ends."""
    found, sent = _search(received, pilots), _slots(pilots, pilots.shape[1])
    # How the pilot changes with τ and with ν, less what a change of gain would explain.
    slope = fft.ifft(fft.fft(pilots) * (2j * np.pi * fft.fftfreq(pilots.shape[1])))
    slopes = _slots(np.stack([slope, 2j * np.pi * times(pilots.shape[1]) * pilots], axis=1), pilots.shape[1])
    slopes -= _share_of(sent[:, None], slopes) * sent[:, None]
    curvature = np.einsum("bin,bjn->bij", slopes.conj(), slopes).real
    for _ in range(_STEPS):
        heard = _slots(found.corrected(received), pilots.shape[1])
        pull = np.einsum("bin,bn->bi", slopes.conj(), heard / _share_of(sent, heard)).real
        late, offset = np.linalg.solve(curvature, pull[..., None]).swapaxes(0, 1)
        found = Synchrony(
            np.clip(found.late + late, -MOST_LATE, MOST_LATE), np.clip(found.offset + offset, -MOST_OFFSET, MOST_OFFSET)
        )
    return found


def gain(corrected: Samples, pilots: Samples) -> Samples:
    """The least-squares g, (N, 1)."""
    return _share_of(_slots(pilots, pilots.shape[1]), _slots(corrected, pilots.shape[1]))


def synchronise_in_echoes(received: Samples, pilots: Samples) -> tuple[Synchrony, Samples]:
    """With the linear MMSE estimate of the channel, at each bin of the DFT of the corrected bursts.

    Echoes turn the two slots unlike, as a carrier offset does. So he fits a set of paths at each ν, and keeps the best.
    """
    width, late = pilots.shape[1], _search(received, pilots).late
    heard, (offsets, turns) = _slots(advanced(received, -late), width), _carriers(width, chunk=1)
    copies = np.stack([_slots(advanced(pilots, -float(delay)), width) for delay in _ECHOES], axis=1)
    power = mean_power(heard, axis=1)
    noise_over_gain = (1 + _SPILL * power) * mean_power(_slots(pilots, width), axis=1) / power
    noise_over_paths = np.diag(_PROFILE.sum() / _PROFILE) * noise_over_gain[:, None, None]
    correlations = (copies.conj() * heard[:, None]) @ turns
    gains = np.linalg.solve(copies.conj() @ copies.swapaxes(1, 2) + noise_over_paths, correlations)
    best = np.sum(correlations.conj() * gains, axis=1).real.argmax(1)
    delays = phasor(-2 * np.pi * np.outer(_ECHOES, fft.fftfreq(received.shape[1])))
    response = np.einsum("bp,pf->bf", gains[np.arange(len(best)), :, best].astype(np.complex64), delays)
    return Synchrony(late, offsets[best, None]), response


def _search(received: Samples, pilots: Samples) -> Synchrony:
    """The peak of the correlation with the pilot, on a grid of τ and ν."""
    width, lates = pilots.shape[1], np.arange(MOST_LATE, -MOST_LATE - 1, -1.0)
    windows = sliding_window_view(centred(received, width + 2 * MOST_LATE), width, axis=1)
    offsets, turns = _carriers(width, _CHUNK)

    def peak(heard: Samples, pilot: Samples) -> int:
        chunks = (_slots(heard, width) * _slots(pilot, width).conj()).reshape(len(lates), -1, _CHUNK).sum(2)
        return int(np.abs(chunks @ turns).argmax())

    late, offset = np.divmod(list(map(peak, windows, pilots)), len(offsets))
    return Synchrony(lates[late, None], offsets[offset, None])


def _carriers(width: int, chunk: int) -> tuple[NDArray[np.float64], Samples]:
    """The offsets that he tries, and what takes each out of every `chunk` samples of the slots, (chunks, offsets)."""
    offsets = np.linspace(-MOST_OFFSET, MOST_OFFSET, 2 * round(MOST_OFFSET * _OFFSETS_PER_FRINGE * width) + 1)
    return offsets, phasor(-2 * np.pi * np.outer(_slots(times(width), width).reshape(-1, chunk).mean(1), offsets))


def _slots(bursts: NDArray[Any], width: int) -> NDArray[Any]:
    """The samples in which a pilot of that `width` is sent."""
    start = (bursts.shape[-1] - width) // 2
    return np.concatenate([bursts[..., start : start + SLOT], bursts[..., start + width - SLOT : start + width]], -1)


def _share_of(pilot: Samples, heard: Samples) -> Samples:
    return np.asarray(np.sum(pilot.conj() * heard, -1, keepdims=True) / np.sum(np.abs(pilot) ** 2, -1, keepdims=True))
