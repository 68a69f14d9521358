"""The Python interface, for scripts and notebooks."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep import run
from amc_sweep.display import Display
from amc_sweep.executor import Placement
from amc_sweep.request import Request, as_json
from amc_sweep.result import open_result


def submit(
    grid: str | Path | Mapping[str, Any],
    *,
    set: Mapping[str, Any] | None = None,
    cache: str | Path = ".sweep-cache",
    out: str | Path | None = None,
    address: str | None = None,
    in_process: bool = False,
    gpu: str = "auto",
    fail_fast: bool = False,
    quiet: bool = False,
) -> xr.Dataset:
    """Run a grid, given as a file or as a dict of the same shape, and return the result in memory.

    The keywords are the options of `sweep submit`. Bad input raises `amc_sweep.InputError`. Failed
    cells raise a warning, and are NaN in the result.
    """
    overrides = [f"{name}={as_json(value)}" for name, value in (set or {}).items()]
    request = Request.from_dict(grid, overrides) if isinstance(grid, Mapping) else Request.from_file(grid, overrides)
    placement = Placement(address, in_process, gpu)
    summary = run.submit(request, str(cache), str(out) if out else None, placement, fail_fast, Display(quiet))
    if summary.failed:
        warnings.warn(f"{summary.failed:,} cells failed; see the result's attribute `failures`", stacklevel=2)
    return open_result(summary.result).load()
