"""Where the files of SigMF recordings are: side by side, in an archive, or in a folder of either.

Archives are listed here because the sigmf library takes each for a single recording, pairing the last
metadata with the first data, and holds a compressed one in memory.
"""

import json
import posixpath
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from amc_sweep import InputError

FORMAT = "SigMF"
META, DATA = ".sigmf-meta", ".sigmf-data"
_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


class Member(NamedTuple):
    size_bytes: int
    open: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()


def resolve(path: Path) -> Path:
    """The path to open: the metadata or archive for a SigMF data file or base name, else `path` itself."""
    if path.suffix == DATA and path.exists():
        for metadata in (path.with_suffix(META), Path(f"{path}{META}")):
            if metadata.exists():
                return metadata
        raise InputError(f"{path}: its metadata is missing; put {path.stem}{META} beside it")
    for suffix in ("", META, DATA + META, *_ARCHIVES):
        if (candidate := Path(f"{path}{suffix}")).exists():
            return candidate
    raise InputError(f"{path}: no such file or folder; check the path")


def sources(path: Path) -> list[Path]:
    """The metadata files and archives in a folder and below it, or else `path` alone."""
    if not path.is_dir():
        return [path]
    found = [
        member
        for member in sorted(path.rglob("*"))
        if member.name.endswith((META, *_ARCHIVES))
        and not member.is_dir()
        and not any(part.startswith(".") for part in member.relative_to(path).parts)
    ]
    if not found:
        raise InputError(
            f"{path}: this folder holds no SigMF recordings; for another format, "
            "name the file, or a pattern of files in an entry of `datasets`"
        )
    return found


def files(source: Path) -> list[Path]:
    """`source`, with its data file if it is metadata."""
    if not is_metadata(source):
        return [source]
    data = source.parent / data_name(source.name, parse(source, source.read_bytes()))
    if not data.is_file():
        raise InputError(f"{source}: its data file is missing; put {data.name} beside it")
    return [source, data]


def parse(name: object, text: bytes) -> dict[str, Any]:
    whole = json.loads(text)
    metadata: dict[str, Any] = whole.get("_metadata", whole)  # as an early version of the sigmf library wrote it
    if "core:datatype" not in metadata.get("global", {}):
        raise InputError(
            f"{name}: not the metadata of a SigMF recording, since it has no global core:datatype; "
            f"name a {META} file, an archive or their folder"
        )
    return metadata


def data_name(meta_name: str, metadata: dict[str, Any]) -> str:
    meta = PurePosixPath(meta_name)
    dataset: str = metadata["global"].get("core:dataset", meta.stem.removesuffix(DATA) + DATA)
    return posixpath.normpath(meta.parent / dataset)


@contextmanager
def members(source: Path) -> Iterator[dict[str, Member]]:
    """The files of one source, by name."""
    if is_metadata(source):
        meta, data = files(source)
        meta_name = meta.stem + META
        on_disk = {meta_name: meta, data_name(meta_name, parse(meta, meta.read_bytes())): data}
        yield {name: _file_member(file) for name, file in on_disk.items()}
    elif head(source).startswith(b"PK"):
        with zipfile.ZipFile(source) as zipped:
            yield {
                posixpath.normpath(entry.filename): Member(entry.file_size, partial(zipped.open, entry))
                for entry in zipped.infolist()
            }
    else:
        if not tarfile.is_tarfile(source) and not source.name.endswith(_ARCHIVES) and head(source)[257:262] != b"ustar":
            raise InputError(f"{source}: this is a compressed file; unpack it and name the file inside")
        with tarfile.open(source) as tar:
            yield _tar_members(tar)


def _file_member(file: Path) -> Member:
    return Member(file.stat().st_size, lambda: file.open("rb"))


def _tar_members(tar: tarfile.TarFile) -> dict[str, Member]:
    entries = [entry for entry in tar if entry.isfile()]
    # tarfile takes a cut between two members for the end, which would silently drop recordings.
    stream = cast(IO[bytes], tar.fileobj)
    stream.seek(tar.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("the archive has no end marker")
    extract = cast(Callable[[tarfile.TarInfo], IO[bytes]], tar.extractfile)
    return {posixpath.normpath(entry.name): Member(entry.size, partial(extract, entry)) for entry in entries}


def head(path: Path) -> bytes:
    """The leading bytes of a file, enough to tell its format."""
    with path.open("rb") as file:
        return file.read(512)


def is_metadata(source: Path) -> bool:
    return JSON_START.match(head(source)) is not None
