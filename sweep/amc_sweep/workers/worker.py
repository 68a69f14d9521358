"""Runs one batch. Every executor ends up here, whatever process it uses."""

import platform
import sys
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from amc_sweep.caching import record
from amc_sweep.caching.cache import Cache
from amc_sweep.caching.datafiles import local_copy, require_unchanged
from amc_sweep.caching.record import ABOUT, Header
from amc_sweep.core import watching
from amc_sweep.core.code import Code, load
from amc_sweep.core.errors import InputError, SweepError, describe
from amc_sweep.core.nodes import Artifact, Bound, DataFile, Node, Parcel
from amc_sweep.core.watching import Use
from amc_sweep.workers.task import Task, current_task, running

_VALUES_KEPT_WARM = 12
_BULKY_BYTES = 2**29  # a cell of this size has its worker's memory to itself
_warm: OrderedDict[tuple[str, ...], Any] = OrderedDict()


@dataclass(frozen=True, eq=False)
class Batch:
    """An artifact to build, or some rows of one group."""

    parcel: Parcel
    columns: dict[str, NDArray[np.float64]]
    count: int
    lineage: dict[str, str]
    cache: str
    probe: str | None = None
    cores: int = 1
    about: dict[str, Any] | None = None  # stored with an artifact that is kept


@dataclass
class Outcome:
    """How a batch ended. It is data, so that executors have nothing to interpret."""

    seconds: float = 0.0  # in the stage's function; for a cell that resumed, as if it had done all
    setup_s: float = 0.0  # before that, on its inputs
    provenance: dict[str, dict[str, str]] = field(default_factory=dict)
    header: Header | None = None  # of the artifact, now in the cache
    rows: list[tuple[slice, dict[str, NDArray[Any]]]] = field(default_factory=list)
    failures: list[tuple[slice, str]] = field(default_factory=list)
    lost: str | None = None  # the process died or ran out of memory: worth another try
    out_of_memory: bool = False
    stale: str | None = None  # the cache key of an input that the cache no longer holds as planned
    fatal: SweepError | None = None  # no other batch can do better


class UnlistedUses(SweepError):
    """A user's code loaded something that its cache key does not cover, so nothing that it made may be stored."""

    def __init__(self, uses: list[Use]) -> None:
        super().__init__(uses)
        self.uses = uses

    def __str__(self) -> str:
        first, others = self.uses[0], len(self.uses) - 1
        return f"{first.owner} loads {first.module or first.path}{f' and {others} more' * bool(others)}"


class _StaleInput(Exception):
    pass


@dataclass(frozen=True)
class _Shards(Sequence[Any]):
    """Artifacts that are read when they are reached, so that joining them needs no room for them all."""

    artifacts: tuple[Artifact, ...]
    read: Callable[[Artifact], Any]

    def __len__(self) -> int:
        return len(self.artifacts)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.artifacts[index]
        return tuple(map(self.read, chosen)) if isinstance(chosen, tuple) else self.read(chosen)


def run(batch: Batch, may_use_gpu: bool, on_checkpoint: Callable[[], None] = lambda: None) -> Outcome:
    outcome = Outcome()
    task = Task(may_use_gpu, batch.cores, lineage=batch.lineage, on_checkpoint=on_checkpoint)
    token = running.set(task)
    try:
        cache = _reach_cache(batch.cache, batch.probe)
        if isinstance(batch.parcel, Artifact):
            task.cache, task.checkpoint_name = cache, cache.name(batch.parcel, ".checkpoint")
            outcome.header = cache.header(cache.name(batch.parcel))  # another submit may have built it
            if outcome.header and outcome.header.lineage == batch.lineage:
                return outcome
            outcome.header = None
        _make_room_for(batch.parcel)
        codes = {node.code for node in batch.parcel.own_nodes if node.code.users_modules}
        task.before_saving = partial(_require_listed, codes)
        functions = [node.code.reference for node in batch.parcel.own_nodes]
        with watching.watching({module for code in codes for module in code.users_modules}, functions):
            _compute(batch, cache, task, outcome)
    except _StaleInput as error:
        outcome.stale = str(error)
    except (Exception, SystemExit) as error:
        if _is_out_of_memory(error):
            cool_down()
            outcome.lost, outcome.out_of_memory = f"ran out of memory: {describe(error)}", True
        elif _is_fatal(error, batch.parcel):
            assert isinstance(error, SweepError)
            outcome.fatal = error
        else:
            outcome.failures = [(slice(0, batch.count), _report(error))]
    finally:
        running.reset(token)
        if isinstance(batch.parcel, Artifact) and batch.parcel.effort.memory_bytes > _BULKY_BYTES:
            cool_down()
    return outcome


def cool_down() -> None:
    _warm.clear()


def _make_room_for(parcel: Parcel) -> None:
    if parcel.effort.memory_bytes > _BULKY_BYTES:
        own = {node.cache_key for node in (*parcel.own_nodes, *parcel.inputs)}
        for identity in [identity for identity in _warm if identity[0] not in own]:
            del _warm[identity]


def _compute(batch: Batch, cache: Cache, task: Task, outcome: Outcome) -> None:
    function = load(batch.parcel.code)
    # A library's floats depend on its thread count, so that is one. A stage with several cores cuts its own pieces.
    with _thread_pools(len(sys.modules)).limit(limits=1):
        called = time.perf_counter()
        function = partial(function, **resolve_arguments(batch.parcel, cache, batch.lineage))
        started = time.perf_counter()
        if isinstance(batch.parcel, Artifact):
            arrays = function()
        else:
            _compute_rows(function, batch, slice(0, batch.count), outcome)
        outcome.seconds = (time.perf_counter() - started) / max(1 - task.resumed_at, 0.01)
        outcome.setup_s = started - called
    task.before_saving()
    if batch.parcel.stage.on_driver:
        require_unchanged(batch.parcel)
    outcome.provenance = {"versions": library_versions(), "hardware": {"cpu": cpu_name(), **task.hardware}}
    if isinstance(batch.parcel, Artifact):
        notes = outcome.provenance | ({ABOUT: batch.about} if batch.about else {})
        content = record.pack(arrays, batch.lineage, notes, batch.parcel.stage.timings)
        outcome.header = cache.publish(batch.parcel, content, batch.lineage)
        if outcome.header is None:
            raise _StaleInput(batch.parcel.cache_key)


def _require_listed(codes: Collection[Code]) -> None:
    seen = watching.seen().items() if codes else ()
    if unlisted := sorted(use for use, digest in seen if not all(code.covers(use, digest) for code in codes)):
        raise UnlistedUses(unlisted)


def _compute_rows(function: Callable[..., Any], batch: Batch, rows: slice, outcome: Outcome) -> None:
    """Halve the rows until those that raise stand alone, so that one bad cell costs only itself."""
    count = rows.stop - rows.start
    try:
        returned = function(**{name: column[rows].copy() for name, column in batch.columns.items()})
        values = {name: np.asarray(column) for name, column in returned.items()}
        for name, column in values.items():
            if column.shape[:1] != (count,) or column.dtype.kind not in "biufc":
                raise ValueError(f"{name} must hold numbers, with one entry for each row")
        outcome.rows.append((rows, values))
        return
    except (Exception, SystemExit) as error:
        if _is_out_of_memory(error) or _is_fatal(error, batch.parcel):
            raise
        if count == 1:
            outcome.failures.append((rows, describe(error) if outcome.failures else _report(error)))
            return
    middle = rows.start + count // 2
    _compute_rows(function, batch, slice(rows.start, middle), outcome)
    _compute_rows(function, batch, slice(middle, rows.stop), outcome)


def resolve_arguments(node: Node, cache: Cache, lineage: dict[str, str], keep: bool = True) -> dict[str, Any]:
    return {name: _resolve(value, cache, lineage, keep) for name, value in node.arguments.items()}


def _resolve(value: Any, cache: Cache, lineage: dict[str, str], keep: bool) -> Any:
    """Turn an argument into what the function receives. Files read only to make a warm value are not kept."""
    if isinstance(value, tuple):
        if not keep and len(value) > 1 and all(isinstance(item, Artifact) for item in value):
            return _Shards(value, partial(_resolve, cache=cache, lineage=lineage, keep=False))
        return tuple(_resolve(item, cache, lineage, keep) for item in value)
    if isinstance(value, DataFile):
        return local_copy(value)
    if isinstance(value, Bound):
        return partial(load(value.code), **resolve_arguments(value, cache, lineage, keep))
    if not isinstance(value, Node):
        return value
    sources = [value] if isinstance(value, Artifact) else value.inputs
    identity = (
        value.cache_key,
        str(current_task().may_use_gpu),
        *sorted(lineage[source.cache_key] for source in sources),
    )
    if identity not in _warm:
        if isinstance(value, Artifact):
            found = cache.read(cache.name(value))
            if found is None or found[0].checksum != lineage[value.cache_key]:
                raise _StaleInput(value.cache_key)
            if not keep:
                return found[1]
            _warm[identity] = found[1]
        else:
            _warm[identity] = load(value.code)(**resolve_arguments(value, cache, lineage, keep=False))
        if len(_warm) > _VALUES_KEPT_WARM:
            _warm.popitem(last=False)
    _warm.move_to_end(identity)
    return _warm[identity]


def _is_out_of_memory(error: BaseException) -> bool:
    """Python's own error, or a GPU library's, which the engine does not import."""
    return isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"


def _is_fatal(error: BaseException, parcel: Parcel) -> bool:
    return isinstance(error, SweepError) and (parcel.stage.on_driver or not isinstance(error, InputError))


def _report(error: BaseException) -> str:
    """The one-line cause, and below it the traceback of a bug, for `sweep status`."""
    details = [] if isinstance(error, SweepError) else traceback.format_tb(error.__traceback__)[-6:]
    return "".join([describe(error), "\n", *details]).rstrip()


@cache
def _reach_cache(location: str, probe: str | None) -> Cache:
    cache = Cache(location)
    if probe and not cache.folder.exists(probe):
        raise SweepError(
            f"the node {platform.node()} cannot see the cache {location}; "
            "put it on a file system that all nodes share, or at an s3:// URL"
        )
    return cache


@cache
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()  # slow, so repeated only after an import that may have added a pool


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in ("amc-sweep", "numpy", "ray", "scipy", "torch", "xarray", "zarr"):
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions


@cache
def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
