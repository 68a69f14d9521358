"""How long the work that is left will take.

A study guesses each cell's time (`Effort`). Jobs that run the same functions are of one kind, and a
kind's pace is its measured time over its guessed time. Until a kind has been timed, it borrows a pace.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from amc_sweep import record
from amc_sweep.cache import FORMAT
from amc_sweep.inventory import Inventory
from amc_sweep.nodes import Artifact, Job, Node

_PACES = f"{FORMAT}/paces"
_TELLING_S = 0.2  # less work than this says too little about other kinds


@dataclass(eq=False)
class Kind:
    """Times are in core-seconds. Without a guess, a cell counts as one guessed second."""

    name: str
    stage: str
    has_guess: bool
    guessed_left_s: float = 0.0
    guessed_s: float = 0.0  # for the cells that were timed
    measured_s: float = 0.0
    setup_s: float = 0.0  # loading inputs and building warm values
    timed_jobs: set[Job] = field(default_factory=set)
    previews: dict[Job, float] = field(default_factory=dict)  # the paces of cells that are under way


class Forecast:
    """Times are NaN where nothing is known: for a stage with no guess, until one of its cells has run."""

    def __init__(self, inventory: Inventory, jobs: Sequence[Job]) -> None:
        self._cache = inventory.cache
        header = self._cache.header(_PACES)
        self._remembered: dict[str, list[float]] = header.notes if header else {}  # pace and setup, by kind
        self._kinds: dict[str, Kind] = {}
        self.kind_of: dict[Job, Kind] = {}
        self._cells_left: dict[Job, int] = {}
        self._levels: dict[Job, int] = {}
        self._paces: dict[Kind, float] = {}
        for job in jobs:
            name = json.dumps([job.stage.name, *sorted({node.code.reference for node in _own_nodes(job)})])
            kind = self._kinds.setdefault(name, Kind(name, job.stage.name, job.effort.seconds is not None))
            self.kind_of[job], self._cells_left[job] = kind, len(inventory.ledger(job).pending(job))
            self._levels[job] = 1 + max((self._levels.get(source, 0) for source in job.inputs), default=0)
            kind.guessed_left_s += self._cells_left[job] * _guess_s(job)

    def observe(self, job: Job, cells: int, seconds: float, setup_s: float) -> None:
        kind = self.kind_of[job]
        kind.guessed_s += cells * _guess_s(job)
        kind.measured_s += seconds
        kind.setup_s += setup_s
        kind.timed_jobs.add(job)
        self._paces.clear()

    def preview(self, job: Job, seconds: float) -> None:
        """Take the word of a cell that is under way for how long it is in all."""
        self.kind_of[job].previews[job] = seconds / _guess_s(job)
        self._paces.clear()

    def strike(self, job: Job, cells: int) -> None:
        """Cells that need no more work, whether they are done or have failed."""
        cells = min(cells, self._cells_left[job])
        self._cells_left[job] -= cells
        self.kind_of[job].guessed_left_s -= cells * _guess_s(job)
        self.kind_of[job].previews.pop(job, None)

    def work_s(self, jobs: Iterable[Job]) -> float:
        """Core-seconds for what is left of some jobs."""
        return sum(self._cells_left[job] * self._cell_s(job) for job in jobs if self._cells_left[job])

    def known_work_s(self) -> float:
        """The same for all jobs whose time is known, without a visit to each."""
        each = (kind.guessed_left_s * self._pace(kind) for kind in self._kinds.values())
        return sum(seconds for seconds in each if not math.isnan(seconds))

    def wait_s(self, cores: int, spent_s: Mapping[Job, float]) -> tuple[float, bool]:
        """Seconds until all is done, and whether that counts every job. `spent_s` has gone into cells under way.

        Jobs at one depth of the graph take as long as their work shared among the cores, or as their longest cell.
        """
        work_s: dict[int, float] = defaultdict(float)
        longest_s: dict[int, float] = defaultdict(float)
        is_whole = True
        for job in (job for job, cells in self._cells_left.items() if cells):
            kind, level = self.kind_of[job], self._levels[job]
            if math.isnan(left_s := self.work_s([job]) - spent_s.get(job, 0.0)):
                is_whole = False
                continue
            left_s = max(left_s, 0.0) + (job not in kind.timed_jobs and job not in spent_s) * self._setup_s(kind)
            work_s[level] += left_s
            longest_s[level] = max(longest_s[level], left_s / min(self._cells_left[job] * job.effort.pieces, cores))
        return sum(max(work_s[level] / cores, longest_s[level]) for level in work_s), is_whole

    @property
    def is_measured(self) -> bool:
        """Whether every kind has a pace of its own."""
        return all(kind.guessed_s or kind.name in self._remembered for kind in self._kinds.values())

    def remember(self) -> None:
        """Keep the measured paces in the cache, for `sweep plan` and for the first seconds of the next run."""
        timed = {kind.name: [self._pace(kind), self._setup_s(kind)] for kind in self._kinds.values() if kind.guessed_s}
        if timed:
            self._cache.folder.replace(_PACES, record.pack({}, {}, self._remembered | timed))

    def _cell_s(self, job: Job) -> float:
        kind = self.kind_of[job]
        return _guess_s(job) * (kind.previews.get(job) or self._pace(kind))

    def _pace(self, kind: Kind) -> float:
        if kind not in self._paces:
            self._paces[kind] = _measured_pace([kind], 0.0) or self._borrowed_pace(kind)
        return self._paces[kind]

    def _borrowed_pace(self, kind: Kind) -> float:
        """An earlier run's; or that of its stage's other kinds; or that of all work so far; or the bare guess."""
        if kind.name in self._remembered:
            return self._remembered[kind.name][0]
        alike = [other for other in self._kinds.values() if other.has_guess == kind.has_guess]
        in_stage = _measured_pace([other for other in alike if other.stage == kind.stage], _TELLING_S)
        return in_stage or ((_measured_pace(alike, _TELLING_S) or 1.0) if kind.has_guess else math.nan)

    def _setup_s(self, kind: Kind) -> float:
        if kind.timed_jobs:
            return kind.setup_s / len(kind.timed_jobs)
        return self._remembered[kind.name][1] if kind.name in self._remembered else 0.0


def _guess_s(job: Job) -> float:
    return job.effort.seconds or 1.0


def _measured_pace(kinds: Sequence[Kind], least_s: float) -> float | None:
    under_way = [(_guess_s(job), pace) for kind in kinds for job, pace in kind.previews.items()]
    guessed_s = sum(kind.guessed_s for kind in kinds) + sum(guess_s for guess_s, _ in under_way)
    measured_s = sum(kind.measured_s for kind in kinds) + sum(guess_s * pace for guess_s, pace in under_way)
    return measured_s / guessed_s if measured_s > least_s else None


def _own_nodes(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts:
        if not isinstance(part, Artifact):
            yield from _own_nodes(part)
