"""A figure's frame: panels, a legend above them, and notes below."""

import io
import math
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from amc_sweep.present.style import COLUMN_INCHES, FONT_POINTS, NOTE_POINTS, PAGE_INCHES, paper_style

__all__ = ["Chart"]

_LETTER_WIDTH = 0.54 / 72  # inches for each point of the font's size
_LINE_HEIGHT = 1.5 / 72
_LEGEND_HANDLE_INCHES = 0.5


@dataclass(frozen=True)
class Chart:
    """A figure that `plot` saves and `report` shows.

    Attributes:
        name: Of its files.
        title: Its heading in the report.
        figure: Any Matplotlib figure.
        table: The values drawn, for the report.
    """

    name: str
    title: str
    figure: Figure
    table: pd.DataFrame | None = None

    def render(self, kind: str, maker: str, dpi: int = 300) -> bytes:
        """As `png` or `pdf`, with no date, so that the same figure gives the same bytes."""
        metadata = {"Software": maker} if kind == "png" else {"Creator": maker, "CreationDate": None}
        file = io.BytesIO()
        with paper_style():
            self.figure.savefig(file, format=kind, dpi=dpi, metadata=metadata)
        return file.getvalue()


class Sheet:
    """One panel is as wide as a column of a paper, and more are as wide as its page."""

    def __init__(self, count: int, columns: int, aspect: float) -> None:
        self.columns = min(count, columns)
        self.width = COLUMN_INCHES if self.columns == 1 else PAGE_INCHES
        rows = math.ceil(count / self.columns)
        self.figure = Figure(
            (self.width, rows * (aspect * self.width / self.columns + 0.3) + 0.25), layout="constrained"
        )
        self.panels = [self.figure.add_subplot(rows, self.columns, place + 1) for place in range(count)]

    def fitted(self, words: str) -> str:
        """Wrapped to the width of a panel."""
        return _wrap(words, self.width / self.columns - 0.25, FONT_POINTS)

    def is_leftmost(self, panel: Axes) -> bool:
        return self.panels.index(panel) % self.columns == 0

    def is_lowest(self, panel: Axes) -> bool:
        return panel in self.panels[-self.columns :]

    def add_legend(self, entries: Mapping[str, Artist]) -> None:
        if not entries:
            return
        labels = [_wrap(label, self.width - 2 * _LEGEND_HANDLE_INCHES, FONT_POINTS) for label in entries]
        rows = next((n for n in range(1, len(labels)) if _legend_inches(labels, n) <= self.width), len(labels))
        columns = math.ceil(len(labels) / rows)
        self.figure.legend(list(entries.values()), labels, loc="outside upper center", ncols=columns)
        self._grow(rows + sum(label.count("\n") for label in labels), FONT_POINTS)

    def add_notes(self, notes: Iterable[str]) -> None:
        if text := _wrap(" ".join(filter(None, notes)), self.width - 0.1, NOTE_POINTS):
            self.figure.supxlabel(text, fontsize=NOTE_POINTS, color="#333333", x=0.01, ha="left")
            self._grow(text.count("\n") + 1, NOTE_POINTS)

    def _grow(self, lines: int, points: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + lines * points * _LINE_HEIGHT)


def columns_for(count: int) -> int:
    """
    >>> [columns_for(count) for count in (1, 2, 3, 4, 6, 8, 9, 12)]
    [1, 2, 3, 2, 3, 4, 3, 4]
    """
    return 2 if count == 4 else 4 if count % 4 == 0 or count > 9 else min(count, 3)


def _legend_inches(labels: list[str], rows: int) -> float:
    columns = math.ceil(len(labels) / rows)
    # Matplotlib fills column by column, and makes the first ones the longer.
    depth, longer = divmod(len(labels), columns)
    starts = [column * depth + min(column, longer) for column in range(columns + 1)]
    letters = sum(max(map(len, labels[start:stop])) for start, stop in pairwise(starts))
    return letters * (FONT_POINTS - 0.5) * _LETTER_WIDTH + columns * _LEGEND_HANDLE_INCHES


def _wrap(words: str, inches: float, points: float) -> str:
    # A setting stays on one line, unless it is too long for any.
    whole = textwrap.fill(words.replace(" = ", "\0=\0").replace(" dB", "\0dB"), int(inches / points / _LETTER_WIDTH))
    return whole.replace("\0", " ")
