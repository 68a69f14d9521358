"""The link r = alpha·x + n, taken apart.

Every step up to the classifier is linear, so a listener's samples are a weighted sum of a few parts:
the signal, Alice's overlay, and the noise. The parts are made once, and each cell only weighs them.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from amc_sweep import InputError
from amc_tasks.channels.propagation import ChannelFunction, Propagation, is_linear, mean_gain_db
from amc_tasks.core.frames import Samples
from amc_tasks.core.units import phasor
from amc_tasks.eavesdropper.schemes.plain import Scheme

_GAIN_TOLERANCE_DB = 1.0


@dataclass(frozen=True)
class Link(Propagation):
    """From Alice to one listener. Parts are whole bursts."""

    scheme: Scheme | None = None
    carrier_offset: float = 0

    def __post_init__(self) -> None:
        if self.channel:
            _require_plain_fading(self.channel)

    @property
    def key(self) -> Scheme:
        return self.scheme or Scheme()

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
        return self.turn(self.fade(bursts))

    def turn(self, bursts: Samples) -> Samples:
        """The carrier offset, whose phase is 0 in the middle of the frame."""
        if not self.carrier_offset:
            return bursts
        return bursts * phasor(2 * np.pi * self.carrier_offset * (np.arange(bursts.shape[1]) - bursts.shape[1] / 2))


@lru_cache(maxsize=8)  # a training makes a new link for every epoch
def _require_plain_fading(channel: ChannelFunction) -> None:
    if not is_linear(channel):
        raise InputError("the channel is not linear, or adds noise; the eavesdropper study needs one that only fades")
    if abs(gain_db := mean_gain_db(channel)) > _GAIN_TOLERANCE_DB:
        raise InputError(
            f"the channel's mean power gain is {gain_db:+.1f} dB, which would make every SNR wrong; "
            "scale it to 0 dB, and set the gain with alpha"
        )
