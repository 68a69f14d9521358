"""The errors that users see as a short message, with no traceback."""

import difflib
import sysconfig
import traceback
from collections.abc import Collection, Iterable
from pathlib import Path


class SweepError(Exception):
    """Something outside the program stopped the run: storage, the cluster, another writer."""


class InputError(SweepError):
    """A grid, option or data file cannot be used. The user sees the message, and no traceback.

    Raised in a study's wiring, it refuses the grid, at the line that sets `parameter` if that is given. Raised in a
    stage, it fails that cell.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


class AbsentData(InputError):
    """A data file was named by an absolute path, and this machine has nothing there."""


class UnknownStudy(InputError):
    """Neither an installed package nor a plugin has a study of that name."""


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name that this one is likely a slip for."""
    by_lower_case = {option.lower(): option for option in known}
    return next(
        (by_lower_case[near] for near in difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)), None
    )


def unknown(kind: str, name: object, known: Collection[str]) -> str:
    """Describe a name that is not among `known`, with the nearest one or else all of them.

    >>> unknown("attack", "fgms", ["noise", "fgsm"])
    "unknown attack 'fgms'; did you mean 'fgsm'?"
    """
    if meant := nearest(name, known):
        return f"unknown {kind} {name!r}; did you mean {meant!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(dict.fromkeys(known))}"


def describe(error: BaseException) -> str:
    """One line for an exception: its message, and for a bug also its type and the line at fault."""
    message = " ".join(str(error).split())[:500]
    if isinstance(error, SweepError):
        return message
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if "amc_" in frame.filename or not is_library(Path(frame.filename))]
    place = f" ({Path(own[-1].filename).name}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {message}{place}"


def is_library(path: Path) -> bool:
    """Whether a source file came with Python or from a package manager."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or path.is_relative_to(sysconfig.get_path("stdlib")) or path.name.startswith("<")
