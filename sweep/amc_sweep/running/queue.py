"""The cells whose inputs exist, most urgent first, and how many of them make a batch."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.forecast import Kind
from amc_sweep.planning.values import Cells

BATCH_SECONDS = 1.0
MOST_ROWS, MOST_BYTES = 2**18, 2**24  # of a batch's values


@dataclass(frozen=True)
class Portion:
    """Some of one parcel's cells."""

    parcel: Parcel
    cells: Cells
    attempts: int = 0


class Queue:
    """One stage's. Of a parcel's portions, the one that was put last is taken first."""

    def __init__(self, ranks: Mapping[Parcel, int], kinds: Mapping[Parcel, Kind], row_bytes: int) -> None:
        self._ranks, self._kinds = ranks, kinds
        self._heap: list[tuple[int, int, Portion]] = []
        self._puts = count()
        self._batch_rows: dict[Kind, int] = defaultdict(lambda: 1)
        self._cells = 0
        self.running = 0
        self.most_rows = max(1, min(MOST_ROWS, MOST_BYTES // max(1, row_bytes)))

    def __bool__(self) -> bool:
        return bool(self._heap)

    @property
    def next_parcel(self) -> Parcel:
        return self._heap[0][-1].parcel

    @property
    def batches(self) -> int:
        return max(len(self._heap), self._cells // self._batch_rows[self._kinds[self.next_parcel]])

    def put(self, portion: Portion) -> None:
        heapq.heappush(self._heap, (self._ranks[portion.parcel], -next(self._puts), portion))
        self._cells += len(portion.cells)

    def take(self, free_slots: int) -> Portion:
        """A batch of about BATCH_SECONDS, or less where that would leave other slots idle."""
        fair_share = math.ceil(self._cells / (free_slots + self.running))
        portion = heapq.heappop(self._heap)[-1]
        rows = min(self._batch_rows[self._kinds[portion.parcel]], self.most_rows, fair_share)
        self._cells -= len(portion.cells)
        if len(portion.cells) > rows:
            self.put(replace(portion, cells=portion.cells[rows:]))
        return replace(portion, cells=portion.cells[:rows])

    def learn(self, portion: Portion, seconds: float) -> None:
        kind, rows = self._kinds[portion.parcel], len(portion.cells)
        fitting = rows * BATCH_SECONDS / max(seconds, 1e-6)
        self._batch_rows[kind] = max(1, int(min(fitting, max(self._batch_rows[kind], 16 * rows))))
