"""`sweep init`."""

import click

from amc_sweep.cli.options import plugins_option


@click.command()
@click.argument("study")
@click.argument("file", required=False)
@plugins_option
def init(study: str, file: str | None, plugins: tuple[str, ...]) -> None:
    """Write a commented starter grid, to STUDY.yaml unless FILE is given."""
    from amc_sweep.grids import reference

    found = reference.study_named(study, plugins)
    written = reference.write_starter(found, file or f"{found.name}.yaml", plugins)
    click.echo(f"Wrote {written}. Run it with: sweep submit {written}")
