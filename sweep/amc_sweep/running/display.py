"""Shows a run: bars on a terminal or in a notebook, plain lines in a log."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from amc_sweep.running.streams import silence

_LOG_EVERY_S = 10.0


@dataclass(frozen=True)
class StageProgress:
    name: str
    todo: int
    done: float  # a training that is under way counts in part
    failed: int

    @property
    def is_over(self) -> bool:
        return self.done + self.failed >= self.todo

    def __str__(self) -> str:
        parts = [f"{int(self.done):,}/{self.todo:,} ({self.done / self.todo:.0%})"]
        parts += [f"{self.failed:,} failed"] * bool(self.failed)
        return ", ".join(parts)


@dataclass(frozen=True)
class TimeLeft:
    """For the whole run."""

    seconds: float
    is_whole: bool  # False while a stage has neither a guess nor a finished cell

    def __str__(self) -> str:
        return f"{'about' if self.is_whole else 'at least'} {duration(max(self.seconds, 1))} left"


def duration(seconds: float) -> str:
    """
    >>> duration(4.2), duration(200), duration(7500)
    ('4 s', '3 min 20 s', '2 h 5 min')
    """
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class _ForgivingConsole(Console):
    """Goes quiet if its stream is closed or full, since a run matters more than its log."""

    def _check_buffer(self) -> None:
        try:
            super()._check_buffer()
        except (OSError, ValueError):
            self.on_broken_pipe()

    def on_broken_pipe(self) -> None:
        self.quiet = True
        silence(self.file)


class Display:
    def __init__(self, quiet: bool = False) -> None:
        self._console = _ForgivingConsole(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars: Progress | None = None
        self._bar_ids: dict[str, TaskID] = {}
        self._logged: dict[str, tuple[float, StageProgress]] = {}
        self._started = self._next_time_left = time.monotonic()

    def say(self, line: str) -> None:
        self._console.print(line)

    @contextmanager
    def live(self) -> Iterator[None]:
        if not (self._console.is_terminal or self._console.is_jupyter):
            yield
            return
        name, counts = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[counts]}"))
        with Progress(name, BarColumn(), counts, console=self._console, refresh_per_second=4) as self._bars:
            yield

    def show(self, stages: Sequence[StageProgress], left: TimeLeft) -> None:
        now, is_over = time.monotonic(), all(stage.is_over for stage in stages)
        if self._bars:
            for stage in stages:
                self._draw(self._bars, stage.name, stage.done + stage.failed, stage.todo, str(stage))
            spent_s = now - self._started
            self._draw(self._bars, "whole run", spent_s, spent_s + left.seconds, "" if is_over else str(left))
            return
        for stage in stages:
            self._log(stage)
        if left.seconds and not is_over and now >= self._next_time_left:
            self._next_time_left = now + _LOG_EVERY_S
            self.say(f"whole run: {left}")

    def _draw(self, bars: Progress, name: str, done: float, total: float, counts: str) -> None:
        if name not in self._bar_ids:
            self._bar_ids[name] = bars.add_task(name, counts="")
        bars.update(self._bar_ids[name], total=total, completed=done, counts=counts)

    def _log(self, stage: StageProgress) -> None:
        now = time.monotonic()
        then, last = self._logged.get(stage.name, (now - _LOG_EVERY_S, StageProgress(stage.name, 0, 0, 0)))
        if (stage.done, stage.failed) != (last.done, last.failed) and (stage.is_over or now >= then + _LOG_EVERY_S):
            self._logged[stage.name] = now, stage
            self.say(f"{stage.name}: {stage}")
