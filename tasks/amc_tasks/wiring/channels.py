"""Wires a study's `channel`."""

from dataclasses import dataclass
from typing import Any, Self

from amc_sweep import Column, Parameter, Settings, attribute, each
from amc_tasks.channels.catalogue import CHANNELS, Channel

__all__ = ["ChosenChannel", "parameter"]


def parameter(default: str, help: str) -> Parameter:
    """`channel`, which takes every entry of the catalogue, and brings their parameters."""
    return Parameter.choice("channel", default, help, CHANNELS)


@dataclass(frozen=True)
class ChosenChannel:
    """The grid's channel at each point: its bound `function`, and its entry's `reach` and `is_flat`."""

    function: Column
    reach: Column
    is_flat: Column

    @classmethod
    def of(cls, p: Settings) -> Self:
        """Refuses parameters that the channel's own check refuses."""
        entries = each(Channel.of, p.options("channel"))
        names = {own.name for entry in entries.values.flat if entry.check for own in entry.parameters}
        each(_check, entries, **{name: p.passed_to("channel", name) for name in names})
        return cls(p.pick("channel"), attribute(entries, "reach"), attribute(entries, "is_flat"))


def _check(entry: Channel, /, **values: Any) -> None:
    if entry.check:
        entry.check(**{own.name: values[own.name] for own in entry.parameters})
