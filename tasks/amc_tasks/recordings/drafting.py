"""Lists what a file holds, and drafts the entry of `datasets` that would describe it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amc_tasks.recordings import roles, shapes, sigmf_files, tables
from amc_tasks.recordings.arrays import Contents, FileArray

_MOST_LISTED, _MOST_NEIGHBOURS = 40, 8


def listing(contents: Contents) -> Iterator[str]:
    arrays = dict(roles.others(contents, set()))
    width = max(map(len, contents.names), default=0)
    for name in contents.names[:_MOST_LISTED]:
        array = arrays.get(name)
        kind = "cannot be read" if not array else f"{'text' if array.dtype.kind in 'SU' else array.dtype} {array.shape}"
        yield f"{name:<{width}}  {kind}"


def draft(path: Path, contents: Contents | None) -> Iterator[str]:
    """`contents` is None for a file with no arrays. A guess is marked, to be checked by whoever knows the data."""
    yield from ("datasets:", "  mine:", f"    files: {_quoted(str(path))}")
    lines = _for_arrays(path, contents) if contents else _for_others(path)
    yield from (f"    {line}" for line in lines)


def _for_others(path: Path) -> Iterator[str]:
    if not (path.is_dir() or sigmf_files.is_metadata(path) or path.name.endswith(sigmf_files.DATA)):
        yield "dtype: complex64  # a guess, for headerless samples"
        yield "# Put {modulation} and {snr} in `files` where the files' names have them."
    elif not path.is_dir():
        metadata = sigmf_files.parse(path, sigmf_files.resolve(path).read_bytes())
        texts = {key for own in metadata.get("annotations", []) for key, value in own.items() if isinstance(value, str)}
        yield from (f"labels: {_quoted(key)}  # a guess" for key in sorted(texts)[:1] if "core:label" not in texts)


def _for_arrays(path: Path, contents: Contents) -> Iterator[str]:
    arrays = dict(roles.others(contents, set()))
    samples = {name: own for name, array in arrays.items() if (own := shapes.as_samples(array))}
    if not samples:
        yield "# None of its arrays has the shape of IQ frames."
        return
    frames = max(samples, key=lambda name: samples[name].count * samples[name].length)
    count, others = (
        samples[frames].count,
        {name: array for name, array in arrays.items() if name not in (frames, "index/*")},
    )
    by_frame = [
        name
        for name, array in others.items()
        if roles.is_vector(array, count) or (array.shape[0] == count and len(array.shape) == 2)
    ]
    snr = next((name for name in by_frame if re.fullmatch("z|.*snr.*", name, re.IGNORECASE)), None)
    labels = min((name for name in by_frame if name != snr), key=lambda name: _unlikeness(others[name]), default=None)
    names = (
        name
        for name, array in others.items()
        if array.dtype.kind in "SU" and name not in by_frame and max(array.shape) > 1
    )
    is_numbered = bool(labels) and others[str(labels)].dtype.kind not in "SU"
    chosen = {"frames": frames, "labels": labels, "snr": snr, "classes": next(names, None) if is_numbered else None}
    for role, name in chosen.items():
        if name and len(contents.names) > 1:
            yield f"{role}: {_quoted(_of_any_split(name, contents))}"
    if is_numbered and not chosen["classes"]:
        yield "# classes: [BPSK, QPSK]  # the names of the numbers, from 0"
    if not labels:
        beside = sorted(
            own.name for own in path.parent.iterdir() if own.suffix in (*tables.SUFFIXES, ".npy") and own != path
        )
        yield "# labels: FILE:COLUMN  # or put {modulation} in `files`"
        yield from [f"# Beside it: {json.dumps(beside[:_MOST_NEIGHBOURS])}"] * bool(beside)


def _unlikeness(array: FileArray) -> tuple[bool, bool]:
    """Of an array to labels: names are likeliest, and then whole numbers."""
    return array.dtype.kind not in "SU", not np.issubdtype(array.dtype, np.integer)


def _of_any_split(name: str, contents: Contents) -> str:
    general = re.sub("train|test", "{split}", name)
    is_split = all(general.replace("{split}", split) in contents.names for split in ("train", "test"))
    return general if is_split else name


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z_/.][\w/.*{}-]*", text) and text.lower() != "null" else json.dumps(text)
