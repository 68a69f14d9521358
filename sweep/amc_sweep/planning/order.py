"""The order in which work gives answers soonest: one model's curves before the next's, and coarse before fine."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from amc_sweep.core.nodes import Artifact, Group, Node, Parcel


def coarse_first(count: int) -> NDArray[np.intp]:
    """The positions along an axis: its two ends, and then ever finer steps between them.

    >>> coarse_first(10).tolist()
    [0, 9, 8, 4, 2, 6, 1, 3, 5, 7]
    """
    steps = [2**power for power in reversed(range(count.bit_length()))]
    return np.concatenate([np.arange(count)[:: max(1, count - 1)], *(np.arange(s, count - 1, 2 * s) for s in steps)])


def ranks(parcels: Sequence[Parcel]) -> dict[Parcel, int]:
    """Number a plan's parcels, each just after the last of its inputs that nothing earlier needed.

    Tables that rest on the same trainings are a family, and families go one after another. Within
    one, tables that end in the same artifact, such as a key or a perturbation, are a branch. Branches
    mostly lie along an axis, so they go coarse first. In a study with no trainings, the artifacts
    that have no inputs stand in for them.
    """
    answers = sorted(parcels, key=lambda parcel: not isinstance(parcel, Group))
    seen = _depth_first(answers)  # in the grid's own order
    has_trainings = any(parcel.stage.trains for parcel in parcels)

    @cache
    def roots(parcel: Parcel) -> frozenset[int]:
        inherited = frozenset().union(*map(roots, parcel.inputs))
        is_root = isinstance(parcel, Artifact) and not inherited and (parcel.stage.trains or not has_trainings)
        return frozenset([seen[parcel]]) if is_root else inherited

    families: dict[tuple[int, ...], dict[int, list[Parcel]]] = defaultdict(lambda: defaultdict(list))
    for parcel in answers:
        if isinstance(parcel, Group):
            family = tuple(sorted(roots(parcel), reverse=True)) or (len(seen),)  # what needs no model fills the end
            families[family][max((seen[source] for source in parcel.inputs), default=-1)].append(parcel)
    tables = []
    for family in sorted(families):
        branches = [families[family][last] for last in sorted(families[family])]
        tables += [parcel for position in coarse_first(len(branches)) for parcel in branches[position]]
    return _depth_first([*tables, *answers])


def _depth_first(parcels: Iterable[Parcel]) -> dict[Parcel, int]:
    numbers: dict[Parcel, int] = {}

    @cache
    def visit(node: Node) -> None:
        for part in node.parts:
            visit(part)
        if isinstance(node, Parcel):
            numbers[node] = len(numbers)

    for parcel in parcels:
        visit(parcel)
    return numbers
