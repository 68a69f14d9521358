"""The commands that the studies add to `sweep`. Heavy imports wait until one runs, to keep --help quick."""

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
@click.argument("grid")
@grid_options
@click.option("--out", default="extracted", type=click.Path(file_okay=False, path_type=Path), help="A folder.")
def extract(grid: str, cache: str, overrides: tuple[str, ...], out: Path) -> None:
    """Copy a grid's trained models and keys out of the cache, for use elsewhere."""
    from amc_sweep import InputError
    from amc_sweep.planning.artifacts import cached_artifacts
    from amc_tasks.learning import extraction

    for cached in cached_artifacts(grid, overrides, cache, extraction.KINDS):
        try:
            stem = extraction.extract(cached, out)
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}") from None
        click.echo("  ".join([f"{stem}.*", *(f"{name}={value}" for name, value in cached.coordinates.items())]))
