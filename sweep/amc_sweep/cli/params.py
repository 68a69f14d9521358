"""`sweep params`."""

import json

import click

from amc_sweep.cli.options import plugins_option


@click.command()
@click.argument("study")
@plugins_option
@click.option("--schema", is_flag=True, help="Print a JSON Schema of the study's grids, for editors.")
@click.option("--markdown", is_flag=True, help="Print a Markdown table.")
def params(study: str, plugins: tuple[str, ...], schema: bool, markdown: bool) -> None:
    """List a study's parameters, with unit, default and meaning."""
    from amc_sweep.grids import reference

    found = reference.study_named(study, plugins)
    describe = reference.as_markdown if markdown else reference.as_text
    click.echo(json.dumps(reference.grid_schema(found), indent=2) if schema else describe(found))
