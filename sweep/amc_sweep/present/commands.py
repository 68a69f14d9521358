"""The commands that present a result. Heavy imports wait until one runs, to keep --help quick."""

from pathlib import Path

import click

from amc_sweep.cli import plugins_option

_force_option = click.option("--force", is_flag=True, help="Replace files that this command did not write.")


@click.command()
@click.argument("result")
@click.option("--out", metavar="FOLDER", help="Where the figures go.  [default: NAME-figures, beside RESULT]")
@click.option("--x", metavar="NAME", help="The parameter along a slice's horizontal axis.")
@click.option("--y", multiple=True, metavar="NAME", help="A variable to draw, or a second parameter for a heat map.")
@click.option(
    "--hue", multiple=True, metavar="NAME", help="A parameter with a curve a value, or a heat map's variable."
)
@click.option("--sel", "selections", multiple=True, metavar="NAME=VALUE", help="Keep one value, or several: a=1,2.")
@plugins_option
@_force_option
def plot(
    result: str,
    out: str | None,
    x: str | None,
    y: tuple[str, ...],
    hue: tuple[str, ...],
    selections: tuple[str, ...],
    plugins: tuple[str, ...],
    force: bool,
) -> None:
    """Draw a result's standard figures, or any slice of it, as PNG and PDF."""
    from amc_sweep.present import files
    from amc_sweep.present.plot import charts_of, save
    from amc_sweep.result import open_result
    from amc_sweep.storage import locate

    data = open_result(location := locate(result))
    folder, maker = files.destination(location, out, "-figures"), files.maker(data.attrs)
    for path in save(charts_of(data, plugins, x, y, hue, selections), folder, maker, force):
        click.echo(f"Wrote {path} and .pdf")
    if stale := [
        p.name for p in sorted(folder.glob("*.png")) if files.carries(p, files.MAKER) > files.carries(p, maker)
    ]:
        click.echo(f"Also in that folder, but drawn from another result: {', '.join(stale)}", err=True)


@click.command()
@click.argument("result")
@click.option("--out", metavar="FILE", help="The page.  [default: NAME.html, beside RESULT]")
@plugins_option
@_force_option
def report(result: str, out: str | None, plugins: tuple[str, ...], force: bool) -> None:
    """Write one self-contained HTML page of a result's figures, tables and provenance."""
    from amc_sweep.present import files
    from amc_sweep.present.report import report_page
    from amc_sweep.present.standard import figures_of
    from amc_sweep.result import open_result
    from amc_sweep.status import status_lines
    from amc_sweep.storage import locate

    data = open_result(location := locate(result))
    path, figures = files.destination(location, out, ".html"), figures_of(data, plugins)
    files.check_replaceable(path, force)
    page = report_page(data, Path(location).name, next(status_lines(location)), figures.charts(data), figures.why_none)
    with files.writing(path) as file:
        file.write(page.encode(errors="replace"))
    click.echo(f"Wrote {path}")


@click.command()
@click.argument("result")
@click.option("--out", metavar="FILE", help="A .csv or .parquet file.  [default: NAME.csv, beside RESULT]")
@click.option("--variable", "variables", multiple=True, metavar="NAME", help="Instead of all the scalar variables.")
@_force_option
def export(result: str, out: str | None, variables: tuple[str, ...], force: bool) -> None:
    """Write a result as a tidy table, with one row for each point of the grid."""
    from amc_sweep.present import export, files
    from amc_sweep.result import open_result
    from amc_sweep.storage import locate

    data = open_result(location := locate(result))
    path = files.destination(location, out, f"{files.file_name('-'.join(['', *variables]))}.csv")
    click.echo(f"Wrote {export.export(data, variables, path, force):,} rows to {path}")
    if data.attrs["state"] != "complete":
        click.echo("The result is not complete: pending and failed cells are empty.", err=True)
