"""SigMF recordings, whose labelled annotations are cut into frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings import sigmf_files
from amc_tasks.recordings.names import canonical
from amc_tasks.recordings.recording import Recording, Rows, reading, runs
from amc_tasks.recordings.sigmf_samples import Dataset, datasets

FORMAT = sigmf_files.FORMAT

_LONGEST_WHOLE_ANNOTATION = 1024
_DEFAULT_FRAME_LENGTH = 128


@dataclass(frozen=True)
class _Annotation:
    dataset: int
    start: int
    stop: int
    modulation: str
    snr_db: float


def load(path: Path, frame_length: int | None) -> Recording:
    found: list[Dataset] = []
    annotations: list[_Annotation] = []
    for source in sigmf_files.sources(path):
        with reading(source, FORMAT):
            for dataset in datasets(source):
                annotations += _annotations(dataset, len(found))
                found.append(dataset)
    _refuse_copies(found)

    lengths = np.array([annotation.stop - annotation.start for annotation in annotations])
    length = frame_length or _own_length(lengths)
    names = np.array([annotation.modulation for annotation in annotations])
    counts = lengths // length
    if len(lost := np.setdiff1d(names, names[counts > 0])):
        longest = lengths[names == lost[0]].max()
        raise InputError(
            f"{path}: the longest {lost[0]} annotation has {longest} samples, not {length}; "
            f"use a frame length of at most {longest}"
        )
    owners = np.repeat([annotation.dataset for annotation in annotations], counts)
    starts = np.concatenate([np.arange(a.start, a.stop - length + 1, length) for a in annotations])

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        wanted = [(found[owners[rows[run.start]]], starts[rows[run]]) for run in runs(owners[rows])]
        for source, parts in groupby(wanted, key=lambda part: part[0].source):
            with reading(source, FORMAT), sigmf_files.members(source) as members:
                for dataset, first_samples in parts:
                    with members[dataset.member].open() as stream:
                        yield from dataset.frames(stream, first_samples, length)

    snr_db = np.repeat([annotation.snr_db for annotation in annotations], counts)
    group = np.repeat(_groups(found, annotations), counts)
    return Recording(path, FORMAT, np.repeat(names, counts), snr_db, group, length, take)


def _annotations(dataset: Dataset, number: int) -> list[_Annotation]:
    """The labelled annotations, by their first sample."""
    labelled = []
    for entry in dataset.metadata.get("annotations", []):
        if modulation := canonical(str(entry.get("core:label") or "")):
            labelled.append(_Annotation(number, *dataset.span(entry), modulation, _snr_db(dataset, entry)))
    if not labelled:
        raise InputError(f"{dataset.name}: no labels; annotate each signal with its class as core:label")
    return sorted(labelled, key=lambda annotation: annotation.start)


def _snr_db(dataset: Dataset, entry: dict[str, Any]) -> float:
    """SigMF's core has no field for the SNR, so that of any extension is taken."""
    for key, value in entry.items():
        if key.rpartition(":")[2].lower() in ("snr", "snr_db") and value is not None:
            if not isinstance(value, int | float):
                raise InputError(f"{dataset.name}: {key} is {value!r}; write it as a number of dB")
            return float(value)
    return np.nan


def _own_length(lengths: NDArray[np.intp]) -> int:
    whole = lengths.min() == lengths.max() and 0 < lengths[0] <= _LONGEST_WHOLE_ANNOTATION
    return int(lengths[0]) if whole else _DEFAULT_FRAME_LENGTH


def _groups(found: list[Dataset], annotations: list[_Annotation]) -> Rows:
    """A number for each annotation. Those that overlap share samples, and so share a number."""
    groups, group, furthest = [], -1, None
    for annotation in annotations:
        if furthest is None or furthest.dataset != annotation.dataset or furthest.stop <= annotation.start:
            group, furthest = group + 1, annotation
        elif furthest.modulation != annotation.modulation:
            raise InputError(
                f"{found[annotation.dataset].name}: {furthest.modulation} and {annotation.modulation} "
                f"overlap at sample {annotation.start}; filter each signal into a recording of its own"
            )
        elif annotation.stop > furthest.stop:
            furthest = annotation
        groups.append(group)
    return np.array(groups)


def _refuse_copies(found: list[Dataset]) -> None:
    """An archive beside its unpacked copy would put the same frames in two splits."""
    originals: dict[str, Dataset] = {}
    for dataset in found:
        checksum = dataset.metadata["global"].get("core:sha512")
        if checksum and (original := originals.setdefault(checksum, dataset)) is not dataset:
            raise InputError(f"{dataset.name}: holds the same samples as {original.name}; remove one of them")
