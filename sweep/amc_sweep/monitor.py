"""Follows a scheduler, and keeps the display and the stored result up to date."""

import time
from datetime import UTC, datetime
from typing import Any

from amc_sweep.display import Display, StageProgress
from amc_sweep.ledger import COMPLETE, FAILED
from amc_sweep.nodes import Artifact
from amc_sweep.scheduler import Failure, Scheduler
from amc_sweep.status import failure_line
from amc_sweep.store import ResultStore
from amc_sweep.worker import library_versions

_SHOW_EVERY_S = 0.5
_FLUSH_EVERY_S = 2.0
_MEASURE_FOR_S = 1.0  # before estimating the time left
_MOST_FAILURES_STORED = 100
_MOST_FAILURES_SHOWN = 5
_MOST_CHECKPOINTS_READ = 16


class Monitor:
    def __init__(self, scheduler: Scheduler, store: ResultStore, display: Display) -> None:
        self._scheduler, self._store, self._display = scheduler, store, display
        self._inventory = scheduler.inventory
        self._counts = self._inventory.counts()
        self._failures: list[dict[str, Any]] = []
        self._busy_s = dict.fromkeys(self._counts, 0.0)
        self._last_look: dict[str, tuple[float, bool]] = {}
        self._next_show = self._next_flush = 0.0

    def tick(self) -> None:
        """Cheap to call. Each kind of work is spaced so that it takes at most a twentieth of the time."""
        now = time.monotonic()
        if now >= self._next_show:
            self.show()
            self._next_show = now + max(_SHOW_EVERY_S, 20 * (time.monotonic() - now))
        if now >= self._next_flush:
            self.flush("running")

    def show(self) -> None:
        self._note_failures()
        self._display.show([self._progress(name) for name, counts in self._counts.items() if counts["todo"]])

    def flush(self, state: str) -> dict[str, Any]:
        started = time.monotonic()
        self._note_failures()
        facts = {
            topic: {name: ", ".join(sorted(values)) for name, values in by_name.items()}
            for topic, by_name in self._inventory.provenance.items()
        }
        attributes = {
            "state": state,
            "updated": datetime.now(UTC).isoformat(timespec="seconds"),
            "stages": {name: self._tally(name) for name in self._counts},
            "failures": self._failures,
            "versions": library_versions() | facts.get("versions", {}),
            "hardware": facts.get("hardware", {}),
        }
        self._store.flush(attributes)
        self._next_flush = started + max(_FLUSH_EVERY_S, min(20 * (time.monotonic() - started), 60.0))
        return attributes

    def _tally(self, stage: str) -> dict[str, int]:
        ledger, counts = self._inventory.plan.ledgers[stage], self._counts[stage]
        complete, failed = ledger.count(COMPLETE), ledger.count(FAILED)
        pending = counts["cached"] + counts["todo"] - complete - failed
        return {"complete": complete, "failed": failed, "pending": pending, "from_cache": counts["cached"]}

    def _progress(self, stage: str) -> StageProgress:
        tally, todo, now = self._tally(stage), self._counts[stage]["todo"], time.monotonic()
        running = [batch.job for batch in self._scheduler.running if batch.job.stage.name == stage]
        done = tally["complete"] - tally["from_cache"] + self._partly_done(running)
        if self._inventory.plan.ledgers[stage].columns:  # rows are timed on the workers, without their start-up
            own = [pair for job, pair in self._scheduler.seconds.items() if job.stage.name == stage]
            cells: float = sum(count for count, _ in own)
            seconds = sum(spent for _, spent in own) / max(1, len(running))
        else:  # only time spent at work counts: a stage may build one artifact and then wait for an input
            last_look, was_running = self._last_look.get(stage, (now, False))
            self._busy_s[stage] += (now - last_look) * bool(running or was_running)
            self._last_look[stage] = now, bool(running)
            cells, seconds = done, self._busy_s[stage]
        remaining = todo - done - tally["failed"]
        seconds_left = seconds * remaining / cells if cells and seconds >= _MEASURE_FOR_S else None
        return StageProgress(stage, todo, done, tally["failed"], seconds_left)

    def _partly_done(self, running: list[Any]) -> float:
        cache = self._inventory.cache
        artifacts = [job for job in running if isinstance(job, Artifact)][:_MOST_CHECKPOINTS_READ]
        headers = [cache.header(cache.name(artifact, ".checkpoint")) for artifact in artifacts]
        return sum(min(float(header.notes["fraction_done"]), 0.99) for header in headers if header)

    def _note_failures(self) -> None:
        for failure in self._scheduler.failures[len(self._failures) : _MOST_FAILURES_STORED]:
            self._failures.append(self._describe(failure))
            if len(self._failures) <= _MOST_FAILURES_SHOWN:
                self._display.say(failure_line(self._failures[-1]))

    def _describe(self, failure: Failure) -> dict[str, Any]:
        cause, _, trace = failure.cause.partition("\n")
        return {
            "stage": failure.job.stage.name,
            "coordinates": self._inventory.plan.coordinates(failure.job, int(failure.cells[0])),
            "cells": len(failure.cells),
            "cause": cause,
            "traceback": trace,
        }
