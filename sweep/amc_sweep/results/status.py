"""Words for the state of a result, from its attributes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from amc_sweep.results.lock import WriterLock
from amc_sweep.results.reader import read_attributes


def status_lines(location: str, tracebacks: bool = False) -> Iterator[str]:
    attributes = read_attributes(location)
    state = attributes["state"]
    if state == "running" and not WriterLock(location).is_held():
        state = read_attributes(location)["state"].replace("running", "stopped")  # it may just have ended
    advice = "" if state in ("running", "complete") else "; submit again to compute the rest"
    if state == "running" and attributes.get("time_left"):
        advice = f", with {attributes['time_left']}"
    yield f"{attributes['study']}: {state}, last written {attributes.get('updated', 'at its creation')}{advice}"
    columns = ("complete", "failed", "pending")
    rows = [[name, *(f"{tally[c]:,}" for c in columns)] for name, tally in attributes["stages"].items()]
    yield from table([["stage", *columns], *rows])
    yield from map(set_aside_line, attributes.get("set_aside", []))
    for failure in attributes.get("failures", []):
        yield failure_line(failure)
        if tracebacks and failure["traceback"]:
            yield failure["traceback"]


def set_aside_line(location: str) -> str:
    return f"An earlier result, with values that this one lacks, is kept at {location}"


def failure_line(failure: Mapping[str, Any]) -> str:
    """
    >>> failure_line({"stage": "eve", "coordinates": {"alpha": 0.5}, "cells": 1, "cause": "no signal"})
    'eve failed at alpha=0.5: no signal'
    """
    point = ", ".join(f"{name}={value}" for name, value in failure["coordinates"].items())
    others = f" and in {failure['cells'] - 1:,} more cells" if failure["cells"] > 1 else ""
    return f"{failure['stage']} failed{f' at {point}' if point else ''}{others}: {failure['cause']}"


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Names to the left and numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]).rstrip()
