"""Frames that are read from a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from amc_sweep import ArtifactStage, Column, Effort, Settings, Value
from amc_tasks.wiring import datasets
from amc_tasks.wiring.frame_source import SPLIT_PERCENT, FrameSource, Selection, SnrRange, Wanted, count_of, select

_SURVEY = ArtifactStage("survey", "amc_tasks.recordings.selection:summarise", on_driver=True)
_READ = ArtifactStage(
    "read", "amc_tasks.recordings.selection:select", on_driver=True, sized_by=("train_frames", "test_frames")
)
_SIGN = ArtifactStage("sign", "amc_tasks.recordings.selection:sign", on_driver=True)


@dataclass(frozen=True)
class Survey:
    classes: tuple[str, ...]
    frame_length: int
    frame_norm: float
    largest_class: int
    has_labels: bool


@dataclass(frozen=True)
class RecordedSource:
    p: Settings = field(compare=False)
    parameter: str  # "data", which is split, or "test_data", which is tested on whole
    recording: Value
    snr_db: SnrRange | None
    unit_power: bool

    @classmethod
    def open(
        cls, p: Settings, parameter: str, path: str, length: int | None, snr_db: SnrRange | None, unit_power: bool
    ) -> Self:
        return cls(p, parameter, datasets.recording(p, parameter, path, length).item(), snr_db, unit_power)

    def survey(self, classes: tuple[str, ...] | None, snr_db: SnrRange | None = None) -> Survey:
        """Read while planning: of some classes or all, at `snr_db` or at its own labels."""
        blamed = "test_snr_db" if snr_db else f"{self.parameter}_snr_db"
        found = self.p.consult(
            _SURVEY(recording=self.recording, classes=classes, snr_db=snr_db or self.snr_db, setting=blamed)
        )
        sizes = {name: array.item() for name, array in found.items() if not array.ndim}
        return Survey(tuple(found["classes"].tolist()), **sizes)

    def for_training(
        self, wanted: Wanted, split: str, train_frames: int | None, most: int | None, tested_on: FrameSource | None
    ) -> Selection:
        avoid = tested_on.signatures(wanted.classes) if tested_on else []
        part = self._read(wanted, split, self.snr_db, count_of(split, train_frames), avoid)
        return self._selected(part, wanted, count_of(split, train_frames, most), None, SPLIT_PERCENT[split] / 100)

    def for_testing(
        self, wanted: Wanted, count: int | None, snr_db: SnrRange | None, trained_on: Sequence[Value], scale: Value
    ) -> Selection:
        split = None if self.parameter == "test_data" else "test"
        # A file may hold copies of a frame. At `test_data`'s own labels, it is the training that gave way.
        part = self._read(wanted, split, snr_db or self.snr_db, count, avoid=trained_on if split or snr_db else ())
        return self._selected(part, wanted, count, snr_db, SPLIT_PERCENT["test"] / 100 if split else 1, scale=scale)

    def for_checking(self, wanted: Wanted, count: int) -> Selection:
        split = None if self.parameter == "test_data" else "validation"
        return self._selected(self._read(wanted, split, self.snr_db, count), wanted, count, None, 1)

    def training_parts(self, wanted: Wanted, train_frames: int | None, tested_on: FrameSource | None) -> list[Value]:
        avoid = tested_on.signatures(wanted.classes) if tested_on else []
        return [
            self._read(wanted, own, self.snr_db, count_of(own, train_frames), avoid) for own in ("train", "validation")
        ]

    def signatures(self, classes: tuple[str, ...]) -> list[Value]:
        return [_SIGN(recording=self.recording, classes=classes, snr_db=self.snr_db)]

    def _read(
        self, wanted: Wanted, split: str | None, snr_db: SnrRange | None, count: int | None, avoid: Sequence[Value] = ()
    ) -> Column:
        which: dict[str, Value] = {"classes": wanted.classes, "snr_db": snr_db, "split": split, "count": count}
        held = self.survey(wanted.classes, None if snr_db == self.snr_db else snr_db).largest_class
        frames = len(wanted.classes) * min(held * SPLIT_PERCENT.get(split or "", 100) / 100, count or held)
        stored_bytes = frames * replace(wanted, margin=0).frame_bytes
        effort = Effort(memory_bytes=6 * stored_bytes, stored_bytes=stored_bytes)
        return _READ(effort, recording=self.recording, **which, seed=wanted.seed, avoid=avoid)

    def _selected(
        self, part: Column, wanted: Wanted, count: int | None, snr_db: SnrRange | None, share: float, **scale: Value
    ) -> Selection:
        held = self.survey(wanted.classes, snr_db).largest_class
        expected, most = min(held * share, count or held), min(held, count or held)
        return select([part], wanted, count, expected, most, unit_power=self.unit_power, **scale)
