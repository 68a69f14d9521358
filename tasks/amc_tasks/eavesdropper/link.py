"""The link r = alpha·x + n, taken apart.

Every step up to the classifier is linear, so a listener's samples are a weighted sum of a few parts:
the signal, Alice's overlay, and the noise. The parts are made once, and each cell only weighs them.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from amc_tasks.eavesdropper.schemes.plain import Scheme
from amc_tasks.frames import Frames, Samples
from amc_tasks.randomness import BLOCK, complex_normal, outward
from amc_tasks.signals.fading import rician
from amc_tasks.signals.modulations import phasor


@dataclass(frozen=True)
class Link:
    """From Alice to one listener. Parts are whole bursts. Both listeners get the same noise, and their own fading."""

    frames: Frames
    scheme: Scheme | None
    listener: str
    k_factor: float | None  # of flat fading that holds for a burst; None for no fading
    carrier_offset: float
    seed: int

    @property
    def key(self) -> Scheme:
        return self.scheme or Scheme()

    def signal(self) -> Samples:
        return self.propagate(self.key.apply(self.frames, self.seed))

    def overlay(self) -> Samples | None:
        overlay = self.key.overlay(self.frames, self.seed)
        return None if overlay is None else self.propagate(overlay)

    def noise(self, margin: int) -> Samples:
        """For the frame and `margin` samples around it. The frame's own does not depend on that."""
        length = self.frames.length
        return self.frames.random(
            self.seed, "noise", lambda stream: outward(partial(complex_normal, stream), length, margin)
        )

    def undone_signal(self) -> Samples:
        return self.key.undo(replace(self.frames, bursts=self.signal()), self.seed)

    def undone_noise(self) -> Samples:
        return self.key.undo_noise(replace(self.frames, bursts=self.noise(self.frames.margin)), self.seed)

    def propagate(self, bursts: Samples) -> Samples:
        return self.turn(self.fade(bursts))

    def fade(self, bursts: Samples) -> Samples:
        return bursts if self.k_factor is None else bursts * self._fading

    def turn(self, bursts: Samples) -> Samples:
        """The carrier offset, whose phase is 0 in the middle of the frame."""
        if not self.carrier_offset:
            return bursts
        return bursts * phasor(2 * np.pi * self.carrier_offset * (np.arange(bursts.shape[1]) - bursts.shape[1] / 2))

    @cached_property
    def _fading(self) -> Samples:
        draw = partial(rician, k_factor=self.k_factor or 0, shape=(BLOCK, 1))
        return self.frames.random(self.seed, f"fading to {self.listener}", draw)
