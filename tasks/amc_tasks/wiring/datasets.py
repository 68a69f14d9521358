"""Wires a grid's `datasets`: descriptions of files whose layout is not recognised unaided."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from amc_sweep import Column, InputError, NamedEntry, Section, Settings, bind, warm
from amc_tasks.recordings.formats import files_of
from amc_tasks.recordings.layout import side_file

_TEXTS = ("files", "frames", "labels", "snr", "id", "dtype", "header_bytes")
SECTION = Section(
    "datasets",
    ("data", "test_data"),
    {**dict.fromkeys(_TEXTS, "text"), "classes": "names", "rename": "names", "reader": "code"},
    required=("files",),
)
_OPEN = "amc_tasks.recordings.formats:open_recording"

FindFile = Callable[[str, Callable[[Path], list[Path]]], Any]  # from a path as typed, and what lists its files


def recording(p: Settings, parameter: str, text: str, frame_length: int | None) -> Column:
    """The warm `Recording` that a value of `data` or `test_data` stands for: an entry's name, or a path."""
    entry = p.entries(SECTION.name).get(text)
    if entry is None:
        return warm(_OPEN, path=p.file(parameter, text, files_of), frame_length=frame_length)
    arguments = opening(entry, partial(p.file, entry.label))
    return warm(_OPEN, **arguments, reader=bind(entry.fields.get("reader")), frame_length=frame_length)


def opening(entry: NamedEntry, find: FindFile) -> dict[str, Any]:
    """An entry as the arguments of `open_recording`, less its reader."""
    layout = {name: value for name, value in entry.fields.items() if name not in ("files", "reader")}
    if not isinstance(layout.get("rename", {}), dict):
        entry.refuse("write `rename` as {OLD: NEW, …}")
    if "id" in layout and not side_file(layout["id"]):
        entry.refuse("write `id` as FILE:COLUMN")
    if ":" not in entry.fields.get("reader", ":"):
        entry.refuse("write `reader` as FILE.py:FUNCTION")
    named = {found[0] for name in ("labels", "snr", "id", "classes") if (found := side_file(layout.get(name)))}
    return {
        "path": find(entry.fields["files"], partial(files_of, may_be_sigmf="reader" not in entry.fields)),
        "entry": json.dumps(layout, sort_keys=True),
        "side_files": [(name, _beside(entry, name, find)) for name in sorted(named)],
    }


def _beside(entry: NamedEntry, name: str, find: FindFile) -> Any:
    """A file of labels lies where the grid's paths start, or else beside the frames."""
    members = partial(files_of, may_be_sigmf=False)
    try:
        return find(name, members)
    except InputError:
        with suppress(InputError):
            return find(os.path.join(os.path.dirname(entry.fields["files"]), name), members)  # noqa: PTH118, PTH120
        raise
