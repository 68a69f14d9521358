"""How long work took before, and so how long the work that is left will take."""

import json
import math
from collections.abc import Iterator, Mapping

from amc_sweep import record
from amc_sweep.cache import FORMAT, Cache
from amc_sweep.inventory import Inventory
from amc_sweep.nodes import Artifact, Job, Node

_NAME = f"{FORMAT}/rates"


def remember(cache: Cache, timed: Mapping[Job, tuple[int, float]]) -> None:
    """Store seconds for each unit of work, from the cells done and the time taken by each job."""
    totals: dict[str, tuple[float, float]] = {}
    for job, (cells, seconds) in timed.items():
        work_before, seconds_before = totals.get(_kind(job), (0.0, 0.0))
        totals[_kind(job)] = work_before + cells * _size(job), seconds_before + seconds
    if totals:
        rates = _recall(cache) | {kind: seconds / work for kind, (work, seconds) in totals.items()}
        cache.folder.replace(_NAME, record.pack({}, {}, rates))


def estimate(inventory: Inventory, workers: int) -> tuple[dict[str, float | None], float | None]:
    """Seconds of work in each stage, and of waiting for all of it. None where no such work was timed."""
    rates = _recall(inventory.cache)
    by_stage: dict[str, float] = dict.fromkeys(inventory.plan.ledgers, 0.0)
    by_level: dict[int, list[tuple[float, int]]] = {}
    levels: dict[Job, int] = {}
    for job in inventory.needed():
        cell_seconds, cells = (
            rates.get(_kind(job), math.nan) * _size(job),
            len(inventory.ledger(job).pending(job)),
        )
        by_stage[job.stage.name] += cell_seconds * cells
        levels[job] = 1 + max((levels.get(source, 0) for source in job.inputs), default=0)
        by_level.setdefault(levels[job], []).append((cell_seconds, cells))
    # A level takes as long as its slowest cell, or as its work shared among the workers.
    wait = sum(max(sum(s * n for s, n in level) / workers, *(s for s, _ in level)) for level in by_level.values())
    known = {stage: None if math.isnan(seconds) else seconds for stage, seconds in by_stage.items()}
    return known, None if None in known.values() else wait


def _recall(cache: Cache) -> dict[str, float]:
    header = cache.header(_NAME)
    return header.notes if header else {}


def _kind(job: Job) -> str:
    """The functions that a job runs, such as a training loop and an architecture."""
    return json.dumps(sorted({node.code.reference for node in _own_nodes(job)}))


def _size(job: Job) -> float:
    found = {name: value for node in reversed(list(_own_nodes(job))) for name, value in node.arguments.items()}
    factors = [found.get(name) for name in job.stage.scales_with]
    return math.prod(len(factor) if isinstance(factor, tuple) else factor for factor in factors if factor)


def _own_nodes(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts:
        if not isinstance(part, Artifact):
            yield from _own_nodes(part)
