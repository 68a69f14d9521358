"""`sweep submit`."""

import signal
import sys
from typing import Any

import click

from amc_sweep.cli.options import SOME_FAILED, grid_options, memory_option
from amc_sweep.core.errors import InputError
from amc_sweep.workers.placement import GPU_POLICIES, Placement


@click.command()
@click.argument("grid")
@grid_options
@click.option("--out", metavar="PATH", help="A path or an s3:// URL.  [default: results/GRID's name.zarr]")
@click.option("--address", help="Join a cluster (auto, HOST:PORT), or submit a job to it (http://HOST:8265).")
@click.option("--in-process", is_flag=True, help="Run in this process, without Ray.")
@click.option("--detach", is_flag=True, help="Return once the job is submitted.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first failed cell.")
@click.option("--gpu", type=click.Choice(GPU_POLICIES), default=Placement.gpu, help="Whether to use GPUs.")
@click.option(
    "--gpu-share", type=click.FloatRange(0.01, 1), default=Placement.gpu_share, help="Of a GPU, for each model."
)
@click.option(
    "--patience",
    "patience_s",
    type=click.FloatRange(0),
    default=Placement.patience_s,
    help="Seconds to wait for a node.",
)
@memory_option
@click.option("--shipped", is_flag=True, hidden=True, help="GRID is a request that the Jobs client wrote.")
def submit(
    grid: str,
    cache: str,
    overrides: tuple[str, ...],
    out: str | None,
    detach: bool,
    fail_fast: bool,
    shipped: bool,
    **where: Any,
) -> None:
    """Run a grid, on a private Ray of its own unless told otherwise."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from amc_sweep.grids.request import Request
    from amc_sweep.running import jobs, run
    from amc_sweep.running.display import Display

    request = jobs.unship(grid) if shipped else Request.from_file(grid, overrides)
    placement = Placement(**where)
    if placement.is_job:
        sys.exit(jobs.send(request, cache, out, placement, fail_fast, detach))
    if detach:
        raise InputError("--detach needs a Jobs address, such as --address http://HOST:8265")
    if run.submit(request, cache, out, placement, fail_fast, Display()).failed:
        sys.exit(SOME_FAILED)
