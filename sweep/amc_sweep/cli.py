"""The `sweep` command. Each subcommand imports what it needs, so that the quick ones stay quick."""

import json
import math
import signal
import sys
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Any

import click

from amc_sweep.errors import InputError, SweepError

SOME_FAILED, REFUSED, INTERRUPTED = 1, 2, 130


class _Sweep(click.Group):
    """Adds the commands of other packages, and turns our errors into a line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *entry_points(group="amc_sweep.commands").names})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        points = [] if cmd_name in self.commands else entry_points(group="amc_sweep.commands", name=cmd_name)
        return next((point.load() for point in points), self.commands.get(cmd_name))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SweepError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(REFUSED)
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished cells are kept: submit again to go on.", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Sweep, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="amc-sweep")
def main() -> None:
    """Sweep a grid of adversarial modulation-classification experiments into one Zarr dataset."""


def grid_options(command: Callable[..., None]) -> Callable[..., None]:
    cache = click.option("--cache", default=".sweep-cache", metavar="DIR", help="A folder or an s3:// URL.")
    overrides = click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change a parameter. A list makes an axis.",
    )
    return cache(overrides(command))


plugins_option = click.option("--plugin", "plugins", multiple=True, metavar="FILE", help="Load a plugin first.")


@main.command()
@click.argument("grid")
@grid_options
@click.option("--out", metavar="PATH", help="A path or an s3:// URL.  [default: results/GRID's name.zarr]")
@click.option("--address", help="Join a cluster (auto, HOST:PORT), or submit a job to it (http://HOST:8265).")
@click.option("--in-process", is_flag=True, help="Run in this process, without Ray.")
@click.option("--detach", is_flag=True, help="Return once the job is submitted.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first failed cell.")
@click.option("--gpu", type=click.Choice(["auto", "required", "off"]), default="auto", help="Whether to use GPUs.")
@click.option("--gpu-share", type=click.FloatRange(0.01, 1), default=0.25, help="Of a GPU, for each model.")
@click.option("--patience", "patience_s", type=click.FloatRange(0), default=300, help="Seconds to wait for a node.")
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
    from amc_sweep import remote, run
    from amc_sweep.display import Display
    from amc_sweep.executor import Placement
    from amc_sweep.request import Request

    request = remote.unship(grid) if shipped else Request.from_file(grid, overrides)
    placement = Placement(**where)
    if placement.is_job:
        sys.exit(remote.submit(request, cache, out, placement, fail_fast, detach))
    if detach:
        raise InputError("--detach needs a Jobs address, such as --address http://HOST:8265")
    if run.submit(request, cache, out, placement, fail_fast, Display()).failed:
        sys.exit(SOME_FAILED)


@main.command()
@click.argument("grid")
@grid_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--workers", type=click.IntRange(1), help="For the time estimate.  [default: this machine's cores]")
def plan(grid: str, cache: str, overrides: tuple[str, ...], as_json: bool, workers: int | None) -> None:
    """Count each stage's cells, and estimate the time for those not yet cached."""
    from amc_sweep.display import duration
    from amc_sweep.executor import local_cores
    from amc_sweep.inventory import Inventory
    from amc_sweep.plan import make_plan
    from amc_sweep.planning.forecast import Forecast
    from amc_sweep.request import Request
    from amc_sweep.status import table

    planned = make_plan(Request.from_file(grid, overrides), cache, lambda note: click.echo(note, err=as_json))
    inventory, workers = Inventory(planned), workers or local_cores()
    counts, jobs = inventory.counts(), inventory.needed()
    forecast = Forecast(inventory, jobs)
    wait_s, is_whole = forecast.wait_s(workers, {})
    if as_json:
        described = {"axes": planned.grid.sizes, "parameters": planned.settings.listed()}
        click.echo(json.dumps({"stages": counts, "seconds": wait_s if is_whole else None, **described}, indent=2))
        return
    seconds = {name: forecast.work_s(job for job in jobs if job.stage.name == name) for name in counts}
    work = {name: "?" if math.isnan(spent) else duration(spent) for name, spent in seconds.items()}
    rows = [[name, *(f"{n:,}" for n in tally.values()), work[name]] for name, tally in counts.items()]
    click.echo("\n".join(table([["stage", "cells", "cached", "to do", "work"], *rows])))
    if not is_whole:
        click.echo("No estimate yet: work marked ? has not been timed with this cache. A small grid will do that.")
    elif wait_s:
        basis = "as last timed with this cache" if forecast.is_measured else "a guess until this cache has timed it"
        click.echo(f"About {duration(wait_s)} on {workers} workers, {basis}.")


@main.command()
@click.argument("result")
@click.option("--tracebacks", is_flag=True, help="Show where in the code each failure arose.")
def status(result: str, tracebacks: bool) -> None:
    """Show a result's progress and failures. Needs no cluster."""
    from amc_sweep.status import status_lines
    from amc_sweep.storage import locate

    click.echo("\n".join(status_lines(locate(result), tracebacks)))


@main.command()
@click.argument("study")
@plugins_option
@click.option("--schema", is_flag=True, help="Print a JSON Schema of the study's grids, for editors.")
@click.option("--markdown", is_flag=True, help="Print a Markdown table.")
def params(study: str, plugins: tuple[str, ...], schema: bool, markdown: bool) -> None:
    """List a study's parameters, with unit, default and meaning."""
    from amc_sweep import reference

    found = reference.study_named(study, plugins)
    describe = reference.as_markdown if markdown else reference.as_text
    click.echo(json.dumps(reference.grid_schema(found), indent=2) if schema else describe(found))


@main.command()
@click.argument("study")
@click.argument("file", required=False)
@plugins_option
def init(study: str, file: str | None, plugins: tuple[str, ...]) -> None:
    """Write a commented starter grid, to STUDY.yaml unless FILE is given."""
    from amc_sweep import reference

    found = reference.study_named(study, plugins)
    written = reference.write_starter(found, file or f"{found.name}.yaml", plugins)
    click.echo(f"Wrote {written}. Run it with: sweep submit {written}")


@main.command("cache")
@click.argument("grids", nargs=-1)
@grid_options
@click.option("--prune", is_flag=True, help="Delete what none of GRIDS needs.")
def cache_command(grids: tuple[str, ...], cache: str, overrides: tuple[str, ...], prune: bool) -> None:
    """Show the cache's size by stage and, given GRIDS, how much of it none of them needs."""
    from amc_sweep import housekeeping

    click.echo("\n".join(housekeeping.report(cache, grids, overrides, prune)))


def _job_command(command: Callable[..., None]) -> click.Command:
    address = click.option("--address", required=True, metavar="http://HOST:8265", help="The cluster's Jobs address.")
    return main.command()(click.argument("job")(address(command)))


@_job_command
def logs(job: str, address: str) -> None:
    """Follow a job's log to its end, and exit with the job's status."""
    from amc_sweep.remote import client

    sys.exit(client(address).follow(job, click.echo))


@_job_command
def cancel(job: str, address: str) -> None:
    """Stop a job. Its finished cells are kept."""
    from amc_sweep.remote import client

    click.echo(client(address).cancel(job))
