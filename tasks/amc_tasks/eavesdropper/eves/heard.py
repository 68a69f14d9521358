"""What an Eve's function is given. She knows the scheme, where each burst lies and her SNR, but never the secret."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from amc_tasks.core.frames import Samples
from amc_tasks.eavesdropper.bursts import centred

__all__ = ["Capture", "Heard"]


@dataclass(frozen=True, eq=False)
class Capture:
    """What an Eve who records has at one point of the grid. It is one object for all that she hears there.

    Attributes:
        bursts: (N, span), of all classes alike, unlabelled and in random order. None of them is a test frame.
        unkeyed: (M, span): noiseless bursts of the same classes at unit power, as she could make them herself.
        kind: The key's: "none", "additive", "fir", "allpass" or "block".
        size: The samples in an additive key's period, or a filter's taps, or else 0.
    """

    bursts: Samples
    unkeyed: Samples
    kind: str
    size: int


@dataclass(frozen=True)
class Heard:
    """Complex samples in noise of power 1. The frame lies in the middle of its burst, and that in the middle of all.

    Attributes:
        everything: (N, samples): each burst with its pilots and tails, or only its frame if she hears no bursts.
        length: The samples in a frame.
        span: The samples in a burst, as the key takes it.
        power: The mean energy that reaches her in a burst, with its key and pilots, over `span`: one number, or (N, 1).
        capture: Only for an Eve who records.
    """

    everything: Samples
    length: int
    span: int
    power: Any
    capture: Capture | None = None

    @property
    def frames(self) -> Samples:
        """(N, length)."""
        return centred(self.everything, self.length)

    @property
    def bursts(self) -> Samples:
        """(N, span)."""
        return centred(self.everything, self.span)


View = Callable[[Heard], Samples]
