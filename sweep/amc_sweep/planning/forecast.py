"""How long the work that is left will take.

A study guesses each cell's time (`Effort`). Parcels that run the same functions are of one kind, and a
kind's pace is its measured time over its guessed time. Until a kind has been timed, it borrows a pace.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from amc_sweep.caching import record
from amc_sweep.caching.cache import FORMAT
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.inventory import Inventory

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
    timed_parcels: set[Parcel] = field(default_factory=set)
    previews: dict[Parcel, float] = field(default_factory=dict)  # the paces of cells that are under way


class Forecast:
    """Times are NaN where nothing is known: for a stage with no guess, until one of its cells has run."""

    def __init__(self, inventory: Inventory, parcels: Sequence[Parcel]) -> None:
        self._cache = inventory.cache
        header = self._cache.header(_PACES)
        self._remembered: dict[str, list[float]] = header.notes if header else {}  # pace and setup, by kind
        self._kinds: dict[str, Kind] = {}
        self.kind_of: dict[Parcel, Kind] = {}
        self._cells_left: dict[Parcel, int] = {}
        self._levels: dict[Parcel, int] = {}
        self._paces: dict[Kind, float] = {}
        for parcel in parcels:
            name = json.dumps([parcel.stage.name, *sorted({node.code.reference for node in parcel.own_nodes})])
            kind = self._kinds.setdefault(name, Kind(name, parcel.stage.name, parcel.effort.seconds is not None))
            self.kind_of[parcel], self._cells_left[parcel] = kind, len(inventory.ledger(parcel).pending(parcel))
            self._levels[parcel] = 1 + max((self._levels.get(source, 0) for source in parcel.inputs), default=0)
            kind.guessed_left_s += self._cells_left[parcel] * _guess_s(parcel)

    def observe(self, parcel: Parcel, cells: int, seconds: float, setup_s: float) -> None:
        kind = self.kind_of[parcel]
        kind.guessed_s += cells * _guess_s(parcel)
        kind.measured_s += seconds
        kind.setup_s += setup_s
        kind.timed_parcels.add(parcel)
        self._paces.clear()

    def preview(self, parcel: Parcel, seconds: float) -> None:
        """Take the word of a cell that is under way for how long it is in all."""
        self.kind_of[parcel].previews[parcel] = seconds / _guess_s(parcel)
        self._paces.clear()

    def strike(self, parcel: Parcel, cells: int) -> None:
        """Cells that need no more work, whether they are done or have failed."""
        cells = min(cells, self._cells_left[parcel])
        self._cells_left[parcel] -= cells
        self.kind_of[parcel].guessed_left_s -= cells * _guess_s(parcel)
        self.kind_of[parcel].previews.pop(parcel, None)

    def work_s(self, parcels: Iterable[Parcel]) -> float:
        """Core-seconds for what is left of some parcels."""
        return sum(self._cells_left[parcel] * self._cell_s(parcel) for parcel in parcels if self._cells_left[parcel])

    def known_work_s(self) -> float:
        """The same for all parcels whose time is known, without a visit to each."""
        each = (kind.guessed_left_s * self._pace(kind) for kind in self._kinds.values())
        return sum(seconds for seconds in each if not math.isnan(seconds))

    def wait_s(self, cores: int, spent_s: Mapping[Parcel, float]) -> tuple[float, bool]:
        """Seconds until all is done, and whether that counts every parcel. `spent_s` has gone into cells under way.

        Parcels at one depth of the graph take as long as their work shared among the cores, or as their longest cell.
        """
        work_s: dict[int, float] = defaultdict(float)
        longest_s: dict[int, float] = defaultdict(float)
        is_whole = True
        for parcel in (parcel for parcel, cells in self._cells_left.items() if cells):
            kind, level = self.kind_of[parcel], self._levels[parcel]
            if math.isnan(left_s := self.work_s([parcel]) - spent_s.get(parcel, 0.0)):
                is_whole = False
                continue
            has_begun = parcel in kind.timed_parcels or parcel in spent_s
            left_s = max(left_s, 0.0) + (0.0 if has_begun else self._setup_s(kind))
            work_s[level] += left_s
            longest_s[level] = max(
                longest_s[level], left_s / min(self._cells_left[parcel] * parcel.effort.pieces, cores)
            )
        return sum(max(work_s[level] / cores, longest_s[level]) for level in work_s), is_whole

    @property
    def is_measured(self) -> bool:
        """Whether every kind has a pace of its own."""
        return all(kind.guessed_s or kind.name in self._remembered for kind in self._kinds.values())

    def remember(self) -> None:
        """Keep the measured paces in the cache, for `sweep plan` and for the first seconds of the next run."""
        timed = {kind.name: [self._pace(kind), self._setup_s(kind)] for kind in self._kinds.values() if kind.guessed_s}
        if timed:
            with suppress(SweepError):  # estimates are not worth a failure
                self._cache.folder.replace(_PACES, record.pack({}, {}, self._remembered | timed))

    def _cell_s(self, parcel: Parcel) -> float:
        kind = self.kind_of[parcel]
        return _guess_s(parcel) * (kind.previews.get(parcel) or self._pace(kind))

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
        if kind.timed_parcels:
            return kind.setup_s / len(kind.timed_parcels)
        return self._remembered[kind.name][1] if kind.name in self._remembered else 0.0


def _guess_s(parcel: Parcel) -> float:
    return parcel.effort.seconds or 1.0


def _measured_pace(kinds: Sequence[Kind], least_s: float) -> float | None:
    under_way = [(_guess_s(parcel), pace) for kind in kinds for parcel, pace in kind.previews.items()]
    guessed_s = sum(kind.guessed_s for kind in kinds) + sum(guess_s for guess_s, _ in under_way)
    measured_s = sum(kind.measured_s for kind in kinds) + sum(guess_s * pace for guess_s, pace in under_way)
    return measured_s / guessed_s if measured_s > least_s else None
