"""The Python interface, for scripts and notebooks."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import SweepError
from amc_sweep.grids.request import Request, as_json
from amc_sweep.results.loading import open_result
from amc_sweep.results.status import set_aside_lines
from amc_sweep.running import jobs, run
from amc_sweep.running.display import Display
from amc_sweep.workers.placement import DEFAULT_CACHE, Placement


def submit(
    grid: str | Path | Mapping[str, Any],
    *,
    set: Mapping[str, Any] | None = None,
    cache: str | Path = DEFAULT_CACHE,
    out: str | Path | None = None,
    address: str | None = None,
    in_process: bool = False,
    gpu: str = Placement.gpu,
    gpu_share: float = Placement.gpu_share,
    patience: float = Placement.patience_s,
    memory: float | None = None,
    fail_fast: bool = False,
    quiet: bool = False,
) -> xr.Dataset:
    """Run a grid, and return its result as `open_result` does.

    Args:
        grid: A grid file, or a dict of the same shape. NumPy arrays and ranges serve as lists.
        set: Parameters to change, as `--set` does. A list makes an axis.
        cache: The folder or `s3://` URL that keeps every finished cell.
        out: Where the result is stored. Default: `results/NAME.zarr`.
        address: A Ray cluster to join ("auto", "HOST:PORT"), or to send a job to ("http://HOST:8265").
            Default: a private Ray on this machine.
        in_process: Run in this process, without Ray.
        gpu: "auto", "required" or "off".
        gpu_share: The share of a GPU that each model gets.
        patience: Seconds to wait while no node can do the work.
        memory: The GB that a node has for cells. Default: what this machine has free, and no limit on a cluster.
        fail_fast: Stop at the first failed cell.
        quiet: Show no progress.

    Returns:
        A dataset with a dimension for each axis. Failed cells are NaN, and raise a warning.

    Raises:
        InputError: The grid, an option or a data file cannot be used. Nothing was computed.

    For example, `submit({"study": "eavesdropper", "axes": {"tx_power_db": [0, 10]}}).eve_accuracy`.
    """
    overrides = [f"{name}={as_json(value)}" for name, value in (set or {}).items()]
    request = Request.from_dict(grid, overrides) if isinstance(grid, Mapping) else Request.from_file(grid, overrides)
    placement, location = Placement(address, in_process, gpu, gpu_share, patience, memory), str(out) if out else None
    if not placement.is_job:
        location = run.submit(request, str(cache), location, placement, fail_fast, Display(quiet)).result
    elif jobs.send(request, str(cache), location, placement, fail_fast, detach=False) > 1:
        raise SweepError("the job did not finish; its log says why")
    result = open_result(location := locate(str(location)))
    if failed := sum(tally["failed"] for tally in result.attrs["stages"].values()):
        warnings.warn(f"{failed:,} cells failed; see the result's attribute `failures`", stacklevel=2)
    for line in set_aside_lines(location) if quiet else ():
        warnings.warn(line, stacklevel=2)
    return result
