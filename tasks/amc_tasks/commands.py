"""The commands that the studies add to `sweep`. Heavy imports wait until one runs, to keep --help quick."""

import sys
from pathlib import Path

import click

from amc_sweep.cli.options import SOME_FAILED, force_option, grid_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path), metavar="FILE | GRID")
def inspect(file: Path) -> None:
    """Describe a recording, or the data sets and models that a grid declares.

    For FILE, list its arrays and draft an entry of `datasets`; and, if it is read unaided, print its classes, SNR
    labels, counts and scale.
    """
    from amc_tasks.wiring import inspection

    for line in inspection.of_grid(file) if file.suffix.lower() in (".yaml", ".yml") else inspection.of_file(file):
        click.echo(line)


@click.command()
@click.argument("source", required=False, metavar="[RESULT | GRID]")
@grid_options
@click.option("--out", default="extracted", metavar="FOLDER", help="Where the files go.")
@click.option("--trust", is_flag=True, help="Run source that is stored with a model, if today's code cannot build it.")
@force_option
def extract(source: str | None, cache: str, overrides: tuple[str, ...], out: str, trust: bool, force: bool) -> None:
    """Copy out trained models and keys, for use elsewhere.

    They come from RESULT, which needs no cache; or from the cache: those of GRID or, with no argument, all of them.
    """
    from amc_sweep import InputError
    from amc_sweep.caching.storage import Folder, is_url, locate
    from amc_sweep.planning.artifacts import kept_for_grid, kept_in_cache
    from amc_sweep.present import files
    from amc_sweep.results.archive import kept_in_result
    from amc_tasks.learning import extraction

    location = locate(source or cache)
    if source and not (is_url(location) or Folder(location).fs.isdir(location) or location.endswith(".zarr")):
        found, location, trust = kept_for_grid(source, overrides, cache), locate(cache), True  # its plugins run anyway
    elif overrides:
        raise InputError("--set changes a grid, and none was given")
    else:
        found = kept_in_result(location) if source else kept_in_cache(cache)
    folder, outputs, statuses = files.destination(location, out, ""), files.Outputs(location, force), set()
    for kept in found:
        name, contents, lacks = files.file_name(extraction.stem_of(kept)), extraction.plain_files(kept), None
        try:
            contents |= {".pt2": extraction.program(kept, trust)} if extraction.has_network(kept) else {}
        except InputError as error:
            lacks = f"No {name}.pt2, since {error}"
        outputs.write({folder / f"{name}{ending}": content for ending, content in contents.items()})
        point = [f"{name}={value}" for name, value in kept.about["coordinates"].items()] if kept.about else []
        click.echo("  ".join([f"{Path(out, name)}{'.*' if kept.about else '.npz'}", *point]))
        if lacks:
            click.echo(lacks, err=True)
        statuses.add(SOME_FAILED if lacks else 0)
    if not statuses:
        raise InputError(f"{source or f'the cache {cache}'} holds no model or key")
    sys.exit(max(statuses))
