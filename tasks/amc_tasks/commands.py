"""The commands that the studies add to `sweep`. Heavy imports wait until one runs, to keep --help quick."""

from collections.abc import Iterator
from pathlib import Path

import click

from amc_sweep.cli.options import grid_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def inspect(file: Path) -> None:
    """Print the classes, SNR labels, counts and scale of a recording.

    FILE is an npz file, a RadioML pickle, an HDF5 or MATLAB file, or a SigMF recording, archive or folder.
    """
    from amc_tasks.recordings.formats import open_recording
    from amc_tasks.recordings.summary import summarise

    click.echo(summarise(open_recording(file)))


@click.command()
@click.argument("grid", required=False)
@grid_options
@click.option("--out", default="extracted", type=click.Path(file_okay=False, path_type=Path), help="A folder.")
def extract(grid: str | None, cache: str, overrides: tuple[str, ...], out: Path) -> None:
    """Copy a grid's trained models and keys out of the cache, for use elsewhere.

    With no GRID, copy the arrays of every model and key in the cache, whichever release made them.
    """
    from amc_sweep import InputError

    try:
        for line in _of_grid(grid, overrides, cache, out) if grid else _of_cache(cache, overrides, out):
            click.echo(line)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from None


def _of_grid(grid: str, overrides: tuple[str, ...], cache: str, out: Path) -> Iterator[str]:
    from amc_sweep.planning.artifacts import cached_artifacts
    from amc_tasks.learning import extraction

    for cached in cached_artifacts(grid, overrides, cache, extraction.KINDS):
        stem = extraction.extract(cached, out)
        yield "  ".join([f"{stem}.*", *(f"{name}={value}" for name, value in cached.coordinates.items())])


def _of_cache(cache: str, overrides: tuple[str, ...], out: Path) -> list[str]:
    from amc_sweep import InputError
    from amc_sweep.planning.artifacts import all_artifacts
    from amc_tasks.learning.extraction import KINDS, save_arrays

    if overrides:
        raise InputError("--set changes a grid, and none was given")
    stems = [save_arrays(stage, *found, out) for stage in KINDS for found in all_artifacts(cache, stage)]
    if not stems:
        raise InputError(f"the cache {cache} holds no model or key")
    return [f"{stem}.npz" for stem in stems]
