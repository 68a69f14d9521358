"""Sizes, fonts and colours that suit a two-column paper."""

from contextlib import AbstractContextManager
from typing import NamedTuple

import matplotlib.style

COLUMN_INCHES, PAGE_INCHES = 3.5, 7.16
FONT_POINTS, NOTE_POINTS = 8, 6.5
GUIDE = "#555555"
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)))


class Look(NamedTuple):
    colour: str
    marker: str  # one that can be drawn hollow


# Okabe and Ito's colours, then Paul Tol's muted ones: both are made for colour-blind readers.
BLACK, GREY = Look("#000000", "o"), Look("#8C8C8C", "s")
BLUE, VERMILION, GREEN = Look("#0072B2", "D"), Look("#D55E00", "o"), Look("#009E73", "s")
ORANGE, PINK, SKY = Look("#E69F00", "v"), Look("#CC79A7", ">"), Look("#56B4E9", "^")
INDIGO, WINE, OLIVE, TEAL = Look("#332288", "d"), Look("#882255", "<"), Look("#999933", "h"), Look("#44AA99", "p")
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, INDIGO, WINE, OLIVE, TEAL, GREY, BLACK)

_SETTINGS = {
    "font.size": FONT_POINTS,
    "axes.titlesize": FONT_POINTS,
    "legend.fontsize": FONT_POINTS - 0.5,
    "xtick.labelsize": FONT_POINTS - 1,
    "ytick.labelsize": FONT_POINTS - 1,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E8E8E8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0.7,
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.4,
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
    "text.parse_math": False,  # a `$` in a class name or a path is text
}


def paper_style() -> AbstractContextManager[None]:
    """For both drawing and saving, as ticks are made late. It overrides the user's matplotlibrc."""
    return matplotlib.style.context(["default", _SETTINGS])
