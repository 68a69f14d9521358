"""Follows a scheduler, and keeps the display and the result up to date."""

import time
from datetime import UTC, datetime
from typing import Any

from amc_sweep.planning.ledger import COMPLETE, FAILED
from amc_sweep.results.status import failure_line
from amc_sweep.results.writer import ResultWriter
from amc_sweep.running.display import Display, StageProgress, TimeLeft
from amc_sweep.running.progress import UnderWay
from amc_sweep.running.scheduler import Failure, Scheduler
from amc_sweep.workers.worker import library_versions

_SHOW_EVERY_S = 0.5
_FLUSH_EVERY_S = 2.0
_MOST_FAILURES_STORED = 100
_MOST_FAILURES_SHOWN = 5


class Monitor:
    def __init__(self, scheduler: Scheduler, writer: ResultWriter, display: Display) -> None:
        self._scheduler, self._writer, self._display = scheduler, writer, display
        self._inventory = scheduler.inventory
        self._counts = self._inventory.counts()
        self._failures: list[dict[str, Any]] = []
        self._under_way = UnderWay(self._inventory.cache, scheduler.forecast)
        self._left: TimeLeft | None = None
        self._next_show = self._next_flush = 0.0

    def tick(self) -> None:
        """Cheap to call. Each kind of work is spaced so that it takes at most a twentieth of the time."""
        now = time.monotonic()
        if now >= self._next_show:
            self.show()
            self._next_show = now + max(_SHOW_EVERY_S, 20 * (time.monotonic() - now))
        if now >= self._next_flush:
            self.keep_artifacts()
            self.flush("running")

    def keep_artifacts(self) -> None:
        self._scheduler.stale |= self._writer.keep_artifacts()

    def show(self) -> None:
        self._note_failures()
        self._under_way.look(self._scheduler.running)
        self._left = TimeLeft(
            *self._scheduler.forecast.wait_s(max(1, self._scheduler.cores), self._under_way.spent_s())
        )
        stages = [self._progress(name) for name, counts in self._counts.items() if counts["todo"]]
        self._display.show(stages, self._left)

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
            "time_left": str(self._left) if self._left and state == "running" else "",
            "stages": {name: self._tally(name) for name in self._counts},
            "failures": self._failures,
            "versions": library_versions() | facts.get("versions", {}),
            "hardware": facts.get("hardware", {}),
        }
        self._writer.flush(attributes)
        spent_s = time.monotonic() - started
        self._next_flush = started + max(_FLUSH_EVERY_S, min(20 * spent_s, 60.0), 5 * spent_s)
        return attributes

    def _tally(self, stage: str) -> dict[str, int]:
        ledger, counts = self._inventory.plan.ledgers[stage], self._counts[stage]
        complete, failed = ledger.count(COMPLETE), ledger.count(FAILED)
        pending = counts["cached"] + counts["todo"] - complete - failed
        return {"complete": complete, "failed": failed, "pending": pending, "from_cache": counts["cached"]}

    def _progress(self, stage: str) -> StageProgress:
        tally = self._tally(stage)
        done = tally["complete"] - tally["from_cache"] + self._under_way.partly_done(stage)
        return StageProgress(stage, self._counts[stage]["todo"], done, tally["failed"])

    def _note_failures(self) -> None:
        for failure in self._scheduler.failures[len(self._failures) : _MOST_FAILURES_STORED]:
            self._failures.append(self._describe(failure))
            causes = [known["cause"] for known in self._failures]
            is_new = causes[-1] not in causes[:-1] and len(set(causes)) <= _MOST_FAILURES_SHOWN
            if len(causes) <= _MOST_FAILURES_SHOWN or is_new:
                self._display.say(failure_line(self._failures[-1]))

    def _describe(self, failure: Failure) -> dict[str, Any]:
        cause, _, trace = failure.cause.partition("\n")
        return {
            "stage": failure.parcel.stage.name,
            "coordinates": self._inventory.plan.places.coordinates(failure.parcel, int(failure.cells[0])),
            "cells": len(failure.cells),
            "cause": cause,
            "traceback": trace,
        }
