"""Shows a run: bars on a terminal or in a notebook, plain lines in a log."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_LOG_EVERY_S = 10.0


@dataclass(frozen=True)
class StageProgress:
    name: str
    todo: int
    done: float  # a training that is under way counts in part
    failed: int
    seconds_left: float | None

    @property
    def is_over(self) -> bool:
        return self.done + self.failed >= self.todo

    def __str__(self) -> str:
        parts = [f"{int(self.done):,}/{self.todo:,} ({self.done / self.todo:.0%})"]
        parts += [f"{self.failed:,} failed"] * bool(self.failed)
        if self.seconds_left is not None and not self.is_over:
            parts.append(f"{duration(self.seconds_left)} left")
        return ", ".join(parts)


def duration(seconds: float) -> str:
    """
    >>> duration(4.2), duration(200), duration(7500)
    ('4 s', '3 min 20 s', '2 h 5 min')
    """
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Display:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._bars: Progress | None = None
        self._bar_ids: dict[str, TaskID] = {}
        self._logged: dict[str, tuple[float, StageProgress]] = {}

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

    def show(self, stages: Sequence[StageProgress]) -> None:
        for stage in stages:
            if self._bars is None:
                self._log(stage)
                continue
            if stage.name not in self._bar_ids:
                self._bar_ids[stage.name] = self._bars.add_task(stage.name, counts="")
            completed = stage.done + stage.failed
            self._bars.update(self._bar_ids[stage.name], total=stage.todo, completed=completed, counts=str(stage))

    def _log(self, stage: StageProgress) -> None:
        now = time.monotonic()
        then, last = self._logged.get(stage.name, (now - _LOG_EVERY_S, StageProgress(stage.name, 0, 0, 0, None)))
        if (stage.done, stage.failed) != (last.done, last.failed) and (stage.is_over or now >= then + _LOG_EVERY_S):
            self._logged[stage.name] = now, stage
            self.say(f"{stage.name}: {stage}")
