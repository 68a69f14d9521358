"""`sweep plan`."""

import json
import math

import click

from amc_sweep.cli.options import grid_options, memory_option
from amc_sweep.workers.placement import Placement, local_cores


@click.command()
@click.argument("grid")
@grid_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--workers", type=click.IntRange(1), help="For the time estimate.  [default: this machine's cores]")
@memory_option
def plan(
    grid: str, cache: str, overrides: tuple[str, ...], as_json: bool, workers: int | None, memory_gb: float | None
) -> None:
    """Count each stage's cells, and estimate the time, memory and disk for those not yet cached."""
    from amc_sweep.caching.storage import locate
    from amc_sweep.grids.request import Request
    from amc_sweep.planning.forecast import Forecast
    from amc_sweep.planning.inventory import Inventory
    from amc_sweep.planning.needs import Needs
    from amc_sweep.planning.plan import make_plan
    from amc_sweep.planning.reasons import reasons_to_train
    from amc_sweep.results.status import table
    from amc_sweep.running.display import duration
    from amc_sweep.running.run import read_own_files

    planned = make_plan(Request.from_file(grid, overrides), cache, lambda note: click.echo(note, err=as_json))
    inventory, workers = Inventory(planned), workers or local_cores()
    counts, parcels = inventory.counts(), inventory.needed()
    forecast = Forecast(inventory, parcels)
    wait_s, is_whole = forecast.wait_s(workers, {})
    needs, reasons = Needs.of(planned, parcels), reasons_to_train(planned, parcels)
    if as_json:
        described = {"axes": planned.grid.sizes, "parameters": planned.listed(), "reasons": reasons}
        estimates = {"seconds": wait_s if is_whole else None, "bytes": needs.as_json()}
        click.echo(json.dumps({"stages": counts, **estimates, **described}, indent=2))
    else:
        seconds = {name: forecast.work_s(own for own in parcels if own.stage.name == name) for name in counts}
        work = {name: "?" if math.isnan(spent) else duration(spent) for name, spent in seconds.items()}
        rows = [[name, *(f"{n:,}" for n in tally.values()), work[name]] for name, tally in counts.items()]
        click.echo(
            "\n".join([*table([["stage", "cells", "cached", "to do", "work"], *rows]), *reasons, *needs.lines()])
        )
        if not is_whole:
            click.echo("No estimate yet: work marked ? has not been timed with this cache. A small grid will do that.")
        elif wait_s:
            basis = "as last timed with this cache" if forecast.is_measured else "a guess until this cache has timed it"
            click.echo(f"About {duration(max(wait_s, 1))} on {workers} workers, {basis}. Starting adds a few seconds.")
    needs.require(planned, locate("results"), Placement(memory_gb=memory_gb).node_bytes)
    read_own_files(inventory)  # whose faults `submit` would refuse
