"""What synthetic and recorded frames have in common, at one point of a grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from amc_sweep import Value, refusal, warm
from amc_tasks.wiring.bulk import SAMPLE_BYTES

SnrRange = tuple[float, float]

SIZED_BY = ("frame_length", "the number of modulations")
_LABELS_BYTES = 64
SPLIT_PERCENT = {"train": 70, "validation": 15, "test": 15}
_VALIDATION_PER_TRAIN = SPLIT_PERCENT["validation"] / SPLIT_PERCENT["train"]


@dataclass(frozen=True)
class Wanted:
    classes: tuple[str, ...]
    seed: int
    length: int
    margin: int

    @property
    def frame_bytes(self) -> int:
        return SAMPLE_BYTES * (self.length + 2 * self.margin) + self.length + _LABELS_BYTES  # a symbol is 8 samples


@dataclass(frozen=True)
class Selection:
    frames: Value
    samples: int  # about how many it has, margins left out
    most_of_a_class: int
    length: int
    memory_bytes: int  # with margins, and what synthetic frames carry


class FrameSource(Protocol):
    """Counts are of each class. None means all that there are."""

    def for_training(
        self, wanted: Wanted, split: str, train_frames: int | None, most: int | None, tested_on: "FrameSource | None"
    ) -> Selection:
        """At most `most` of the split "train" or "validation", less any frame that `tested_on` also has."""

    def for_testing(
        self, wanted: Wanted, count: int | None, snr_db: SnrRange | None, trained_on: Sequence[Value], scale: Value
    ) -> Selection:
        """At `snr_db`, or at the source's usual SNRs, less any copy of a frame in the parts `trained_on`."""

    def for_checking(self, wanted: Wanted, count: int) -> Selection:
        """A few frames on which to try a model that came trained: held out for validation, if any are."""

    def training_parts(self, wanted: Wanted, train_frames: int | None, tested_on: "FrameSource | None") -> list[Value]:
        """What it gives for training and validation, if another source could hold those frames too."""

    def signatures(self, classes: tuple[str, ...]) -> list[Value]:
        """What tells its frames from others, if another source could hold them too."""


class NoSource:
    """Stands for `data` in a grid that only tests models which came trained."""

    def for_training(self, wanted: Wanted, *others: object) -> Selection:
        lack = refusal(
            "this grid also trains, or crafts on training frames; give `data`, which may be `synthetic`", "test_data"
        )
        return Selection(lack.item(), wanted.length, 1, wanted.length, 0)

    def training_parts(self, *arguments: object) -> list[Value]:
        return []


def count_of(split: str, train_frames: int | None, most: int | None = None) -> int | None:
    count = math.ceil(train_frames * _VALIDATION_PER_TRAIN) if train_frames and split == "validation" else train_frames
    return min(filter(None, (count, most)), default=None)


def select(
    parts: Sequence[Value], wanted: Wanted, count: int | None, expected: float, most: int, **treatment: Value
) -> Selection:
    """Join stored parts. They should give `expected` frames of a class, and give no more than `most`."""
    shape = {"classes": wanted.classes, "count": count, "length": wanted.length, "margin": wanted.margin}
    frames = warm("amc_tasks.core.frames:assemble", parts=parts, **shape, **treatment).item()
    total = math.ceil(expected) * len(wanted.classes)
    return Selection(frames, total * wanted.length, most, wanted.length, total * wanted.frame_bytes)
