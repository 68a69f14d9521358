"""`sweep export`."""

import click

from amc_sweep.cli.options import force_option


@click.command()
@click.argument("result")
@click.option("--out", metavar="FILE", help="A .csv or .parquet file.  [default: NAME.csv, beside RESULT]")
@click.option("--variable", "variables", multiple=True, metavar="NAME", help="Instead of all the scalar variables.")
@force_option
def export(result: str, out: str | None, variables: tuple[str, ...], force: bool) -> None:
    """Write a result as a tidy table, with one row for each point of the grid."""
    from amc_sweep.caching.storage import locate
    from amc_sweep.present import export, files
    from amc_sweep.results.reader import open_lazily

    data = open_lazily(location := locate(result))
    path = files.destination(location, out, f"{files.file_name('-'.join(['', *variables]))}.csv")
    click.echo(f"Wrote {export.export(data, variables, path, files.Outputs(location, force)):,} rows to {path}")
    if data.attrs["state"] != "complete":
        click.echo("The result is not complete: pending and failed cells are empty.", err=True)
