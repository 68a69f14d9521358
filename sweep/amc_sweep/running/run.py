"""One submit from start to end: plan, survey the cache, compute what is missing, fill the result."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from pathlib import Path

from amc_sweep.caching.cache import Cache
from amc_sweep.caching.storage import is_url, locate
from amc_sweep.core import code
from amc_sweep.core.errors import InputError, SweepError
from amc_sweep.core.libraries import locations_of, top_of
from amc_sweep.core.nodes import Parcel, all_nodes
from amc_sweep.grids.grid import Grid
from amc_sweep.grids.request import Request
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.needs import Needs
from amc_sweep.planning.plan import Plan, make_plan
from amc_sweep.planning.reasons import reasons_to_train
from amc_sweep.planning.uses import until_all_are_listed
from amc_sweep.results.lock import WriterLock
from amc_sweep.results.status import set_aside_lines
from amc_sweep.results.writer import ResultWriter, refuse_another_grids, refuse_foreign
from amc_sweep.running.display import Display, duration
from amc_sweep.running.monitor import Monitor
from amc_sweep.running.scheduler import MOST_ATTEMPTS, Scheduler
from amc_sweep.workers import worker
from amc_sweep.workers.executor import Executor, InProcess
from amc_sweep.workers.placement import Placement


@dataclass(frozen=True)
class Summary:
    result: str
    computed: int
    from_cache: int
    failed: int


def submit(
    request: Request, cache: str, out: str | None, placement: Placement, fail_fast: bool, display: Display
) -> Summary:
    started = time.monotonic()
    shown = out or f"results/{request.name}.zarr"
    result, notes = locate(shown), list[str]()

    def attempt() -> Summary:
        plan = make_plan(request, cache, say_once)
        if Path(plan.cache.location).is_relative_to(result) or Path(result).is_relative_to(plan.cache.location):
            raise InputError("--out and --cache must not lie inside one another")
        refuse_foreign(result)
        refuse_another_grids(result, None if out else request.file)
        Needs.of(plan, []).require(plan, result, placement.node_bytes)  # before any room is made for values
        with WriterLock(result).held():
            return _fill(plan, result, placement, fail_fast, display)

    def say_once(note: str) -> None:
        if note not in notes:
            notes.append(note)
            display.say(note)

    try:
        summary = until_all_are_listed(attempt, Cache(locate(cache)), display.say)
    finally:
        with suppress(SweepError):
            for line in set_aside_lines(result):
                display.say(line)
    failures = f", {summary.failed:,} failed (see `sweep status {shown}`)" if summary.failed else ""
    elapsed = duration(time.monotonic() - started)
    display.say(f"{summary.computed:,} cells computed, {summary.from_cache:,} from the cache{failures}, in {elapsed}")
    display.say(f"Result: {shown}")
    return summary


def read_own_files(inventory: Inventory) -> None:
    """Run the stages that read or check the user's files, here, with what they need."""
    needed = inventory.needed()
    own = {
        cache_key for parcel in needed if parcel.stage.on_driver for cache_key in (parcel.cache_key, *parcel.ancestors)
    }
    parcels = [parcel for parcel in needed if parcel.cache_key in own]
    if not parcels:
        return
    scheduler = Scheduler(inventory, parcels, None, fail_fast=True)
    scheduler.run(InProcess(may_use_gpu=False), lambda: None)
    for failure in scheduler.failures:
        raise InputError(f"{failure.parcel.stage.name} failed: {failure.cause.splitlines()[0]}")


def project_sources(grid: Grid, parcels: Sequence[Parcel]) -> list[Path]:
    """The packages and single files that hold the studies', the plugins' and the parcels' code."""
    codes = {code.fingerprint(f"{name}:") for name in [*code.study_packages(), *grid.modules]}
    codes |= {node.code for node in all_nodes(parcels)}
    tops = {top_of(module) for found in codes for module, _ in found.modules} - {"amc_sweep"}
    return sorted(location for top in tops for location in locations_of(top)[:1])


def _fill(plan: Plan, result: str, placement: Placement, fail_fast: bool, display: Display) -> Summary:
    times_stale: Counter[str] = Counter()
    cached_at_first = None
    with ExitStack() as cleanup:
        cleanup.callback(worker.cool_down)
        executor = probe = None
        # One round, unless a cache file turns out to be damaged or to have changed.
        while max(times_stale.values(), default=0) < MOST_ATTEMPTS:
            for ledger in plan.ledgers.values():
                ledger.hold_values(scratch=None if is_url(result) else Path(result).parent)
            inventory = Inventory(plan)
            needs = Needs.of(plan, inventory.needed())
            if cached_at_first is None:
                replace(needs, driver=0).require(plan, result, placement.node_bytes)
                for reason in reasons_to_train(plan, inventory.needed()):
                    display.say(reason)
                cached_at_first = sum(counts["cached"] for counts in inventory.counts().values())
            read_own_files(inventory)
            parcels = inventory.needed()
            if parcels and executor is None:
                probe = plan.cache.leave_probe()
                cleanup.callback(plan.cache.folder.remove, probe)
                executor = _open_executor(plan, placement, display, cleanup)
            memory_bytes = math.inf if placement.address else needs.workers_bytes(placement.node_bytes)
            scheduler = Scheduler(inventory, parcels, probe, fail_fast, memory_bytes)
            tallies = _run_round(scheduler, executor, ResultWriter(result, inventory), display)
            if not scheduler.stale:
                complete, failed = (sum(tally[state] for tally in tallies) for state in ("complete", "failed"))
                return Summary(result, max(complete - cached_at_first, 0), cached_at_first, failed)
            times_stale.update(scheduler.stale)
            display.say("A file in the cache was damaged or replaced; computing what it takes to mend that")
    raise SweepError(f"a file in the cache {plan.cache.location} keeps changing or vanishing; check that storage")


def _open_executor(plan: Plan, placement: Placement, display: Display, cleanup: ExitStack) -> Executor:
    if placement.in_process:
        return InProcess(may_use_gpu=placement.gpu != "off")
    connect = entry_points(group="amc_sweep.executors")["ray"].load()
    executor: Executor = cleanup.enter_context(
        connect(placement, project_sources(plan.grid, plan.parcels), display.say)
    )
    return executor


def _run_round(
    scheduler: Scheduler, executor: Executor | None, writer: ResultWriter, display: Display
) -> list[dict[str, int]]:
    monitor = Monitor(scheduler, writer, display)
    try:
        if executor:
            with display.live():
                scheduler.run(executor, monitor.tick)
                monitor.show()
            scheduler.forecast.remember()
        monitor.keep_artifacts()
        attributes = monitor.flush("running" if scheduler.stale else "failed" if scheduler.failures else "complete")
        if not scheduler.stale:
            writer.delete_redundant()
        return list(attributes["stages"].values())
    except BaseException as error:
        with suppress(SweepError):  # the first cause is the one to report
            monitor.keep_artifacts()
        with suppress(SweepError):
            monitor.flush("interrupted" if isinstance(error, KeyboardInterrupt) else "stopped")
        raise
