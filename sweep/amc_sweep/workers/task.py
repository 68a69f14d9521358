"""What a running stage can ask of the engine."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from amc_sweep.caching import record
from amc_sweep.caching.cache import Cache

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

_WORK_PER_CHECKPOINT = 10  # saving takes at most a tenth of the time, however slow the storage


@dataclass
class Task:
    """The cell being computed. Outside a sweep there is no cache, and checkpoints do nothing."""

    may_use_gpu: bool = False
    cores: int = 1  # how many threads it may keep busy. Its values must not depend on that
    cache: Cache | None = None
    checkpoint_name: str = ""
    lineage: dict[str, str] = field(default_factory=dict)
    before_saving: Callable[[], None] = lambda: None
    on_checkpoint: Callable[[], None] = lambda: None
    hardware: dict[str, str] = field(default_factory=dict)  # a stage adds what it ran on
    resumed_at: float = 0.0  # the share that an earlier attempt had done
    _next_save: float = 0.0
    _began: tuple[float, float] | None = None  # when this attempt did, and from which share

    def restore(self) -> Arrays | None:
        """The state last given to `checkpoint` by an earlier attempt at this cell."""
        found = self.cache.read(self.checkpoint_name) if self.cache else None
        if found and found[0].lineage != self.lineage:
            found = None
        self.resumed_at = found[0].notes["fraction_done"] if found else 0.0
        self._began = time.monotonic(), self.resumed_at
        return found[1] if found else None

    def checkpoint(self, fraction_done: float, state: Callable[[], Arrays]) -> None:
        """Save `state()`, unless saving would take over a tenth of the time."""
        started = time.monotonic()
        if self.cache and started >= self._next_save:
            self.before_saving()
            content = record.pack(state(), self.lineage, self._progress(fraction_done, started))
            self.cache.folder.replace(self.checkpoint_name, content)
            self._next_save = started + _WORK_PER_CHECKPOINT * (time.monotonic() - started)
            self.on_checkpoint()

    def _progress(self, fraction_done: float, now: float) -> dict[str, float]:
        """With how long the whole cell takes at this pace, or 0 if it is too early to say."""
        then, done_then = self._began = self._began or (now, fraction_done)
        whole_s = (now - then) / (fraction_done - done_then) if fraction_done > done_then else 0.0
        return {"fraction_done": fraction_done, "whole_s": whole_s}


running: ContextVar[Task] = ContextVar("running")


def current_task() -> Task:
    """The cell that is being computed, for a stage that is long or uses PyTorch.

    Its `checkpoint(fraction_done, state)` saves the dict of arrays that `state()` returns, and `restore()` gives the
    last one back after an interruption. `may_use_gpu` and `cores` say what the cell was granted. Outside a sweep it
    has one core, and checkpoints do nothing.
    """
    return running.get(None) or Task()


def row_by_row(cell: Callable[..., Mapping[str, Any]], *columns: Sequence[Any] | NDArray[Any]) -> Arrays:
    """Make a `TableStage`'s result from a function of one row, by stacking what it returns for each.

    >>> row_by_row(lambda x, y: {"sum": x + y}, [1, 2], [10, 20])
    {'sum': array([11, 22])}
    """
    rows = [cell(*row) for row in zip(*columns, strict=True)]
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
