"""The things that a plan is made of, each identified by a cache key that needs no work to compute."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amc_sweep.core.code import Code


@dataclass(frozen=True)
class Stage:
    """A pure function, with the name that it has in plans, logs and the dashboard."""

    name: str
    code: str
    columns: tuple[str, ...] = ()  # of a table: the arguments that arrive as arrays, one entry a row
    gpu: bool = False
    on_driver: bool = False  # for stages that read the user's own files
    trains: bool = False  # its cells are models: each one's curves are finished before the next is begun
    kept: bool = False  # its cells are precious: the result holds them, and pruning asks first
    rebuilt_by: tuple[str, ...] = ()  # the bound functions among its arguments whose source is kept with a cell
    sized_by: tuple[str, ...] = ()  # the parameters to lower if a cell is too large
    timings: tuple[str, ...] = ()  # the arrays of an artifact that hold times, which no rebuild repeats

    @property
    def is_kept(self) -> bool:
        return self.kept or self.trains


@dataclass(frozen=True)
class Effort:
    """What a study expects of a cell. It guides the scheduler and the estimates, and changes no value.

    Attributes:
        seconds: A guess at its time on one core of an ordinary machine. Measurements soon correct it.
        pieces: The most cores that it can use. It learns from `current_task().cores` how many it got.
        memory_bytes: The most that it holds at once, inputs included. A grid with a cell that cannot fit is refused.
        stored_bytes: The size of an artifact's arrays.
    """

    seconds: float | None = None
    pieces: int = 1
    memory_bytes: float = 0
    stored_bytes: float = 0


@dataclass(frozen=True)
class DataFile:
    """A user's file. Its contents identify it, and a stage receives a local path."""

    location: str
    digest: str
    stamps: tuple[tuple[str, str], ...] = ()  # each member's path, and its size and times when it was digested


@dataclass(frozen=True, eq=False)
class Node:
    code: Code
    arguments: Mapping[str, Any]

    @cached_property
    def cache_key(self) -> str:
        return digest_of([type(self).__name__, self.code.identity, self.arguments])

    @cached_property
    def parts(self) -> tuple["Node", ...]:
        """The nodes among the arguments."""
        return tuple(_nodes_in(tuple(self.arguments.values())))

    @cached_property
    def inputs(self) -> frozenset["Artifact"]:
        """The artifacts that must be in the cache before this can run."""
        return frozenset().union(*({p} if isinstance(p, Artifact) else p.inputs for p in self.parts))

    @cached_property
    def own_nodes(self) -> tuple["Node", ...]:
        """Itself, and the functions and warm values that run with it."""
        inner = (node for part in self.parts if not isinstance(part, Artifact) for node in part.own_nodes)
        return tuple(dict.fromkeys([self, *inner]))

    @cached_property
    def ancestors(self) -> frozenset[str]:
        """The cache keys of the inputs, of theirs, and so on."""
        return frozenset().union(*({source.cache_key} | source.ancestors for source in self.inputs))

    def __hash__(self) -> int:
        return hash(self.cache_key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.cache_key == other.cache_key


class Bound(Node):
    """Reaches a stage as the function with these arguments filled in."""


class Warm(Node):
    """Reaches a stage as the function's result, which the worker keeps for its next batches."""


class Refusal(Node):
    """Stands for what cannot be had. A grid in which any cell needs it is refused."""


@dataclass(frozen=True, eq=False)
class Parcel(Node):
    """What is computed and cached under one cache key: an artifact, or a group of a table's rows."""

    stage: Stage
    effort: Effort


class Artifact(Parcel):
    """One cell, stored as one file of arrays."""


class Group(Parcel):
    """The rows of a table that share all arguments but the columns."""


def all_nodes(roots: Iterable[Node]) -> set[Node]:
    """Some nodes, and all from which they are made."""
    found = newest = set(roots)
    while newest := {part for node in newest for part in node.parts} - found:
        found = found | newest
    return found


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=_identity).encode()).hexdigest()[:32]


def _identity(value: object) -> object:
    if isinstance(value, Node):
        return {"node": value.cache_key}
    if isinstance(value, DataFile):
        return {"file": value.digest}
    raise TypeError(f"a stage cannot take a {type(value).__name__}: pass numbers, text, tuples or stages")


def _nodes_in(value: object) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _nodes_in(item)
