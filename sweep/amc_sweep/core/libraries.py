"""Tells our own dependencies, whose versions are recorded, from a user's installed packages, which are hashed."""

import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, requires
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

OURS = ("amc_sweep", "amc_tasks", "amc_cluster")
_PLAINLY_DECLARED = ("numpy", "scipy", "torch", "xarray")  # most plugins need no more, and so no search
_LARGEST_BINARY_BYTES = 2**24  # a larger one is known by its size
_IMPORT = re.compile(rb"^(?:import|from) +(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Package:
    digest: str
    imports: frozenset[str]  # the top-level names that its modules import as they load
    edited_at: float


def top_of(module: str) -> str:
    return module.partition(".")[0]


def is_declared(top: str) -> bool:
    """Whether a top-level name is Python's, or that of a library which installing amc-sweep brings."""
    return top in sys.stdlib_module_names or top in _PLAINLY_DECLARED or top in _declared_tops()


def locations_of(top: str) -> list[Path]:
    """A top-level package's folders, or a module's file. None for a name that cannot be imported."""
    try:
        spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    except ValueError:  # a module that was made by hand
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location and spec.origin else [])
    return [Path(place) for place in places]


@cache
def read_package(top: str) -> Package:
    """An installed package as a whole. Parsing each module of a large one would take seconds."""
    digest, imports, edited_at = hashlib.sha256(), set[bytes](), 0.0
    for location in locations_of(top):
        for path in sorted(location.rglob("*")) if location.is_dir() else [location]:
            if path.is_file() and "__pycache__" not in path.parts:
                is_bulky = ".so" in path.suffixes and path.stat().st_size > _LARGEST_BINARY_BYTES
                content = str(path.stat().st_size).encode() if is_bulky else path.read_bytes()
                digest.update(bytes(path.relative_to(location.parent)) + hashlib.sha256(content).digest())
                imports.update(_IMPORT.findall(content) if path.suffix == ".py" else ())
                edited_at = max(edited_at, path.stat().st_mtime)
    return Package(digest.hexdigest(), frozenset(name.decode() for name in imports), edited_at)


@cache
def _declared_tops() -> set[str]:
    declared = set(_required_by(Requirement("amc-sweep[s3]"), set()))
    return {top for top, names in packages_distributions().items() if declared & set(map(canonicalize_name, names))}


def _required_by(requirement: Requirement, visited: set[tuple[str, ...]]) -> Iterator[str]:
    name, extras = canonicalize_name(requirement.name), ["", *sorted(requirement.extras)]
    if (name, *extras) in visited:
        return
    visited.add((name, *extras))
    with suppress(PackageNotFoundError):
        for needed in map(Requirement, requires(name) or []):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in extras):
                yield canonicalize_name(needed.name)
                yield from _required_by(needed, visited)
