"""The errors that users see as a short message, with no traceback."""

import difflib
from collections.abc import Iterable


class SweepError(Exception):
    """Something outside the program stopped the run: storage, the cluster, another writer."""


class InputError(SweepError):
    """A grid, option or data file cannot be used. `parameter` lets the grid point at its line."""

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Describe a name that is not among `known`, with the nearest one or else all of them.

    >>> unknown("attack", "fgms", ["noise", "fgsm"])
    "unknown attack 'fgms'; did you mean 'fgsm'?"
    """
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {by_lower_case[nearest[0]]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(by_lower_case.values())}"
