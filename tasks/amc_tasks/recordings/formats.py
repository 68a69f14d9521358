"""Opens a file of frames with the reader that its leading bytes call for."""

import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from amc_sweep import InputError
from amc_sweep.core.errors import unknown
from amc_tasks.recordings import patterns, raw, sigmf_files
from amc_tasks.recordings.arrays import Contents, in_memory
from amc_tasks.recordings.described import assembled
from amc_tasks.recordings.layout import Layout
from amc_tasks.recordings.names import canonical
from amc_tasks.recordings.recording import Recording, reading
from amc_tasks.recordings.side_files import SideFiles

if TYPE_CHECKING:  # cache keys follow import statements, and must cover the readers
    from amc_tasks.recordings import hdf5, matlab5, matlab73, npz, pickles, sigmf, tensors, text  # noqa: F401

Reader = Callable[[Path], Mapping[str, Any]]  # a user's own: a file's arrays, by name

_SAMPLE = rb"[-+]?[\d.]+([eE][-+]?\d+)?"
# A reader is a module with FORMAT and contents(path), imported only when a file needs it.
_READERS = (
    (rb"(?s)MATLAB.{118}\x00\x02IM", "matlab73"),  # by the version field, since the text varies
    (rb"MATLAB", "matlab5"),
    (rb"\x89HDF", "hdf5"),
    (rb"\x93NUMPY", "raw"),
    (rb"PK(\x03\x04|\x05\x06)", "npz"),
    (sigmf_files.JSON_START.pattern, "sigmf"),
    (rb"(?s).{257}ustar|\x1f\x8b|\xfd7zXZ|BZh", "sigmf"),  # tar, plain or compressed
    (rb"\x80[\x02-\x05]|\([a-zA-Z(]|[}\]]|c[\w.]+\r?\n", "pickles"),
    (rb'(\xef\xbb\xbf)?[\s"(]*' + _SAMPLE + rb"\s*[-+]\s*" + _SAMPLE + rb"[ij]", "text"),
)


def open_recording(
    path: Path,
    frame_length: int | None = None,
    entry: str = "{}",
    side_files: Sequence[tuple[str, Path]] = (),
    reader: Reader | None = None,
) -> Recording:
    """Read the labels of a file, of the files that fit a pattern, or of a folder of SigMF recordings.

    A `frame_length` below the file's own keeps the first samples of each frame. Captures and SigMF annotations are cut
    into consecutive frames. `entry` is the JSON of a `Layout`, and `side_files` are the files that it names.
    """
    if frame_length is not None and frame_length < 1:
        raise InputError(f"{path}: a frame cannot have {frame_length} samples; use a positive frame length")
    layout = Layout(**json.loads(entry), side_files=dict(side_files))
    recording = _read(path, layout, reader, frame_length)
    for old in (old for old in layout.rename if canonical(old) not in layout.names_seen):
        raise InputError(f"{path}: in `rename`, {unknown('class', old, sorted(layout.names_seen))}")
    return recording


def _read(path: Path, layout: Layout, reader: Reader | None, frame_length: int | None) -> Recording:
    with reading(path, "a recording"):
        files = patterns.matches(path) if patterns.is_pattern(path) else {sigmf_files.resolve(path): {}}
        if not reader and _is_sigmf(next(iter(files)), layout):
            from amc_tasks.recordings import sigmf

            with reading(path := path if patterns.is_pattern(path) else next(iter(files)), sigmf.FORMAT):
                return sigmf.load(path, files, layout, frame_length)
        if layout.header_bytes and not layout.dtype:
            raise InputError(f"{path}: header_bytes is for headerless samples, which need a dtype too")
        opener, sides = partial(_opened, layout=layout, reader=reader), SideFiles(layout, contents_of, len(files) > 1)
        return assembled(path, files, layout, opener, sides, frame_length)


def files_of(path: Path, may_be_sigmf: bool = True) -> list[Path]:
    """Every file whose bytes decide the frames or labels, sorted. It reads no samples."""
    with reading(path, "a recording"):
        named = list(patterns.matches(path)) if patterns.is_pattern(path) else [sigmf_files.resolve(path)]
        if not may_be_sigmf or not (named[0].is_dir() or sigmf_files.is_metadata(named[0])):
            return named
    found = set()
    for source in (source for own in named for source in sigmf_files.sources(sigmf_files.resolve(own))):
        with reading(source, sigmf_files.FORMAT):
            found.update(sigmf_files.files(source))
    return sorted(found)


def contents_of(path: Path) -> tuple[str, Contents]:
    """A file's format and its arrays."""
    if (name := reader_of(path)) == "sigmf":
        raise InputError(f"{path}: SigMF and archives cannot be mixed with other files")
    module = import_module(f"{__package__}.{name}")
    with reading(path, module.FORMAT):
        return module.FORMAT, module.contents(path)


def reader_of(path: Path) -> str:
    if path.is_dir():
        return "sigmf"
    head = sigmf_files.head(path)
    if head.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: this is a Git LFS pointer, with no frames in it; fetch the file with `git lfs pull`")
    for signature, reader in _READERS:
        if re.match(signature, head):
            return _zipped(path) if reader == "npz" else reader
    if not head:
        raise InputError(f"{path}: the file is empty or truncated; copy it again")
    raise InputError(
        f"{path}: no known format starts with {head[:16]!r}; use npz, npy, a RadioML pickle, HDF5, MATLAB, PyTorch, "
        "SigMF or a CSV of a+bi samples. For headerless samples, give their `dtype` in an entry of `datasets`"
    )


def _is_sigmf(path: Path, layout: Layout) -> bool:
    return path.name.endswith(sigmf_files.META) or path.is_dir() or (not layout.dtype and reader_of(path) == "sigmf")


def _opened(path: Path, layout: Layout, reader: Reader | None) -> tuple[str, Contents]:
    if reader:
        arrays = reader(path)
        if not isinstance(arrays, Mapping):
            raise InputError(
                f"a reader must return a dict of arrays, such as {{'X': …, 'y': …}}, not a {type(arrays).__name__}"
            )
        return "a plugin's", Contents(list(arrays), lambda name: in_memory(np.asarray(arrays[name])))
    if layout.dtype:
        if re.match(rb"MATLAB|\x89HDF|\x93NUMPY|PK\x03\x04|version https", sigmf_files.head(path)):
            raise InputError(f"{path}: this file has a header, and `dtype` is for those that have none; remove it")
        return f"headerless {layout.dtype}", raw.headerless(path, layout.dtype, layout.header_bytes)
    return contents_of(path)


def _zipped(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if any(name.endswith("/data.pkl") for name in names) and any(name.endswith("/version") for name in names):
        return "tensors"
    return "npz" if all(name.endswith(".npy") and "/" not in name for name in names) else "sigmf"
