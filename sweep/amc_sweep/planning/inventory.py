"""What the cache already holds of a plan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_sweep.caching import record
from amc_sweep.caching.cache import Record
from amc_sweep.caching.record import ABOUT, Header
from amc_sweep.core.distinct import find_rows
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Artifact, Group, Parcel
from amc_sweep.planning.ledger import COMPLETE, PENDING, Ledger
from amc_sweep.planning.plan import Plan
from amc_sweep.planning.values import Cells

_ARGUMENT = "argument:"
_BYTES_AT_ONCE = 2**25  # of row files


class Inventory:
    """Fills a plan's ledgers from the cache, and is the one way by which a cell becomes complete.

    `checksums` holds one checksum for each artifact, taken from its file or, if that is gone, from
    the first file made from it. A file made from any other version is ignored, so that a result never
    mixes two trainings of one model.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.cache = plan, plan.cache
        self.checksums: dict[str, str] = {}
        self.provenance: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self._seen_rows: set[str] = set()
        for ledger in plan.ledgers.values():
            ledger.status[:] = PENDING
        with ThreadPoolExecutor(1 if self.cache.folder.is_local else 16) as pool:
            for parcel, found in zip(plan.parcels, pool.map(self._fetch, plan.parcels), strict=True):
                if isinstance(found, Iterable):
                    self._adopt_rows(parcel, found)
                elif isinstance(parcel, Artifact) and found:
                    self.adopt_artifact(parcel, found)

    def ledger(self, parcel: Parcel) -> Ledger:
        return self.plan.ledgers[parcel.stage.name]

    def lineage(self, parcel: Parcel) -> dict[str, str]:
        return {cache_key: self.checksums[cache_key] for cache_key in parcel.ancestors}

    def is_pending(self, parcel: Parcel) -> bool:
        ledger = self.ledger(parcel)
        return bool((ledger.status[ledger.cells[parcel]] == PENDING).any())

    def is_complete(self, parcel: Parcel) -> bool:
        ledger = self.ledger(parcel)
        return bool((ledger.status[ledger.cells[parcel]] == COMPLETE).all())

    def needed(self) -> list[Parcel]:
        """The parcels left to do: unfinished groups, artifacts that the result holds, and their missing inputs."""
        wanted: set[Parcel] = set()
        for parcel in reversed(self.plan.parcels):
            is_held = isinstance(parcel, Group) or parcel in self.plan.shown or parcel.stage.is_kept
            if (is_held or parcel in wanted) and self.is_pending(parcel):
                wanted |= {parcel, *parcel.inputs}
        return [parcel for parcel in self.plan.parcels if parcel in wanted and self.is_pending(parcel)]

    def counts(self) -> dict[str, dict[str, int]]:
        counts = {
            name: {"total": len(ledger.status), "cached": ledger.count(COMPLETE), "todo": 0}
            for name, ledger in self.plan.ledgers.items()
        }
        for parcel in self.needed():
            counts[parcel.stage.name]["todo"] += len(self.ledger(parcel).pending(parcel))
        return counts

    def adopt_artifact(self, artifact: Artifact, header: Header) -> bool:
        """Count a stored artifact as complete, unless it contradicts what was adopted before."""
        ledger, values = self.ledger(artifact), {}
        if artifact in self.plan.shown:
            found = self.cache.read(self.cache.name(artifact))
            if found is None or found[0].checksum != header.checksum:
                return False
            values = {name: array[np.newaxis] for name, array in found[1].items()}
        if not self._agree(header.lineage | {artifact.cache_key: header.checksum}):
            return False
        self._complete(ledger, ledger.pending(artifact), values, header.notes)
        return True

    def refresh(self, group: Group) -> None:
        """Take in rows that another submit has committed meanwhile."""
        self._adopt_rows(group, self.cache.read_rows(group, self._seen_rows))

    def commit(self, group: Group, cells: Cells, values: dict[str, NDArray[Any]], notes: dict[str, Any]) -> None:
        ledger = self.ledger(group)
        arguments = {_ARGUMENT + name: column[cells] for name, column in ledger.columns.items()}
        content = record.pack(
            arguments | {name: _narrowed(own) for name, own in values.items()}, self.lineage(group), notes
        )
        self._seen_rows.add(self.cache.commit_rows(group, content))
        self._complete(ledger, cells, values, notes)

    def _fetch(self, parcel: Parcel) -> Header | Iterable[tuple[str, Record]] | None:
        if isinstance(parcel, Group):
            files, ledger = self.cache.read_rows(parcel, skip=()), self.ledger(parcel)
            return files if len(ledger.status) * ledger.row_bytes > _BYTES_AT_ONCE else list(files)
        return self.cache.header(self.cache.name(parcel))

    def _adopt_rows(self, group: Parcel, files: Iterable[tuple[str, Record]]) -> None:
        ledger = self.ledger(group)
        for some in _in_handfuls(files):
            self._seen_rows.update(name for name, _ in some)
            records = [found for _, found in some if self._agree(found[0].lineage)]
            for (header, arrays), cells in zip(records, _match(ledger, group, records), strict=True):
                new = (cells >= 0) & (ledger.status[cells] != COMPLETE)
                if new.any():
                    self._complete(ledger, cells[new], {name: a[new] for name, a in arrays.items()}, header.notes)

    def _agree(self, lineage: Mapping[str, str]) -> bool:
        if any(self.checksums.get(cache_key, checksum) != checksum for cache_key, checksum in lineage.items()):
            return False
        self.checksums.update(lineage)
        return True

    def _complete(self, ledger: Ledger, cells: Cells, values: dict[str, Any], notes: dict[str, Any]) -> None:
        if misfit := ledger.misfit(values):
            raise SweepError(f"the stage {ledger.stage.name} does not fit its study: {misfit}")
        ledger.complete(cells, values)
        for topic, facts in notes.items():
            for name, fact in facts.items() if topic != ABOUT else ():
                self.provenance[topic][name].add(fact)


def _in_handfuls(files: Iterable[tuple[str, Record]]) -> Iterator[list[tuple[str, Record]]]:
    handful, held_bytes = [], 0
    for name, found in files:
        handful.append((name, found))
        if (held_bytes := held_bytes + sum(size for _, size, _ in found[0].entries)) > _BYTES_AT_ONCE:
            yield handful
            handful, held_bytes = [], 0
    yield handful


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Matrices of counts in the smallest type that gives every bit back."""
    if values.ndim > 2 and values.dtype.kind == "f" and 0 <= (most := values.max(initial=0)) < 2**16:
        counts = values.clip(min=0).astype(np.min_scalar_type(int(most)))
        if np.array_equal(counts, values) and not np.signbit(values).any():
            return counts
    return values


def _match(ledger: Ledger, group: Parcel, records: list[Record]) -> Iterator[Cells]:
    """For each record, the cell that each of its rows is, or -1. One join serves them all."""
    if not records:
        return
    cells = ledger.cells[group]
    stored = [[arrays[_ARGUMENT + name] for _, arrays in records] for name in ledger.columns]
    rows = find_rows([column[cells] for column in ledger.columns.values()], list(map(np.concatenate, stored)))
    yield from np.split(np.where(rows < 0, -1, rows + cells.start), np.cumsum(list(map(len, stored[0])))[:-1])
