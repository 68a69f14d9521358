"""The order in which work gives answers soonest: one model's curves before the next's, and coarse before fine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from amc_sweep.nodes import Artifact, Group, Job, Node


def coarse_first(count: int) -> NDArray[np.intp]:
    """The positions along an axis: its two ends, and then ever finer steps between them.

    >>> coarse_first(10).tolist()
    [0, 9, 8, 4, 2, 6, 1, 3, 5, 7]
    """
    steps = [2**power for power in reversed(range(count.bit_length()))]
    return np.concatenate([np.arange(count)[:: max(1, count - 1)], *(np.arange(s, count - 1, 2 * s) for s in steps)])


def ranks(jobs: Sequence[Job]) -> dict[Job, int]:
    """Number a plan's jobs, each just after the last of its inputs that nothing earlier needed.

    Tables that rest on the same trainings are a family, and families go one after another. Within
    one, tables that end in the same artifact, such as a key or a perturbation, are a branch. Branches
    mostly lie along an axis, so they go coarse first. In a study with no trainings, the artifacts
    that have no inputs stand in for them.
    """
    answers = sorted(jobs, key=lambda job: not isinstance(job, Group))
    seen = _depth_first(answers)  # in the grid's own order
    has_trainings = any(job.stage.trains for job in jobs)

    @cache
    def roots(job: Job) -> frozenset[int]:
        inherited = frozenset().union(*map(roots, job.inputs))
        is_root = isinstance(job, Artifact) and not inherited and (job.stage.trains or not has_trainings)
        return frozenset([seen[job]]) if is_root else inherited

    families: dict[tuple[int, ...], dict[int, list[Job]]] = defaultdict(lambda: defaultdict(list))
    for job in answers:
        if isinstance(job, Group):
            family = tuple(sorted(roots(job), reverse=True)) or (len(seen),)  # what needs no model fills the end
            families[family][max((seen[source] for source in job.inputs), default=-1)].append(job)
    tables = []
    for family in sorted(families):
        branches = [families[family][last] for last in sorted(families[family])]
        tables += [job for position in coarse_first(len(branches)) for job in branches[position]]
    return _depth_first([*tables, *answers])


def _depth_first(jobs: Iterable[Job]) -> dict[Job, int]:
    numbers: dict[Job, int] = {}

    @cache
    def visit(node: Node) -> None:
        for part in node.parts:
            visit(part)
        if isinstance(node, Job):
            numbers[node] = len(numbers)

    for job in jobs:
        visit(job)
    return numbers
