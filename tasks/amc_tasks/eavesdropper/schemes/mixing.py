"""Each burst is cut to a band, scaled to a fixed energy, and turned by a fresh, secret unitary map.

Such a map sends all vectors of one length to nearly the same distribution, so what is sent hardly depends on the class.
The scale that was taken out goes with the burst, as the phase of one more symbol, and is mixed with the rest.
"""

import numpy as np
from scipy import fft

from amc_sweep import Arrays
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import BLOCK
from amc_tasks.core.units import mean_power, phasor
from amc_tasks.eavesdropper.bursts import centred
from amc_tasks.eavesdropper.schemes import plain
from amc_tasks.eavesdropper.schemes.pulse_train import TAIL, PulseTrain

_ROUNDS = 3  # of phases and a DFT. Each multiplies the bursts that a fourth moment needs by the number of symbols
_RADIANS_PER_NEPER = 8.0  # of the burst's scale
_WIDEST_RADIANS = 2.6  # ±2.8 dB, and short of π, where noise would turn the largest scale into the smallest


def finish(key: Arrays, frames: Frames) -> Arrays:
    span, band = frames.bursts.shape[1], key["band"][0]
    signal = PulseTrain(_symbols(band, span) - 1, span)
    lost = centred(signal.write(signal.read(frames.bursts)), frames.length) - frames.samples
    return {"secret": key["secret"][0], "band": band, "distortion": mean_power(lost), "delay": np.array(span + TAIL)}


class Scheme(plain.Scheme):
    tail = TAIL

    def __init__(self, key: Arrays) -> None:
        self._secret, self.band, self.distortion = int(key["secret"]), float(key["band"]), float(key["distortion"])

    def apply(self, frames: Frames, seed: int) -> Samples:
        span = frames.bursts.shape[1]
        count = _symbols(self.band, span)
        signal, energy = PulseTrain(count - 1, span).read(frames.bursts), np.float32(span / count)
        scale = np.sqrt(mean_power(signal, axis=1)[:, None] / energy).astype(np.float32)
        told = phasor(np.clip(_RADIANS_PER_NEPER * np.log(scale), -_WIDEST_RADIANS, _WIDEST_RADIANS))
        symbols, (*turns, last) = np.hstack([signal / scale, np.sqrt(energy) * told]), self._turns(frames, seed, count)
        for turn in turns:
            symbols = fft.fft(symbols * turn, norm="ortho")
        return PulseTrain(count, span).write(symbols * last)

    def undo(self, frames: Frames, seed: int) -> Samples:
        """What lies outside the band stays as it is, so that Bob's noise is still white."""
        span = frames.bursts.shape[1] - 2 * TAIL
        count = _symbols(self.band, span)
        on_air, (*turns, last) = PulseTrain(count, span), self._turns(frames, seed, count)
        heard = on_air.read(frames.bursts)
        symbols = heard * last.conj()
        for turn in reversed(turns):
            symbols = fft.ifft(symbols, norm="ortho") * turn.conj()
        signal = symbols[:, :-1] * np.exp(np.angle(symbols[:, -1:]) / _RADIANS_PER_NEPER)
        return frames.bursts - on_air.write(heard) + PulseTrain(count - 1, span).write(signal)

    def _turns(self, frames: Frames, seed: int, count: int) -> Samples:
        """What the secret yields for each burst, as (rounds + 1, bursts, symbols)."""
        size = (BLOCK, _ROUNDS + 1, count)
        uniform = frames.random(seed, f"mix {self._secret}", lambda stream: stream.random(size, np.float32))
        return phasor(2 * np.pi * uniform).swapaxes(0, 1)


def _symbols(band: float, span: int) -> int:
    """As many as the band holds, the one that tells the scale included."""
    return round(2 * band * span)
