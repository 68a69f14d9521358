"""The Eves that `eve` can name. A plugin adds its own to EVES, and `best` then tries her too."""

from dataclasses import dataclass

from amc_sweep import Option
from amc_tasks.eavesdropper.keys.catalogue import KINDS

__all__ = ["EVES", "Eve"]

BEST = "best"
_HERE = "amc_tasks.eavesdropper.eves"


@dataclass(frozen=True, eq=False)
class Eve(Option):
    """A classifier, and what is done before it. Her function is `(heard, **parameters) -> samples`; see `Heard`.

    It returns a complex array with a row for each burst, which must depend on no other row. That is a frame, unless
    she has an architecture of her own. With no function, she classifies the frame as she hears it.

    Attributes:
        against: The kinds of key that she can do anything about. `best` tries her against no others.
        adapts: Whether her training goes on, on keyed signals that have passed through her function.
        records: Whether she first records unlabelled bursts. Such an Eve cannot also adapt.
        hears_bursts: Whether her function gets whole bursts, or else only the frames in their middle.
        architecture: A "module:function" as for a model, in place of `eve_model`. It gets her samples unscaled, and
            must take any number of them. It is trained with `compact`'s recipe.
        copies_alice: Whether she has Alice's architecture, with weights from a training of her own.
    """

    against: tuple[str, ...] = KINDS
    adapts: bool = False
    records: bool = False
    hears_bursts: bool = True
    architecture: str | None = None
    copies_alice: bool = False


EVES: dict[str, Option] = {
    BEST: Eve(None, "at each point, whichever of the others does best on validation frames"),
    "naive": Eve(None, "trained on unkeyed signals. Without `eve_model`, she is the very network that Alice attacks"),
    "twin": Eve(None, "Alice's architecture with other weights, trained on unkeyed signals", copies_alice=True),
    "retrained": Eve(None, "trained further, for as long again, on keyed signals", against=KINDS[1:], adapts=True),
    "equalising": Eve(
        f"{_HERE}.equalising:view",
        "as `retrained`, behind a blind constant-modulus equaliser",
        against=("fir", "allpass"),
        adapts=True,
        hears_bursts=False,
    ),
    "burst": Eve(
        f"{_HERE}.burst:view",
        "as `retrained`, but hears whole bursts, in time and in frequency, and knows the SNR",
        adapts=True,
        architecture="amc_tasks.models.burst:build",
    ),
    "estimating": Eve(
        f"{_HERE}.estimating:view",
        "learns a fixed key blindly from `eve_capture` frames, and undoes it",
        against=("additive", "fir"),
        records=True,
    ),
}
