"""Wires `data` and `test_data` to the stages that make frames, for both studies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amc_sweep import ArtifactStage, Column, Effort, InputError, Parameter, Settings, each, warm
from amc_sweep.errors import unknown
from amc_tasks.randomness import BLOCK
from amc_tasks.recordings.formats import files_of
from amc_tasks.recordings.names import canonical

SYNTHETIC = "synthetic"
SYNTHETIC_CLASSES = ("BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "QAM64", "CPFSK", "GFSK")
_SHARD_SAMPLES = 2**21
_VALIDATION_PER_TRAIN = 15 / 70
_SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}  # of a recording
_GENERATE_S_PER_SAMPLE = 2e-8
_ANY_LABEL = (-1000, 1000)
_ASSEMBLE = "amc_tasks.frames:assemble"

_GENERATE = ArtifactStage("generate", "amc_tasks.signals.generator:draw")
_SURVEY = ArtifactStage("survey", "amc_tasks.recordings.selection:summarise", on_driver=True)
_READ = ArtifactStage("read", "amc_tasks.recordings.selection:select", on_driver=True)
_SIGN = ArtifactStage("sign", "amc_tasks.recordings.selection:sign", on_driver=True)
_SCALE = ArtifactStage("scale", "amc_tasks.frames:match_power")


@dataclass(frozen=True)
class Synthetic:
    """A study's defaults for its own frames."""

    classes: tuple[str, ...]
    train_frames: int
    test_frames: int


@dataclass(frozen=True)
class _Summary:
    classes: tuple[str, ...]
    frame_length: int
    frame_norm: float
    largest_class: int


def parameters(synthetic: Synthetic) -> list[Parameter]:
    def count(split: str, default: int) -> Parameter:
        meaning = (
            f"Frames of each class to {split} on. Default: {default:,} synthetic ones, or all that a recording has"
        )
        return Parameter.integer(f"{split}_frames", None, meaning, "frames", ge=1, le=10**7)

    def labels(name: str, meaning: str) -> Parameter:
        return Parameter.real(name, None, meaning, "dB", ge=-200, le=200).as_list(2, 2)

    classes = f"The classes. Default: all of a recording's, or else {', '.join(synthetic.classes)}"
    return [
        Parameter.text("data", SYNTHETIC, "`synthetic`, or a recording's path or URL", _keyword_or_path),
        Parameter.text("test_data", None, "Another recording to test on. Default: the held-out part of `data`"),
        Parameter.text("modulations", None, classes, canonical).as_list(2, 1000),
        Parameter.integer(
            "frame_length", None, "Frame length. Default: the recording's, or 128", "samples", ge=16, le=2**16
        ),
        labels("data_snr_db", "`[low, high]`: the SNR labels to keep. Required for a recording that has several"),
        labels("test_data_snr_db", "The same for `test_data`. Default: `data_snr_db`"),
        count("train", synthetic.train_frames),
        count("test", synthetic.test_frames),
        Parameter.integer("seed", 0, "The replicate. It draws the frames, the split, the weights and the noise", ge=0),
    ]


class Sources:
    """Each method returns a column of `Frames`.

    `signal` gives the generator's source for a range of SNRs, or for None, the study's usual ones.
    With `unit_power`, recorded frames are scaled one by one to the power that synthetic classes have.
    """

    def __init__(
        self, p: Settings, synthetic: Synthetic, signal: Callable[[Any], Column], unit_power: bool = False
    ) -> None:
        self._p, self._signal, self._unit_power = p, signal, unit_power
        self._samples: dict[Any, int] = {}
        self.most_test_frames = 0  # a bound for any class, once `test` has been called
        self.is_synthetic = (p.data == SYNTHETIC) & p.test_data.isnull()  # training and test frames alike
        self._snr_db = snr_range(p, "data_snr_db")
        self._test_snr_db = snr_range(p, "test_data_snr_db") or self._snr_db
        self._recording = each(lambda path, length: self._open("data", path, length), p.data, p.frame_length)
        summaries = each(lambda r: r and self._summary(r, p.modulations.item(), self._snr_db), self._recording)
        self._largest_class = each(lambda s: s and s.largest_class, summaries)
        self.classes = self._agree_on_classes(summaries, synthetic.classes)
        self.length = p.default("frame_length", each(lambda s: s.frame_length if s else 128, summaries))
        self.frame_norm = each(lambda s: s and s.frame_norm, summaries)
        self._test_recording = each(
            lambda path, length: self._open("test_data", path, length), p.test_data, self.length
        )
        p.default("train_frames", each(lambda r: None if r else synthetic.train_frames, self._recording))
        p.default(
            "test_frames", each(lambda *r: None if any(r) else synthetic.test_frames, self._recording, p.test_data)
        )

    def train(self, margin: Column = 0, most: Column = None) -> Column:
        return self._for_training("train", margin, most)

    def validation(self, margin: Column = 0) -> Column:
        return self._for_training("validation", margin, None)

    def test(self, snr_db: Column = None, margin: Column = 0, scale: Column = None) -> Column:
        """The frames to test on: all of them, or those at one SNR."""
        return self._tested(each(lambda label: None if label is None else (label, label), snr_db), margin, scale)

    def samples_in(self, frames: Column) -> Column:
        """About how many samples a column of frames holds, margins left out. It depends on no other frames."""
        return each(self._samples.get, frames)

    def _tested(self, snr_db: Column, margin: Column, scale: Column, setting: str = "test_snr_db") -> Column:
        def frames(recording: Any, other: Any, snr_db: Any, count: Any, trained: Any, seed: int, **shape: Any) -> Any:
            if not (recording or other):
                self.most_test_frames = max(self.most_test_frames, count)
                return self._generated("test", snr_db, count, seed, shape["length"], shape["margin"])
            labels = snr_db or (self._test_snr_db if other else self._snr_db)
            blamed = setting if snr_db else "test_data_snr_db" if other else "data_snr_db"
            held = self._summary(other or recording, self.classes, labels, blamed).largest_class
            self.most_test_frames = max(self.most_test_frames, min(held, count or held))
            if other:
                part = self._read(other, None, labels, count, seed, ())
            else:  # a file may hold copies of a frame
                seen = [
                    self._read(recording, s, self._snr_db, _count(s, trained), seed, ())
                    for s in ("train", "validation")
                ]
                part = self._read(recording, "test", labels, count, seed, seen)
            return self._recorded(part, count, held if other else held * _SHARES["test"], **shape)

        p = self._p
        trained = each(
            lambda r, other, count: count if r and not other else None, self._recording, p.test_data, p.train_frames
        )
        columns = (self._recording, self._test_recording, snr_db, p.test_frames, trained, p.seed)
        return each(frames, *columns, length=self.length, margin=margin, scale=scale)

    def test_scale(self, train: Column) -> Column:
        """The one constant that brings `test_data` to the training set's power, whatever SNR is tested."""
        if self._p.test_data.isnull().all():
            return None
        reference = self._tested(self._test_snr_db or _ANY_LABEL, 0, None, "test_data_snr_db")
        return each(lambda other, **frames: other and _SCALE(**frames), self._p.test_data, frames=reference, like=train)

    def _for_training(self, split: str, margin: Column, most: Column) -> Column:
        def frames(recording: Any, other: Any, held: Any, trained: Any, most: Any, seed: int, **shape: Any) -> Any:
            count = _count(split, trained)
            kept = min(filter(None, (count, most)), default=None)
            if not recording:
                return self._generated(split, None, kept, seed, **shape)
            avoid = [_SIGN(recording=other, classes=self.classes)] if other else []
            part = self._read(recording, split, self._snr_db, count, seed, avoid)
            return self._recorded(part, kept, held * _SHARES[split], **shape)

        p = self._p
        other = each(lambda recording, other: recording and other, self._recording, self._test_recording)
        columns = (self._recording, other, self._largest_class, p.train_frames, most, p.seed)
        return each(frames, *columns, length=self.length, margin=margin)

    def _generated(self, split: str, snr_db: Any, count: Any, seed: int, length: int, margin: int) -> Any:
        blocks, per_shard = math.ceil(count / BLOCK), max(1, _SHARD_SAMPLES // (BLOCK * (length + 2 * margin)))
        same = {"source": self._signal(snr_db), "split": split, "length": length, "margin": margin, "seed": seed}
        sizes = {first: min(per_shard, blocks - first) for first in range(0, blocks, per_shard)}
        block_s = _GENERATE_S_PER_SAMPLE * BLOCK * (length + 2 * margin)
        shards = [
            _GENERATE(Effort(size * block_s), modulation=name, first_block=first, blocks=size, **same)
            for name in self.classes
            for first, size in sizes.items()
        ]
        return self._assembled(shards, count, count, length=length, margin=margin)

    def _read(self, recording: Any, split: str | None, snr_db: Any, count: Any, seed: int, avoid: Sequence[Any]) -> Any:
        return _READ(
            recording=recording, classes=self.classes, snr_db=snr_db, split=split, count=count, seed=seed, avoid=avoid
        )

    def _recorded(self, part: Any, count: Any, held: float, **shape: Any) -> Any:
        return self._assembled([part], count, min(held, count or held), unit_power=self._unit_power, **shape)

    def _assembled(self, parts: Sequence[Any], count: Any, expected: float, **shape: Any) -> Any:
        frames = warm(_ASSEMBLE, parts=parts, classes=self.classes, count=count, **shape)
        self._samples[frames] = math.ceil(expected) * len(self.classes) * shape["length"]
        return frames

    def _open(self, name: str, path: str | None, length: int | None) -> Any:
        if path is None or (name, path) == ("data", SYNTHETIC):
            return None
        file = self._p.file(name, path, files_of)
        return warm("amc_tasks.recordings.formats:open_recording", path=file, frame_length=length)

    def _summary(self, recording: Any, classes: Any, snr_db: Any, setting: str = "data_snr_db") -> _Summary:
        survey = _SURVEY(recording=recording, classes=classes, snr_db=snr_db, setting=setting)
        found = self._p.consult(survey)
        sizes = {name: array.item() for name, array in found.items() if not array.ndim}
        return _Summary(tuple(found["classes"].tolist()), **sizes)

    def _agree_on_classes(self, summaries: Column, synthetic: tuple[str, ...]) -> tuple[str, ...]:
        given = self._p.modulations.item()
        found = each(lambda s: s.classes if s else synthetic, summaries)
        classes, *others = {given} if isinstance(given, tuple) else set(found.values.flat)
        if others:
            raise InputError("the values of data have different classes; list the ones to use in modulations", "data")
        if len(classes) < 2:
            raise InputError(f"a classifier needs two classes, and the data has only {classes[0]}", "data")
        if (self._p.data == SYNTHETIC).any():
            for name in classes:
                if name not in SYNTHETIC_CLASSES:
                    raise InputError(unknown("synthetic modulation", name, SYNTHETIC_CLASSES), "modulations")
        self._p.default("modulations", classes)
        return tuple(classes)


def snr_range(p: Settings, name: str) -> tuple[float, float] | None:
    """A `[low, high]` parameter, in either order."""
    ends = getattr(p, name).item()
    return (min(ends), max(ends)) if isinstance(ends, tuple) else None


def _count(split: str, train_frames: int | None) -> int | None:
    return math.ceil(train_frames * _VALIDATION_PER_TRAIN) if train_frames and split == "validation" else train_frames


def _keyword_or_path(text: str) -> str:
    return SYNTHETIC if text.lower() == SYNTHETIC else text
