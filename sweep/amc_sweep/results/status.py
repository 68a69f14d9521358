"""Words for the state of a result, from its attributes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from amc_sweep.core.errors import InputError
from amc_sweep.results.lock import WriterLock
from amc_sweep.results.reader import read_attributes, read_root
from amc_sweep.results.superseded import earlier_results


def status_lines(location: str, tracebacks: bool = False) -> Iterator[str]:
    try:
        attributes = read_attributes(location)
    except InputError as error:
        raise InputError(". ".join([str(error), *set_aside_lines(location)])) from None
    state = attributes["state"]
    if state == "running" and not WriterLock(location).is_held():
        state = read_attributes(location)["state"].replace("running", "stopped")  # it may just have ended
    advice = "" if state in ("running", "complete") else "; submit again to compute the rest"
    if state == "running" and attributes.get("time_left"):
        advice = f", with {attributes['time_left']}"
    yield f"{attributes['study']}: {state}, last written {attributes.get('updated', 'at its creation')}{advice}"
    if made_by := attributes.get("code"):
        commit = f", commit {made_by['commit'][:12]}{' with edits' * made_by['edited']}" if made_by["commit"] else ""
        yield f"Made by amc-sweep {made_by['version']}{commit}"
    columns = ("complete", "failed", "pending")
    rows = [[name, *(f"{tally[c]:,}" for c in columns)] for name, tally in attributes["stages"].items()]
    yield from table([["stage", *columns], *rows])
    yield from set_aside_lines(location)
    for failure in attributes.get("failures", []):
        yield failure_line(failure)
        if tracebacks and failure["traceback"]:
            yield failure["traceback"]


def set_aside_lines(location: str) -> Iterator[str]:
    """For each earlier result that is there now. What only it has is said if the last submit got to compare them."""
    compared = (read_root(location) or {}).get("attributes", {}).get("earlier_results", {})
    for earlier in earlier_results(location):
        only_there = compared.get(Path(earlier).name)
        yield f"An earlier result{f', with {only_there},' if only_there else ''} is kept at {earlier}"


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
