"""Reads a grid's artifacts back out of the cache."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from amc_sweep.caching import record
from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import InputError
from amc_sweep.core.nodes import Artifact, Bound, Node
from amc_sweep.grids.request import Request
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.plan import make_plan
from amc_sweep.workers import worker
from amc_sweep.workers.task import Arrays


@dataclass(frozen=True)
class CachedArtifact:
    artifact: Artifact
    coordinates: dict[str, Any]
    arrays: Arrays
    cache: Cache

    @property
    def recipe(self) -> dict[str, Any]:
        """The arguments that made it, as JSON takes them. Other artifacts and warm values appear by cache key."""
        return {name: _describe(value) for name, value in self.artifact.arguments.items()}

    def function(self, name: str) -> Any:
        """An argument that is a bound function, as the stage received it."""
        return worker.resolve_arguments(
            Node(self.artifact.code, {name: self.artifact.arguments[name]}), self.cache, {}
        )[name]


def cached_artifacts(
    grid: str, overrides: Sequence[str], cache: str, stages: Collection[str]
) -> Iterator[CachedArtifact]:
    plan = make_plan(Request.from_file(grid, overrides), cache, lambda note: None)
    inventory = Inventory(plan)
    for parcel in plan.parcels:
        if isinstance(parcel, Artifact) and parcel.stage.name in stages:
            found = None if inventory.is_pending(parcel) else plan.cache.read(plan.cache.name(parcel))
            if found is None:
                raise InputError(f"the cache {cache} lacks a cell of {parcel.stage.name}; submit {grid} first")
            yield CachedArtifact(
                parcel, plan.coordinates(parcel, inventory.ledger(parcel).cells[parcel].start), found[1], plan.cache
            )


def all_artifacts(cache: str, stage: str) -> Iterator[tuple[str, Arrays]]:
    """The cache key and arrays of each whole artifact of a stage, whichever code made it. Nothing is changed."""
    folder = Cache(locate(cache)).folder
    for name in folder.names(f"{FORMAT}/{stage}"):
        if name.isalnum() and (found := record.unpack(folder.read(f"{FORMAT}/{stage}/{name}") or b"")):
            yield name, found[1]


def _describe(value: Any) -> Any:
    if isinstance(value, Bound):
        return {"function": value.code.reference} | {name: _describe(own) for name, own in value.arguments.items()}
    return value.cache_key if isinstance(value, Node) else value
