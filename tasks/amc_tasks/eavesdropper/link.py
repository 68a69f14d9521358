"""The link r = alpha·x + n, taken apart.

Every step up to a listener's antenna is linear, so the samples are a weighted sum of a few parts:
the signal, Alice's overlay, her pilots and the noise. The parts are made once, and each cell only weighs them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from amc_sweep import InputError
from amc_tasks.channels.propagation import ChannelFunction, Propagation, is_linear, mean_gain_db
from amc_tasks.core.frames import Samples
from amc_tasks.core.units import amplitude_of, power_of
from amc_tasks.eavesdropper import pilots
from amc_tasks.eavesdropper.bursts import centred, turned
from amc_tasks.eavesdropper.eves.heard import Heard
from amc_tasks.eavesdropper.pilot_layout import SLOT
from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.metrics.scores import Rows

Decibels = float | NDArray[Any]  # one level for all bursts, or (N, 1)

_GAIN_TOLERANCE_DB = 1.0


@dataclass(frozen=True)
class Parts:
    """What Alice sends. `signal` and `overlay` have unit power, and `pilot` its share of a burst of unit power."""

    signal: Samples
    overlay: Samples | None
    pilot: Samples | None

    def power(self, signal_db: Decibels, key_db: Decibels) -> Any:
        """Of the signal and the overlay together."""
        return power_of(signal_db) + (0 if self.overlay is None else power_of(key_db))

    def weighed(self, signal_db: Decibels, key_db: Decibels, rows: Rows = slice(None)) -> Samples:
        total: Samples = np.float32(amplitude_of(signal_db)) * self.signal[rows]
        if self.overlay is not None:
            total += np.float32(amplitude_of(key_db)) * self.overlay[rows]
        if self.pilot is not None:
            total += np.float32(np.sqrt(self.power(signal_db, key_db))) * self.pilot[rows]
        return total


@dataclass(frozen=True)
class Link(Propagation):
    """From Alice to one listener. `pilot_share` is the share of her energy that goes to pilots, if she sends any."""

    scheme: Scheme | None = None
    carrier_offset: float = 0
    pilot_share: float | None = None

    def __post_init__(self) -> None:
        if self.channel:
            _require_plain_fading(self.channel)

    @property
    def key(self) -> Scheme:
        return self.scheme or Scheme()

    @property
    def span(self) -> int:
        """The samples of a burst as the key takes it."""
        return int(self.frames.bursts.shape[1])

    @property
    def width(self) -> int:
        """The samples of a burst on the air, with the key's tails and the pilots."""
        return self.span + 2 * max(self.key.tail, SLOT if self.pilot_share else 0)

    def parts(self, width: int) -> Parts:
        """As they arrive, in the `width` samples around the frame."""

        def arrived(bursts: Samples) -> Samples:
            return np.ascontiguousarray(centred(self.propagate(centred(bursts, max(width, self.width))), width))

        overlay, pilot = self.key.overlay(self.frames, self.seed), self.pilot()
        return Parts(
            arrived(self.key.apply(self.frames, self.seed)),
            None if overlay is None else arrived(overlay),
            None if pilot is None else arrived(pilot),
        )

    def pilot(self) -> Samples | None:
        if not self.pilot_share:
            return None
        return np.float32(np.sqrt(self.pilot_share / (1 - self.pilot_share))) * pilots.draw(self.frames, self.seed)

    def heard(self, received: Samples, power: Any) -> Heard:
        """For an Eve's function. `power` is that of the signal and the overlay."""
        return Heard(received, self.frames.length, self.span, power / (1 - (self.pilot_share or 0)))

    def noise_in(self, width: int) -> Samples:
        return self.noise((width - self.frames.length) // 2)

    def signal(self) -> Samples:
        return self.propagate(self.key.apply(self.frames, self.seed))

    def overlay(self) -> Samples | None:
        overlay = self.key.overlay(self.frames, self.seed)
        return None if overlay is None else self.propagate(overlay)

    def undone_signal(self) -> Samples:
        return self.key.undo(replace(self.frames, bursts=self.signal()), self.seed)

    def undone_noise(self) -> Samples:
        return self.key.undo_noise(replace(self.frames, bursts=self.noise(self.frames.margin)), self.seed)

    def propagate(self, bursts: Samples) -> Samples:
        return turned(self.fade(bursts), self.carrier_offset)

    def response(self, width: int) -> Samples:
        """Each burst's channel in the middle of the frame, at the bins of a DFT of `width` samples."""
        impulses = np.zeros((len(self.frames), width), np.complex64)
        impulses[:, width // 2] = 1
        return np.asarray(fft.fft(fft.ifftshift(self.fade(impulses), axes=1)))


@lru_cache(maxsize=8)  # a training makes a new link for every epoch
def _require_plain_fading(channel: ChannelFunction) -> None:
    if not is_linear(channel):
        raise InputError("the channel is not linear, or adds noise; the eavesdropper study needs one that only fades")
    if abs(gain_db := mean_gain_db(channel)) > _GAIN_TOLERANCE_DB:
        raise InputError(
            f"the channel's mean power gain is {gain_db:+.1f} dB, which would make every SNR wrong; "
            "scale it to 0 dB, and set the gain with alpha"
        )
