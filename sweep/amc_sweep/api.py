"""The Python interface, for scripts and notebooks."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep import remote, run
from amc_sweep.display import Display
from amc_sweep.errors import SweepError
from amc_sweep.executor import Placement
from amc_sweep.request import Request, as_json
from amc_sweep.result import open_result
from amc_sweep.status import set_aside_line
from amc_sweep.storage import locate


def submit(
    grid: str | Path | Mapping[str, Any],
    *,
    set: Mapping[str, Any] | None = None,
    cache: str | Path = ".sweep-cache",
    out: str | Path | None = None,
    address: str | None = None,
    in_process: bool = False,
    gpu: str = Placement.gpu,
    gpu_share: float = Placement.gpu_share,
    patience: float = Placement.patience_s,
    fail_fast: bool = False,
    quiet: bool = False,
) -> xr.Dataset:
    """Run a grid, given as a file or as a dict of the same shape, and return the result in memory.

    The keywords are the options of `sweep submit`. Bad input raises `amc_sweep.InputError`. Failed
    cells raise a warning, and are NaN in the result.
    """
    overrides = [f"{name}={as_json(value)}" for name, value in (set or {}).items()]
    request = Request.from_dict(grid, overrides) if isinstance(grid, Mapping) else Request.from_file(grid, overrides)
    placement, location = Placement(address, in_process, gpu, gpu_share, patience), str(out) if out else None
    if not placement.is_job:
        location = run.submit(request, str(cache), location, placement, fail_fast, Display(quiet)).result
    elif remote.submit(request, str(cache), location, placement, fail_fast, detach=False) > 1:
        raise SweepError("the job did not finish; its log says why")
    result = open_result(locate(str(location))).load()
    if failed := sum(tally["failed"] for tally in result.attrs["stages"].values()):
        warnings.warn(f"{failed:,} cells failed; see the result's attribute `failures`", stacklevel=2)
    for earlier in result.attrs["set_aside"] if quiet else ():
        warnings.warn(set_aside_line(earlier), stacklevel=2)
    return result
