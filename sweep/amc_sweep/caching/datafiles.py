"""Users' data files: their digests, and local copies of those at a URL."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from amc_sweep.caching import record
from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.caching.storage import Folder, is_url, writing_whole
from amc_sweep.core.errors import InputError
from amc_sweep.core.nodes import Artifact, DataFile, Node, digest_of
from amc_sweep.core.watching import COPIES_PREFIX

PACK, UNPACK = f"{__name__}:pack", f"{__name__}:unpack"
_REMEMBER_FROM_BYTES = 2**26  # smaller files are simply hashed every time


def identify(location: str, members: Callable[[Path], Sequence[Path]], cache: Cache) -> DataFile:
    """Digest the data at a location. `members` lists the files that a local path stands for."""
    folder = Folder(location)
    paths = _remote_members(folder) if is_url(location) else [str(path) for path in members(Path(location))]
    try:
        with folder.reporting("read"):
            stamps = tuple((path, _stamp(folder, path)) for path in paths)
            digests = [_sha256(folder, path, stamp, cache) for path, stamp in stamps]
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or location} does not exist") from None
    if not digests:
        raise InputError(f"{location} holds no file")
    root = re.sub(r"/[^/]*[*{].*", "", folder.root) if not folder.exists() else folder.root
    if folder.fs.isdir(root):  # in a folder or a pattern, names can carry meaning
        digests += [path.removeprefix(root) for path in paths]
    return DataFile(location, digests[0] if len(digests) == 1 else digest_of(digests), stamps)


def require_unchanged(node: Node) -> None:
    """Called after a read, so that no other contents are ever stored under a file's digest."""
    for file in (value for value in node.arguments.values() if isinstance(value, DataFile)):
        folder = Folder(file.location)
        with suppress(FileNotFoundError):
            if all(_stamp(folder, path) == stamp for path, stamp in file.stamps):
                continue
        raise InputError(f"{file.location} changed while it was being read; submit again")
    for part in node.parts:
        if not isinstance(part, Artifact):
            require_unchanged(part)


def files_under(path: Path) -> list[Path]:
    return sorted(own for own in path.rglob("*") if own.is_file()) if path.is_dir() else [path]


def pack(path: Path, name: str) -> dict[str, NDArray[np.uint8]]:
    """The bytes of a file, or of a folder's files, by their paths in a copy called `name`."""
    return {str(name / own.relative_to(path)): np.fromfile(own, np.uint8) for own in files_under(path)}


def unpack(packed: Mapping[str, NDArray[np.uint8]]) -> Path:
    """A copy of what `pack` was given, which lasts as long as this process."""
    folder = Path(
        _copies().name, digest_of({name: hashlib.sha256(own.data).hexdigest() for name, own in packed.items()})
    )
    for name, content in packed.items():
        with writing_whole(folder / name) as file:
            file.write(content.data)
    return folder / Path(next(iter(packed))).parts[0]


@cache
def _copies() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=COPIES_PREFIX)


def local_copy(file: DataFile) -> Path:
    if not is_url(file.location):
        return Path(file.location)
    return Path(_download(file).name, file.location.rpartition("/")[2])


@cache
def _download(file: DataFile) -> TemporaryDirectory[str]:
    folder, copy = Folder(file.location), TemporaryDirectory(prefix=COPIES_PREFIX)
    with folder.reporting("read"):
        for path in _remote_members(folder):
            target = Path(copy.name, path.removeprefix(folder.root.rpartition("/")[0] + "/"))
            target.parent.mkdir(parents=True, exist_ok=True)
            folder.fs.get_file(path, str(target))
    return copy


def _remote_members(folder: Folder) -> list[str]:
    """All objects under a prefix, or else those that differ from the name only in their extension."""
    parent, _, name = folder.root.rpartition("/")
    with folder.reporting("read"):
        if folder.fs.isdir(folder.root):
            return sorted(folder.fs.find(folder.root))
        siblings = folder.fs.find(parent, maxdepth=1)
    found = sorted(path for path in siblings if Path(path).stem in (name, Path(name).stem))
    if not found:
        raise InputError(f"{folder.location} does not exist")
    return found


def _stamp(folder: Folder, path: str) -> str:
    """A file's size, inode and both change times, or an object's size and ETag."""
    if not folder.is_local:
        return f"{folder.fs.size(path)} {folder.fs.ukey(path)}"
    found = os.stat(path)  # noqa: PTH116 (a data set may have 100,000 files)
    return f"{found.st_size} {found.st_ino} {found.st_mtime_ns} {found.st_ctime_ns} {path}"


def _sha256(folder: Folder, path: str, stamp: str, cache: Cache) -> str:
    if int(stamp.partition(" ")[0]) < _REMEMBER_FROM_BYTES:
        return hashlib.sha256(Path(path).read_bytes() if folder.is_local else folder.fs.cat_file(path)).hexdigest()
    if found := cache.read(memo := f"{FORMAT}/digests/{digest_of(stamp)}"):
        return str(found[0].notes["sha256"])
    with folder.fs.open(path) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    cache.folder.create(memo, record.pack({}, {}, {"sha256": digest}))
    return digest
