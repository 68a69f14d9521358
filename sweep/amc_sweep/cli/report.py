"""`sweep report`."""

from pathlib import Path

import click

from amc_sweep.cli.options import force_option, plugins_option


@click.command()
@click.argument("result")
@click.option("--out", metavar="FILE", help="The page.  [default: NAME.html, beside RESULT]")
@plugins_option
@force_option
def report(result: str, out: str | None, plugins: tuple[str, ...], force: bool) -> None:
    """Write one self-contained HTML page of a result's figures, tables and provenance."""
    from amc_sweep.caching.storage import locate
    from amc_sweep.present import files
    from amc_sweep.present.report import report_page
    from amc_sweep.present.standard import figures_of
    from amc_sweep.results.reader import open_lazily
    from amc_sweep.results.status import status_lines

    data = open_lazily(location := locate(result))
    path, figures = files.destination(location, out, ".html"), figures_of(data, plugins)
    page = report_page(data, Path(location).name, next(status_lines(location)), figures.charts(data), figures.why_none)
    files.Outputs(location, force).write({path: page.encode(errors="replace")})
    click.echo(f"Wrote {path}")
