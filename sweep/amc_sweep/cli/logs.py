"""`sweep logs`."""

import sys

import click

from amc_sweep.cli.options import job_options


@click.command()
@job_options
def logs(job: str, address: str) -> None:
    """Follow a job's log to its end, and exit with the job's status."""
    from amc_sweep.running.jobs import client

    sys.exit(client(address).follow(job, click.echo))
