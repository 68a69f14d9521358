"""Open a file of frames with the reader that its leading bytes call for."""

import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from amc_sweep import InputError
from amc_tasks.recordings import sigmf_files
from amc_tasks.recordings.recording import Recording, reading

if TYPE_CHECKING:  # cache keys follow import statements, and must cover the readers
    from amc_tasks.recordings import hdf5, matlab5, matlab73, npz, pickles, sigmf  # noqa: F401

# A reader is a module with FORMAT and load(path, frame_length), imported only when a file needs it.
_READERS = (
    (rb"(?s)MATLAB.{118}\x00\x02IM", "matlab73"),  # by the version field, since the text varies
    (rb"MATLAB", "matlab5"),
    (rb"\x89HDF", "hdf5"),
    (rb"PK(\x03\x04|\x05\x06)", "npz"),
    (sigmf_files.JSON_START.pattern, "sigmf"),
    (rb"(?s).{257}ustar|\x1f\x8b|\xfd7zXZ|BZh", "sigmf"),  # tar, plain or compressed
    (rb"\x80[\x02-\x05]|\([a-zA-Z(]|[}\]]|c[\w.]+\n", "pickles"),
)


def open_recording(path: Path, frame_length: int | None = None) -> Recording:
    """Read the labels of a file, or of a folder of SigMF recordings.

    A `frame_length` below the file's own keeps the first samples of each frame, and cuts SigMF
    annotations into consecutive frames.
    """
    if frame_length is not None and frame_length < 1:
        raise InputError(f"{path}: a frame cannot have {frame_length} samples; use a positive frame length")
    with reading(path, "a recording"):
        path = sigmf_files.resolve(path)
        name = _reader_of(path)
    reader = import_module(f"{__package__}.{name}")
    with reading(path, reader.FORMAT):
        recording: Recording = reader.load(path, frame_length)
    return recording


def files_of(path: Path) -> list[Path]:
    """Every file whose bytes decide the frames or labels, sorted. It reads no samples."""
    with reading(path, "a recording"):
        sources = sigmf_files.sources(sigmf_files.resolve(path))
    found = set()
    for source in sources:
        with reading(source, sigmf_files.FORMAT):
            found.update(sigmf_files.files(source))
    return sorted(found)


def _reader_of(path: Path) -> str:
    if path.is_dir():
        return "sigmf"
    head = sigmf_files.head(path)
    for signature, reader in _READERS:
        if re.match(signature, head):
            return "sigmf" if reader == "npz" and _zips_sigmf(path) else reader
    cause = f"no known format starts with {head[:16]!r}" if head else "the file is empty or truncated"
    raise InputError(f"{path}: {cause}; use npz, a RadioML pickle, HDF5, MATLAB or SigMF")


def _zips_sigmf(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith(sigmf_files.META) for name in archive.namelist())
