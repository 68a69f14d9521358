"""`sweep cache`."""

import click

from amc_sweep.cli.options import grid_options


@click.command()
@click.argument("grids", nargs=-1)
@grid_options
@click.option("--prune", is_flag=True, help="Delete what none of GRIDS needs.")
def cache(grids: tuple[str, ...], cache: str, overrides: tuple[str, ...], prune: bool) -> None:
    """Show the cache's size by stage and, given GRIDS, how much of it none of them needs."""
    from amc_sweep.running import housekeeping

    click.echo("\n".join(housekeeping.report(cache, grids, overrides, prune)))
