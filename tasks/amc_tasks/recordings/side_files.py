"""Labels that lie in files of their own: a row for each frame, or for each file that an id names."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from amc_sweep import InputError
from amc_tasks.recordings import patterns, roles, tables
from amc_tasks.recordings.arrays import Contents, FileArray, in_memory
from amc_tasks.recordings.labels import Classes, Labels, read_labels
from amc_tasks.recordings.layout import Layout, side_file
from amc_tasks.recordings.recording import reading


class SideFiles:
    """Each file is read once. `several`: the frames lie in more than one file."""

    def __init__(self, layout: Layout, opener: Callable[[Path], tuple[str, Contents]], several: bool) -> None:
        self._layout, self._opener, self.several = layout, cache(opener), several
        self._table, self._column, self._rows = cache(tables.Table), cache(self._read_column), cache(self._rows_by_id)

    def names(self, field: str, labels: Labels) -> Classes:
        path, (_, part) = self._path(field, ""), side_file(field) or ("", None)
        if path.suffix.lower() not in tables.SUFFIXES:
            return list(self._column(field, "", None).flat().astype(str).tolist())
        names = self._table(path).names(part)
        if isinstance(names, list) and not part and len(names) == labels.values.astype(float).max() + 2:
            raise InputError(
                f"{path} has one row more than there are classes; if {names[0]} is its heading, "
                f"write {path.name}:{names[0]}, and if not, {path.name}:1"
            )
        return names

    def labels(self, field: str, named: Mapping[str, str], count: int) -> Labels:
        """For the `count` frames of one file, whose name says `named`."""
        split, path = named["split"], self._path(field, named["split"])
        if not (ids := self._layout.id and side_file(self._layout.id) and self._layout.id):
            if self.several and "{split}" not in field:
                raise InputError(
                    f"{path}: nothing says which of its rows is which file's; put {{id}} in `files`, "
                    f"and say `id: {path.name}:COLUMN`"
                )
            column = self._column(field, split, count)
            if max(column.shape) != count and column.shape[0] != count:
                raise InputError(
                    f"{path} has {max(column.shape):,} rows, for {count:,} frames. A heading must be a word"
                )
            return read_labels(path, path.name, column, count)
        rows = self._rows(ids, split)
        column = self._column(field, split, len(rows))
        if column.shape[0] != len(rows):
            raise InputError(f"{path}: {field} has {column.shape[0]:,} rows, and {ids} has {len(rows):,}")
        first = int("0" not in rows)  # without an id in the file's name, ids number its frames
        wanted = [_plain(named["id"])] if "id" in named else [str(first + frame) for frame in range(count)]
        if lacking := [own for own in wanted if own not in rows]:
            raise InputError(f"{path}: no row has the id {lacking[0]}")
        return Labels(np.concatenate([next(column.take(np.array([rows[own]]))) for own in wanted]))

    def _rows_by_id(self, field: str, split: str) -> dict[str, int]:
        ids = self._column(field, split, None).flat().astype(str).tolist()
        has_heading = len(ids) > 1 and not tables.is_number(ids[0]) and all(map(tables.is_number, ids[1:]))
        rows = {_plain(own): row for row, own in enumerate(ids[has_heading:])}
        if len(rows) < len(ids) - has_heading:
            raise InputError(f"{self._path(field, split)}: two of its rows have the same id")
        return rows

    def _read_column(self, field: str, split: str, count: int | None) -> FileArray:
        path, (_, part) = self._path(field, split), side_file(field) or ("", None)
        with reading(path, "labels"):
            if path.suffix.lower() in tables.SUFFIXES:
                return in_memory(self._table(path).column(part, count))
            contents = self._opener(path)[1]
            if not part and len(contents.names) != 1:
                raise InputError(f"{path} holds {', '.join(contents.names)}; name one, as {path.name}:ARRAY")
            return contents.load(str(roles.find(path, contents, "labels", part or contents.names[0], split)))

    def _path(self, field: str, split: str) -> Path:
        path = self._layout.side_files[(side_file(field) or ("",))[0]]
        return Path(str(path).replace("{split}", split)) if patterns.is_pattern(path) else path


def _plain(own_id: str) -> str:
    """007, 7 and 7.0 are one id."""
    return str(int(float(own_id))) if tables.is_number(own_id) and float(own_id).is_integer() else own_id
