"""Finds which of a file's arrays holds what. Only what is unambiguous is recognised; an entry says the rest."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amc_sweep import InputError
from amc_sweep.core.errors import unknown
from amc_tasks.recordings.arrays import Contents, FileArray
from amc_tasks.recordings.patterns import SPLITS

_SPELLINGS = {
    "frames": "x",
    "labels": "y",
    "snr": "z|.*snr.*",
    "classes": "classes|class_?names|class_?list|mods|mod_?names|mod_?list|label_?names",
}
_ANY_SPLIT = re.compile("|".join(SPLITS))
_USUAL_NAMES = {"frames": "X", "labels": "y"}
ADVICE = "say which in an entry of `datasets`, which `sweep inspect` drafts"


def find(path: Path, contents: Contents, role: str, given: str | None, split: str = "") -> str | None:
    """The name of the array for a role, in one part of a ready split if `split` names it."""
    if given:
        wanted = given.replace("{split}", split)
        found = [name for name in contents.names if name == wanted] or [
            name for name in contents.names if name.lower() == wanted.lower()
        ]
        if not found:
            raise InputError(f"{path}: {unknown('array', wanted, contents.names)}")
        return found[0]
    spelling = f"(?:{_SPELLINGS[role]})"
    expression = f"{spelling}_?{split}|{split}_?{spelling}" if split and role != "classes" else spelling
    found = [name for name in contents.names if re.fullmatch(expression, name, re.IGNORECASE)]
    if len(found) > 1:
        raise InputError(f"{path}: {' and '.join(found)} could each be {_USUAL_NAMES.get(role, role)}; {ADVICE}")
    return found[0] if found else None


def splits_of(contents: Contents, frames: str | None) -> list[str]:
    """The parts of a ready split, as the file spells them, such as those of X_train and X_test. Else just ""."""
    names = [name.lower() for name in contents.names]
    if (
        "{split}" not in (frames or "{split}")
        or (not frames and "x" in names)
        or not _ANY_SPLIT.search(" ".join(names))
    ):
        return [""]
    forms = [frames.lower()] if frames else ["x_{split}", "x{split}", "{split}_x", "{split}x"]
    return [split for split in SPLITS if any(form.replace("{split}", split) in names for form in forms)] or [""]


def missing(path: Path, contents: Contents, role: str) -> InputError:
    return InputError(f"{path}: no {role} found among its arrays ({', '.join(contents.names) or 'none'}); {ADVICE}")


def others(contents: Contents, taken: set[str | None]) -> Iterator[tuple[str, FileArray]]:
    """The arrays that have no role, and can be read."""
    for name in contents.names:
        if name not in taken:
            with suppress(InputError):
                yield name, contents.load(name)


def is_vector(array: FileArray, count: int) -> bool:
    return array.shape in ((count,), (count, 1), (1, count))
