"""`sweep cache`."""

import sys

import click

from amc_sweep.cli.options import grid_options
from amc_sweep.core.errors import InputError


@click.command()
@click.argument("grids", nargs=-1)
@grid_options
@click.option("--prune", is_flag=True, help="Delete what none of GRIDS needs. Asks first if that includes a training.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def cache(grids: tuple[str, ...], cache: str, overrides: tuple[str, ...], prune: bool, yes: bool) -> None:
    """Show the cache's size by stage and, given GRIDS, how much of it none of them needs."""
    from amc_sweep.running.housekeeping import Survey

    if prune and not grids:
        raise InputError("--prune needs the grids whose cells to keep: sweep cache --prune GRID…")
    if yes and not prune:
        raise InputError("--yes answers for --prune, which was not given")
    survey = Survey(cache, grids, overrides)
    click.echo("\n".join(survey.lines()))
    if not prune:
        return None
    if survey.precious and not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise InputError("nothing was deleted, since trainings or keys would go too; add --yes if they may")
        if not click.confirm("Delete them too?"):
            return click.echo("Nothing was deleted.")
    click.echo(survey.prune())
