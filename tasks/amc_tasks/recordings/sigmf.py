"""SigMF recordings, whose labelled annotations are cut into frames."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_tasks.recordings import sigmf_files
from amc_tasks.recordings.bands import Band
from amc_tasks.recordings.layout import NONE, Layout
from amc_tasks.recordings.patterns import SPLITS
from amc_tasks.recordings.recording import Recording, Rows, reading, runs
from amc_tasks.recordings.shapes import own_length
from amc_tasks.recordings.sigmf_samples import Dataset, datasets
from amc_tasks.recordings.tables import is_number

FORMAT = sigmf_files.FORMAT


@dataclass(frozen=True)
class _Annotation:
    dataset: int
    start: int
    stop: int
    modulation: str
    snr_db: float
    band: Band


def load(path: Path, files: Mapping[Path, Mapping[str, str]], layout: Layout, frame_length: int | None) -> Recording:
    """`files` are metadata, archives or folders, each with what its name says."""
    layout.require_only(("labels", "snr", "dtype"), path, FORMAT)
    found: list[Dataset] = []
    annotations: list[_Annotation] = []
    splits: list[str] = []
    for source, named in (
        (source, named) for file, named in files.items() for source in sigmf_files.sources(sigmf_files.resolve(file))
    ):
        with reading(source, FORMAT):
            for dataset in datasets(source, layout.dtype):
                annotations += _annotations(dataset, len(found), layout, named)
                found.append(dataset)
                splits.append(SPLITS.get(named.get("split", "").lower(), ""))
    _refuse_copies(found)

    lengths = np.array([annotation.stop - annotation.start for annotation in annotations])
    length = frame_length or own_length(lengths)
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

    of_frame = np.repeat(np.arange(len(annotations)), counts)
    kinds = {kind: number for number, kind in enumerate(dict.fromkeys((a.dataset, a.band) for a in annotations))}
    kind_of_frame = np.repeat([kinds[a.dataset, a.band] for a in annotations], counts)

    def take(rows: Rows) -> Iterator[NDArray[Any]]:
        wanted = [(annotations[of_frame[rows[run.start]]], starts[rows[run]]) for run in runs(kind_of_frame[rows])]
        for source, parts in groupby(wanted, key=lambda part: found[part[0].dataset].source):
            with reading(source, FORMAT), sigmf_files.members(source) as members:
                for annotation, first_samples in parts:
                    dataset = found[annotation.dataset]
                    with members[dataset.member].open() as stream:
                        yield from dataset.frames(stream, first_samples, length, annotation.band)

    snr_db = np.repeat([annotation.snr_db for annotation in annotations], counts)
    group = np.repeat(_groups(found, annotations), counts)
    return Recording(
        path,
        FORMAT,
        np.repeat(names, counts),
        snr_db,
        group,
        length,
        take,
        np.array(splits)[owners] if any(splits) else None,
    )


def _annotations(dataset: Dataset, number: int, layout: Layout, named: Mapping[str, str]) -> list[_Annotation]:
    """The labelled annotations, by their first sample. A file whose name gives its class needs none."""
    labelled, field, common = [], layout.labels or "core:label", dataset.metadata["global"]
    whole = [{"core:sample_start": common.get("core:offset", 0)}] * ("modulation" in named or field in common)
    for entry in dataset.metadata.get("annotations") or whole:
        if modulation := layout.spelt(str(named.get("modulation") or entry.get(field) or common.get(field) or "")):
            snr_db = _snr_db(dataset, entry, named.get("snr") or layout.snr)
            labelled.append(_Annotation(number, *dataset.span(entry), modulation, snr_db, dataset.band(entry)))
    if not labelled:
        raise InputError(
            f"{dataset.name}: no labels; annotate each signal with its class as {field}, "
            "or say in an entry of `datasets` which field has it, as in `labels: core:description`"
        )
    return sorted(labelled, key=lambda annotation: annotation.start)


def _snr_db(dataset: Dataset, entry: dict[str, Any], given: str | None) -> float:
    """SigMF's core has no field for the SNR, so that of any extension is taken. `given` is a number or a field."""
    if given == NONE or (given and is_number(given)):
        return np.nan if given == NONE else float(given)
    for key, value in [*entry.items(), *dataset.metadata["global"].items()]:
        is_wanted = key == given if given else key.rpartition(":")[2].lower() in ("snr", "snr_db")
        if is_wanted and value is not None:
            if not isinstance(value, int | float):
                raise InputError(f"{dataset.name}: {key} is {value!r}; write it as a number of dB")
            return float(value)
    if given:
        raise InputError(f"{dataset.name}: an annotation has no field {given}")
    return np.nan


def _groups(found: list[Dataset], annotations: list[_Annotation]) -> Rows:
    """A number for each annotation. Those that overlap share samples, and so share a number."""
    groups, open_ones = list[int](), list[tuple[_Annotation, int]]()
    for annotation in annotations:
        open_ones = [
            (own, n) for own, n in open_ones if own.dataset == annotation.dataset and own.stop > annotation.start
        ]
        sharing = [(own, group) for own, group in open_ones if own.band.overlaps(annotation.band)]
        for other in (own for own, _ in sharing if own.modulation != annotation.modulation):
            raise InputError(
                f"{found[annotation.dataset].name}: {other.modulation} and {annotation.modulation} "
                f"overlap at sample {annotation.start}; filter each signal into a recording of its own"
            )
        groups.append(sharing[0][1] if sharing else len(groups))
        open_ones.append((annotation, groups[-1]))
    return np.unique(groups, return_inverse=True)[1]


def _refuse_copies(found: list[Dataset]) -> None:
    """An archive beside its unpacked copy would put the same frames in two splits."""
    originals: dict[str, Dataset] = {}
    for dataset in found:
        checksum = dataset.metadata["global"].get("core:sha512")
        if checksum and (original := originals.setdefault(checksum, dataset)) is not dataset:
            raise InputError(f"{dataset.name}: holds the same samples as {original.name}; remove one of them")
