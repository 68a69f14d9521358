"""`sweep cancel`."""

import click

from amc_sweep.cli.options import job_options


@click.command()
@job_options
def cancel(job: str, address: str) -> None:
    """Stop a job. Its finished cells are kept."""
    from amc_sweep.running.jobs import client

    click.echo(client(address).cancel(job))
