"""Reads a grid's artifacts back out of the cache."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from amc_sweep import worker
from amc_sweep.cache import Cache
from amc_sweep.errors import InputError
from amc_sweep.inventory import Inventory
from amc_sweep.nodes import Artifact, Bound, Node
from amc_sweep.plan import make_plan
from amc_sweep.request import Request
from amc_sweep.task import Arrays


@dataclass(frozen=True)
class Stored:
    artifact: Artifact
    coordinates: dict[str, Any]
    arrays: Arrays
    cache: Cache

    @property
    def recipe(self) -> dict[str, Any]:
        """The arguments that made it, as JSON takes them. Other artifacts and warm values appear by key."""
        return {name: _describe(value) for name, value in self.artifact.arguments.items()}

    def function(self, name: str) -> Any:
        """An argument that is a bound function, as the stage received it."""
        return worker.resolve_arguments(
            Node(self.artifact.code, {name: self.artifact.arguments[name]}), self.cache, {}
        )[name]


def stored_artifacts(grid: str, overrides: Sequence[str], cache: str, stages: Collection[str]) -> Iterator[Stored]:
    plan = make_plan(Request.from_file(grid, overrides), cache, lambda note: None)
    inventory = Inventory(plan)
    for job in plan.jobs:
        if isinstance(job, Artifact) and job.stage.name in stages:
            found = None if inventory.is_pending(job) else plan.cache.read(plan.cache.name(job))
            if found is None:
                raise InputError(f"the cache {cache} lacks a cell of {job.stage.name}; submit {grid} first")
            yield Stored(job, plan.coordinates(job, inventory.ledger(job).cells[job].start), found[1], plan.cache)


def _describe(value: Any) -> Any:
    if isinstance(value, Bound):
        return {"function": value.code.reference} | {name: _describe(own) for name, own in value.arguments.items()}
    return value.key if isinstance(value, Node) else value
