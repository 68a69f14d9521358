"""Wires `data` and `test_data` to the stages that make frames, whichever source each point of the grid has."""

from dataclasses import dataclass, fields, replace
from typing import Self

from amc_sweep import (
    ArtifactStage,
    Column,
    InputError,
    Parameter,
    Settings,
    Value,
    attribute,
    bind,
    each,
    first_given,
    only,
    together,
)
from amc_sweep.core.errors import unknown
from amc_sweep.wiring.columns import plain
from amc_tasks.recordings.names import canonical
from amc_tasks.signals.catalogue import MODULATIONS
from amc_tasks.wiring.frame_source import FrameSource, NoSource, SnrRange, Wanted
from amc_tasks.wiring.own_models import is_own
from amc_tasks.wiring.recorded import RecordedSource, Survey
from amc_tasks.wiring.synthetic import SyntheticSource

__all__ = ["FrameSet", "Sources", "Synthetic", "parameters"]

SYNTHETIC = "synthetic"
_USUAL_LENGTH = 128
_FRAMES_FOR_CHECKING = 64  # of each class
_ANY_LABEL = (-1000, 1000)
_SCALE = ArtifactStage("scale", "amc_tasks.core.frames:match_power")


@dataclass(frozen=True)
class Synthetic:
    """A study's defaults for its own frames: the classes, and how many of each to train and test on."""

    classes: tuple[str, ...]
    train_frames: int
    test_frames: int


@dataclass(frozen=True)
class FrameSet:
    """Columns of `frames`, which reach a stage as `Frames`, and of their sizes as far as planning knows them."""

    frames: Column
    samples: Column  # about how many in all, margins left out
    most_of_a_class: Column
    length: Column
    memory_bytes: Column

    @classmethod
    def of(cls, selections: Column) -> Self:
        """From a column of `Selection`s."""
        return cls(*(attribute(selections, field.name) for field in fields(cls)))


def parameters(synthetic: Synthetic) -> list[Parameter]:
    """What `Sources` reads, with a study's defaults."""

    def count(split: str, default: int) -> Parameter:
        meaning = (
            f"Frames of each class to {split} on. Default: {default:,} synthetic ones, or all that a recording has"
        )
        return Parameter.integer(f"{split}_frames", None, meaning, "frames", ge=1, le=10**7)

    def labels(name: str, meaning: str) -> Parameter:
        return Parameter.real(name, None, meaning, "dB", ge=-200, le=200).as_list(2, 2)

    classes = (
        f"The classes. Default: all of a recording's, or else {', '.join(synthetic.classes)}. These can be generated"
    )
    return [
        Parameter.text(
            "data", SYNTHETIC, "`synthetic`, a recording's path or URL, or an entry of `datasets`", _keyword_or_path
        ),
        Parameter.text("test_data", None, "Another recording to test on. Default: the held-out part of `data`"),
        replace(Parameter.text("modulations", None, classes, canonical), options=MODULATIONS, is_open=True).as_list(
            2, 1000
        ),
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
    """A grid's frames, synthetic or recorded. A `margin` is the samples of a burst at each end of its frame.

    Args:
        p: The settings of a study that has `parameters(synthetic)`.
        synthetic: The study's defaults.
        signal: The bound `generator.Signal` of synthetic frames. Default: noiseless, at unit power.
        snr_db: The SNRs to give `signal`, if it takes any, where a caller names none.
        unit_power: Whether recorded frames are scaled one by one to the power that synthetic classes have.
    """

    def __init__(
        self,
        p: Settings,
        synthetic: Synthetic,
        signal: Value = None,
        snr_db: SnrRange | None = None,
        unit_power: bool = False,
    ) -> None:
        self._p, labels = p, snr_range(p, "data_snr_db")

        def opened(parameter: str, path: str | None, length: int | None, labels: SnrRange | None) -> FrameSource | None:
            return RecordedSource.open(p, parameter, path, length, labels, unit_power) if path else None

        def surveyed(source: Column) -> Column:
            return each(lambda source, classes: source and source.survey(classes), source, p.modulations)

        test_labels = snr_range(p, "test_data_snr_db") or labels
        only_tests = (
            not p.given("data") and bool((p.test_data.notnull() & is_own(p, p.model)).all())
            if p.entries("models")
            else False
        )
        recorded = each(opened, "data", only(p.data, p.data != SYNTHETIC), p.frame_length, labels)
        surveys = surveyed(
            each(opened, "test_data", p.test_data, p.frame_length, test_labels) if only_tests else recorded
        )
        self.classes = _classes(p, first_given(attribute(surveys, "classes"), synthetic.classes))
        self.length = p.default("frame_length", first_given(attribute(surveys, "frame_length"), _USUAL_LENGTH))
        self.frame_norm = attribute(surveys, "frame_norm")
        self._source = recorded
        if only_tests:
            self._source = each(NoSource)
            p.disregard("data", "no model is trained")
        elif recorded.isnull().any():
            signal = first_given(signal, bind("amc_tasks.signals.generator:clean"))
            self._source = first_given(recorded, each(SyntheticSource, signal, _modulators(p, self.classes), snr_db))
        self._test_source = each(
            opened, "test_data", p.test_data, p.frame_length if only_tests else self.length, test_labels
        )
        if p.given("data_snr_db") or p.given("test_data_snr_db"):
            _disregard_idle_labels(p, surveys, surveyed(self._test_source))
        self.is_synthetic = recorded.isnull() & p.test_data.isnull()  # training and test frames alike
        self.train_frames = p.default(
            "train_frames", only(synthetic.train_frames, recorded.isnull() & (not only_tests))
        )
        self.test_frames = p.default("test_frames", only(synthetic.test_frames, self.is_synthetic))

    def train(self, margin: Value = 0, most: Value = None) -> FrameSet:
        """The training frames, or the first `most` of each class."""
        return self._for_training("train", margin, most)

    def validation(self, margin: Value = 0, most: Value = None) -> FrameSet:
        """The frames on which the best epoch is chosen, or the first `most` of each class."""
        return self._for_training("validation", margin, most)

    def test(self, snr_db: Value = None, margin: Value = 0, scale: Value = None) -> FrameSet:
        """The frames to test on: all of them, or those at one SNR. `scale` is from `test_scale`."""
        labels = each(lambda label: None if label is None else (label, label), snr_db)
        return self._for_testing(first_given(self._test_source, self._source), labels, margin, scale)

    def for_checking(self) -> Column:
        """A few frames, the same for every seed, on which to try a model that came trained."""
        source = each(lambda own, other: other or own, self._source, self._test_source)
        source = each(
            lambda own: replace(own, snr_db=own.snr_db or _ANY_LABEL) if isinstance(own, RecordedSource) else own,
            source,
        )
        wanted = each(Wanted, self.classes, 0, self.length, 0)
        return attribute(
            each(lambda own, wanted: own.for_checking(wanted, _FRAMES_FOR_CHECKING), source, wanted), "frames"
        )

    def test_scale(self) -> Column:
        """The one constant that brings `test_data` to the training set's power, whatever SNR is tested."""
        if self._test_source.isnull().all():
            return self._test_source
        unfiltered = each(lambda own: own and replace(own, snr_db=own.snr_db or _ANY_LABEL), self._test_source)
        reference = self._for_testing(first_given(unfiltered, self._source), None, 0, None)
        return only(_SCALE(frames=reference.frames, like=self.train().frames), self._test_source.notnull())

    def _wanted(self, margin: Value) -> Column:
        return each(Wanted, self.classes, self._p.seed, self.length, margin)

    def _for_training(self, split: str, margin: Value, most: Value) -> FrameSet:
        arguments = (self._wanted(margin), split, self.train_frames, most, self._test_source)
        return FrameSet.of(each(lambda source, *given: source.for_training(*given), self._source, *arguments))

    def _for_testing(self, source: Column, snr_db: Value, margin: Value, scale: Value) -> FrameSet:
        wanted = self._wanted(margin)
        trained_on = each(
            lambda own, *given: tuple(map(plain, own.training_parts(*given))),
            self._source,
            wanted,
            self.train_frames,
            self._test_source,
        )
        arguments = (wanted, self.test_frames, snr_db, trained_on, scale)
        return FrameSet.of(each(lambda source, *given: source.for_testing(*given), source, *arguments))


def snr_range(p: Settings, name: str) -> SnrRange | None:
    """A `[low, high]` parameter, in either order."""
    ends = getattr(p, name).item()
    return (min(ends), max(ends)) if isinstance(ends, tuple) else None


def _disregard_idle_labels(p: Settings, surveys: Column, test_surveys: Column) -> None:
    """A recording with no SNR labels is kept whole."""
    own = {
        "data_snr_db": [surveys, *[test_surveys] * (not p.given("test_data_snr_db"))],
        "test_data_snr_db": [test_surveys],
    }
    for name, columns in own.items():
        found = [survey for column in columns for survey in column.values.flat if isinstance(survey, Survey)]
        is_generated = name == "data_snr_db" and surveys.isnull().any()
        if p.given(name) and found and not is_generated and not any(survey.has_labels for survey in found):
            p.disregard(name, "the recording has no SNR labels")


def _classes(p: Settings, found: Column) -> tuple[str, ...]:
    given = p.modulations.item()
    classes, *others = {given} if isinstance(given, tuple) else set(found.values.flat)
    if others:
        raise InputError("the values of data have different classes; list the ones to use in modulations", "data")
    if len(classes) < 2:
        raise InputError(f"a classifier needs two classes, and the data has only {classes[0]}", "data")
    p.default("modulations", classes)
    return tuple(classes)


def _modulators(p: Settings, classes: tuple[str, ...]) -> Column:
    entries = {canonical(name): name for name in MODULATIONS}
    for name in classes:
        if name not in entries:
            raise InputError(unknown("synthetic modulation", name, entries), "modulations")
    return together(*(p.pick("modulations", entries[name]) for name in classes))


def _keyword_or_path(text: str) -> str:
    return SYNTHETIC if text.lower() == SYNTHETIC else text
