"""Files of labels or tags, as scripts write them and as spreadsheets save them."""

import csv
import json
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from amc_sweep import InputError
from amc_sweep.core.errors import unknown

SUFFIXES = (".csv", ".tsv", ".txt")
_CLASS_HEADING = r"0|(class|mod|modulation|mode|label|signal|type)?[ _]?(name)?(e?s)?"


class Table:
    """Its cells, as text. Blank lines and `# ` comments are no rows."""

    def __init__(self, path: Path) -> None:
        self._path, content = path, path.read_bytes()
        text = content.decode(
            json.detect_encoding(content), errors="replace"
        )  # a column that is not read may be anything
        lines = [
            line for line in text.splitlines() if line.strip(',;"\t \x1a\xa0') and not re.match(r"# |sep=.$", line)
        ]
        delimiter = next((own for own in "\t;," if lines and own in lines[0]), None)
        if delimiter:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        else:  # one column, which may be quoted, or several between blanks
            rows = [[line.strip().strip('"')] if line.lstrip().startswith('"') else line.split() for line in lines]
        self._rows = [[cell.strip().replace("−", "-") for cell in row] for row in rows]
        self._rows = [[re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", cell) for cell in row] for row in self._rows]
        if not self._rows:
            raise InputError(f"{path} is empty")

    def column(self, which: str | None, count: int | None) -> NDArray[np.str_]:
        """By its heading or its number from 1. If it should have `count` rows, one more is a heading."""
        rows, headings = self._rows, [heading.lower() for heading in self._rows[0]]
        if which and not which.isdigit():
            if which.lower() not in headings:
                raise InputError(f"{self._path}: {unknown('column', which, self._rows[0])}")
            position, rows = headings.index(which.lower()), rows[1:]
        else:
            if not which and len(rows) == 1:
                rows = [[cell] for cell in rows[0] if cell]
            if not which and any(any(row[1:]) for row in rows):
                raise InputError(
                    f"{self._path} has several columns; name one, as {self._path.name}:COLUMN, by heading or from 1. "
                    "If it is one column with decimal commas, write points"
                )
            position = int(which or 1) - 1
            rows = rows[1:] if count and len(rows) == count + 1 and _is_heading(rows, position) else rows
        if short := [row for row in rows if not 0 <= position < len(row)]:
            raise InputError(f"{self._path}: the row {' '.join(short[0])!r} has no column {which}")
        if any("\N{REPLACEMENT CHARACTER}" in row[position] for row in rows):
            raise InputError(f"{self._path}: this is not UTF-8 text; save it as CSV UTF-8")
        return np.array([row[position] for row in rows], str)

    def names(self, which: str | None) -> list[str] | dict[str, str]:
        """Of classes: by their numbers if another column has those, and else in order."""
        names = self.column(which, None).tolist()
        names = names[1:] if len(names) == len(self._rows) and re.fullmatch(_CLASS_HEADING, names[0], re.I) else names
        columns = zip(*self._rows[-len(names) :], strict=False)
        numbers = [column for column in columns if all(map(str.isdigit, column)) and len(set(column)) == len(names)]
        return dict(zip(numbers[0], names, strict=True)) if numbers else names


def _is_heading(rows: list[list[str]], position: int) -> bool:
    """A word that is nowhere else in its column; or pandas's 0 over a column of names."""
    first, *others = (row[position] if position < len(row) else "" for row in rows)
    return first not in others and not (is_number(first) and all(map(is_number, others)))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text))
