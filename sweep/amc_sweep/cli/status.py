"""`sweep status`."""

import click


@click.command()
@click.argument("result")
@click.option("--tracebacks", is_flag=True, help="Show where in the code each failure arose.")
def status(result: str, tracebacks: bool) -> None:
    """Show a result's progress and failures. Needs no cluster."""
    from amc_sweep.caching.storage import locate
    from amc_sweep.results.status import status_lines

    click.echo("\n".join(status_lines(locate(result), tracebacks)))
