"""The commands that the studies add to `sweep`. Heavy imports wait until one runs, to keep --help quick."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def inspect(file: Path) -> None:
    """Print the classes, SNR labels, counts and scale of a recording.

    FILE is an npz file, a RadioML pickle, an HDF5 or MATLAB file, or a SigMF recording, archive or folder.
    """
    from amc_tasks.recordings.formats import open_recording
    from amc_tasks.recordings.summary import summarise

    click.echo(summarise(open_recording(file)))
