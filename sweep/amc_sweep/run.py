"""One submit from start to end: plan, survey the cache, compute what is missing, fill the result."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from amc_sweep import code, worker
from amc_sweep.display import Display, duration
from amc_sweep.errors import InputError, SweepError
from amc_sweep.executor import Executor, InProcess, Placement
from amc_sweep.inventory import Inventory
from amc_sweep.lock import WriterLock
from amc_sweep.monitor import Monitor
from amc_sweep.nodes import Job, Node
from amc_sweep.plan import Plan, make_plan
from amc_sweep.request import Request
from amc_sweep.scheduler import MOST_ATTEMPTS, Scheduler
from amc_sweep.status import set_aside_line
from amc_sweep.storage import locate
from amc_sweep.store import ResultStore, refuse_foreign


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
    out = out or f"results/{request.name}.zarr"
    result = locate(out)
    plan = make_plan(request, cache, display.say)
    if Path(plan.cache.location).is_relative_to(result) or Path(result).is_relative_to(plan.cache.location):
        raise InputError("--out and --cache must not lie inside one another")
    refuse_foreign(result)
    with WriterLock(result).held():
        summary = _fill(plan, result, placement, fail_fast, display)
    failures = f", {summary.failed:,} failed (see `sweep status {out}`)" if summary.failed else ""
    elapsed = duration(time.monotonic() - started)
    display.say(f"{summary.computed:,} cells computed, {summary.from_cache:,} from the cache{failures}, in {elapsed}")
    display.say(f"Result: {out}")
    return summary


def read_own_files(inventory: Inventory) -> None:
    """Run the stages that read the user's files, here."""
    jobs = [job for job in inventory.needed() if job.stage.on_driver]
    if not jobs:
        return
    scheduler = Scheduler(inventory, jobs, None, fail_fast=True)
    scheduler.run(InProcess(may_use_gpu=False), lambda: None)
    for failure in scheduler.failures:
        raise SweepError(f"{failure.job.stage.name} failed: {failure.cause}")


def project_sources(plugins: Sequence[Path], jobs: Sequence[Job]) -> list[Path]:
    """The packages and single files that hold the studies', the plugins' and the jobs' code."""
    codes = {code.fingerprint(f"{name}:") for name in [*code.study_packages(), *(path.stem for path in plugins)]}

    @cache
    def visit(node: Node) -> None:
        codes.add(node.code)
        for part in node.parts:
            visit(part)

    for job in jobs:
        visit(job)
    tops = {module.partition(".")[0] for found in codes for module, _ in found.digests}
    sources = filter(None, map(code.source_of, tops))
    return sorted(source.parent if source.name == "__init__.py" else source for source in sources)


def _fill(plan: Plan, result: str, placement: Placement, fail_fast: bool, display: Display) -> Summary:
    times_stale: Counter[str] = Counter()
    cached_at_first = None
    with ExitStack() as cleanup:
        cleanup.callback(worker.cool_down)
        executor = probe = None
        # One round, unless a cache file turns out to be damaged or to have changed.
        while max(times_stale.values(), default=0) < MOST_ATTEMPTS:
            inventory = Inventory(plan)
            if cached_at_first is None:
                cached_at_first = sum(counts["cached"] for counts in inventory.counts().values())
            read_own_files(inventory)
            jobs = inventory.needed()
            if jobs and executor is None:
                probe = plan.cache.leave_probe()
                cleanup.callback(plan.cache.folder.remove, probe)
                executor = _open_executor(plan, placement, display, cleanup)
            scheduler = Scheduler(inventory, jobs, probe, fail_fast)
            tallies = _run_round(scheduler, executor, ResultStore(result, plan), display)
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
        connect(placement, project_sources(plan.grid.plugins, plan.jobs), display.say)
    )
    return executor


def _run_round(
    scheduler: Scheduler, executor: Executor | None, store: ResultStore, display: Display
) -> list[dict[str, int]]:
    monitor = Monitor(scheduler, store, display)
    try:
        if executor:
            with display.live():
                scheduler.run(executor, monitor.tick)
                monitor.show()
            scheduler.forecast.remember()
        state = "running" if scheduler.stale else "failed" if scheduler.failures else "complete"
        attributes = monitor.flush(state)
        if store.set_aside and not scheduler.stale:
            store.delete_redundant()
            monitor.flush(state)
        return list(attributes["stages"].values())
    except BaseException as error:
        with suppress(SweepError):  # the first cause is the one to report
            monitor.flush("interrupted" if isinstance(error, KeyboardInterrupt) else "stopped")
        raise
    finally:
        for location in [] if scheduler.stale else store.set_aside:
            display.say(set_aside_line(location))
