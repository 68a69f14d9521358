"""`sweep plot`."""

import click

from amc_sweep.cli.options import force_option, plugins_option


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
@force_option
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
    from amc_sweep.caching.storage import locate
    from amc_sweep.present import files
    from amc_sweep.present.plot import charts_of, save
    from amc_sweep.results.reader import open_lazily

    data = open_lazily(location := locate(result))
    folder, maker = files.destination(location, out, "-figures"), files.maker(data.attrs)
    for path in save(charts_of(data, plugins, x, y, hue, selections), folder, maker, files.Outputs(location, force)):
        click.echo(f"Wrote {path} and .pdf")
    drawn = (path for path in files.written_by_us(folder) if path.suffix == ".png")
    if stale := [path.name for path in drawn if maker.encode() not in path.read_bytes()]:
        click.echo(f"Also in that folder, but drawn from another result: {', '.join(stale)}", err=True)
