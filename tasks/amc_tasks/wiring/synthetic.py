"""Frames that are generated, in shards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from amc_sweep import ArtifactStage, Effort, Value, bind
from amc_tasks.core.randomness import BLOCK
from amc_tasks.wiring.frame_source import SIZED_BY, FrameSource, Selection, SnrRange, Wanted, count_of, select

_GENERATE = ArtifactStage("generate", "amc_tasks.signals.generator:draw", sized_by=("train_frames", *SIZED_BY))
_SHARD_SAMPLES, _MOST_SHARDS = 2**21, 256  # of a class
_S_PER_SAMPLE = 2e-8


@dataclass(frozen=True)
class SyntheticSource:
    signal: Value  # a `generator.Signal`, which takes `snr_db` too if the source has one
    modulators: tuple[Value, ...]  # the function of each class
    snr_db: SnrRange | None

    def for_training(
        self, wanted: Wanted, split: str, train_frames: int | None, most: int | None, tested_on: FrameSource | None
    ) -> Selection:
        return self._generated(wanted, split, count_of(split, train_frames, most), self.snr_db)

    def for_testing(
        self, wanted: Wanted, count: int | None, snr_db: SnrRange | None, trained_on: Sequence[Value], scale: Value
    ) -> Selection:
        return self._generated(wanted, "test", count, snr_db or self.snr_db)

    def for_checking(self, wanted: Wanted, count: int) -> Selection:
        return self._generated(wanted, "validation", count, self.snr_db)

    def training_parts(self, wanted: Wanted, train_frames: int | None, tested_on: FrameSource | None) -> list[Value]:
        return []

    def signatures(self, classes: tuple[str, ...]) -> list[Value]:
        return []

    def _generated(self, wanted: Wanted, split: str, count: int | None, snr_db: SnrRange | None) -> Selection:
        assert count
        block_samples, blocks = BLOCK * (wanted.length + 2 * wanted.margin), math.ceil(count / BLOCK)
        per_shard = max(1, _SHARD_SAMPLES // block_samples, -(-blocks // _MOST_SHARDS))
        sizes = {first: min(per_shard, blocks - first) for first in range(0, blocks, per_shard)}
        same: dict[str, Value] = {"split": split, "length": wanted.length, "margin": wanted.margin, "seed": wanted.seed}
        same["signal"] = bind(self.signal, snr_db=snr_db).item() if snr_db else self.signal
        shards = [
            _GENERATE(
                _effort(size * block_samples, size * BLOCK * wanted.frame_bytes),
                build=build,
                modulation=name,
                first_block=first,
                blocks=size,
                **same,
            )
            for name, build in zip(wanted.classes, self.modulators, strict=True)
            for first, size in sizes.items()
        ]
        return select(shards, wanted, count, expected=count, most=count)


def _effort(samples: int, stored_bytes: int) -> Effort:
    return Effort(samples * _S_PER_SAMPLE, memory_bytes=8 * stored_bytes, stored_bytes=stored_bytes)
