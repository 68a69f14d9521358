"""Sets an outdated result aside, as NAME.1.zarr or the next free number. A kill at any step loses nothing.

No list of them is trusted. A result is marked with its new name before it moves, and is found again by that mark.
"""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

from amc_sweep.caching.storage import PARTIAL, Folder
from amc_sweep.results.lock import WriterLock
from amc_sweep.results.reader import ROOT, UNFINISHED, read_root

MARK = "set_aside_as"


def earlier_results(location: str) -> list[str]:
    """The whole results that were set aside from this location, and are still there."""
    listed = (read_root(location) or {}).get("attributes", {}).get("set_aside", [])  # version 0.1.0 marked none
    roots = {sibling: read_root(sibling) for sibling in _siblings(location)}
    return [
        at for at, root in roots.items() if root and (root["attributes"].get(MARK) == Path(at).name or at in listed)
    ]


def tidy(location: str) -> None:
    """Clear away what a killed submit left half made or half deleted. The caller holds the lock."""
    result = Folder(location)
    for folder in map(Folder, [location, *_siblings(location)]):
        if UNFINISHED in folder.names("") and (
            folder.location == location or not WriterLock(folder.location).is_held()
        ):
            delete(folder)
    for name in result.names(""):
        if name.startswith(ROOT) and name.endswith(PARTIAL):
            result.remove(name)
    if result.is_local:
        draft_of(result).remove()
    for earlier in earlier_results(location):
        _mark(Folder(earlier), earlier)


def draft_of(result: Folder) -> Folder:
    """A hidden folder beside a local result, in which one is built or taken apart."""
    return Folder(str(Path(result.root).with_name(f".{Path(result.root).name}{PARTIAL}")))


def move_aside(result: Folder) -> None:
    stem, suffix = _split(result.location)
    if not result.is_local and read_root(result.location) in map(read_root, earlier_results(result.location)):
        return delete(result)  # a killed submit had already copied it
    aside = next(f for n in itertools.count(1) if not (f := Folder(f"{stem}.{n}{suffix}")).exists())
    _mark(result, aside.location)
    with result.reporting("move"):
        if result.is_local:
            Path(result.root).rename(aside.root)
            return None
        aside.replace(UNFINISHED, b"")
        for name in result.sizes():
            result.fs.cp_file(result.path(name), aside.path(name))
    aside.remove(UNFINISHED)
    delete(result)


def discard(earlier: str, location: str) -> None:
    """Delete a result that was set aside from `location`."""
    folder = Folder(earlier)
    if not folder.is_local:
        return delete(folder)
    with folder.reporting("move"):
        Path(folder.root).rename((draft := draft_of(Folder(location))).root)
    draft.remove()


def delete(result: Folder) -> None:
    """From its first step to its last, what is left is known to be ours and does not open."""
    result.replace(UNFINISHED, b"")
    result.remove(ROOT)
    for name in result.names(""):
        if name != UNFINISHED:
            result.remove(name)
    result.remove()


def _mark(result: Folder, aside: str) -> None:
    root = read_root(result.location)
    if root and root["attributes"].get(MARK) != Path(aside).name:
        root["attributes"][MARK] = Path(aside).name
        result.replace(ROOT, json.dumps(root).encode())


def _siblings(location: str) -> Iterator[str]:
    parent, _, name = location.rpartition("/")
    pattern = re.compile(r"{}\.(\d+){}".format(*map(re.escape, _split(name))))
    found = filter(None, map(pattern.fullmatch, Folder(parent or "/").names("")))
    return (f"{parent}/{match[0]}" for match in sorted(found, key=lambda match: int(match[1])))


def _split(location: str) -> tuple[str, str]:
    return location.removesuffix(".zarr"), ".zarr" * location.endswith(".zarr")
