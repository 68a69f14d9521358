"""A folder on a file system or at a URL, whose files appear whole or not at all."""

import errno
import os
import re
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

import fsspec

from amc_sweep.core.errors import InputError, SweepError

PARTIAL = ".partial"
_LONGEST_STEM = 50  # characters, so that a draft's name fits wherever the file's own does
_S3_OPTIONS = {
    "use_listings_cache": False,  # other processes write here too
    "config_kwargs": {"connect_timeout": 5, "retries": {"max_attempts": 2}},
}


def is_url(location: str) -> bool:
    return "://" in location


def locate(text: str, folder: str = ".", follow_link: bool = True) -> str:
    """The absolute form of a path or URL as a user typed it. A link stands for its target, unless its name matters."""
    if not is_url(text):
        path = Path(folder, os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on an unknown user)
        return str(path.resolve() if follow_link or path.name == ".." else path.parent.resolve() / path.name)
    if urlsplit(text).password:
        raise InputError("a URL must not hold a secret; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    if text.startswith("file://"):
        return locate(text.removeprefix("file://"), folder, follow_link)
    if re.search(r"::|[*?\[]", urlsplit(text).path) or "::" in text.partition("://")[0]:
        raise InputError(f"{text}: a URL cannot hold ::, *, ? or [, which storage libraries read as commands")
    return text.rstrip("/")


def relative_to(location: str, folder: str) -> str:
    """A way to name a location that stays true if it moves together with a folder."""
    return location if is_url(location) or is_url(folder) else os.path.relpath(location, folder)


class Folder:
    """If `shared`, whoever may use the folder itself may use all that is made in it, whatever the maker's umask."""

    def __init__(self, location: str, shared: bool = False) -> None:
        self.location, self._is_shared = location, shared
        self.is_local = not is_url(location)
        self.options = _S3_OPTIONS if location.startswith("s3://") else {}
        if self.is_local:  # not by `url_to_fs`, which would cut a path at "::"
            self.fs, self.root = fsspec.filesystem("file"), location.rstrip("/")
            return
        try:
            self.fs, self.root = fsspec.url_to_fs(location, **self.options)
        except ImportError:
            raise InputError(f"{location} needs a driver; for S3, install the extra [s3]") from None
        except ValueError as error:
            raise InputError(f"cannot use {location}: {error}") from None

    def path(self, name: str) -> str:
        return f"{self.root}/{name}".rstrip("/") or "/"

    @contextmanager
    def reporting(self, verb: str) -> Iterator[None]:
        """Turn whatever the storage raises into one line that names the place and the cause."""
        try:
            yield
        except (FileNotFoundError, SweepError, MemoryError):
            raise
        except Exception as error:
            if self.is_local and not isinstance(error, OSError):
                raise
            cause = getattr(error, "strerror", None) or error
            raise SweepError(f"cannot {verb} {self.location}: {cause}") from error

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """For reading the start of a file."""
        with self.reporting("read"), self.fs.open(self.path(name), block_size=2**16) as file:
            yield file

    def read(self, name: str) -> bytes | None:
        with suppress(FileNotFoundError), self.reporting("read"):
            content: bytes = self.fs.cat_file(self.path(name))
            return content
        return None

    def exists(self, name: str = "") -> bool:
        with self.reporting("read"):
            return bool(self.fs.exists(self.path(name)))

    def names(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError), self.reporting("read"):
            return sorted(path.rpartition("/")[2] for path in self.fs.ls(self.path(folder), detail=False))
        return []

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Bytes in each file below a folder, by its name from the root."""
        with self.reporting("read"):
            found = self.fs.find(self.path(folder), detail=True)
        return {path.removeprefix(f"{self.root}/"): info["size"] for path, info in found.items()}

    def create(self, name: str, content: bytes) -> bool:
        """Write a file unless it exists, and say whether this call did."""
        try:
            with self.reporting("write to"):
                try:
                    self._write(name, content, exclusive=True)
                except OSError as error:
                    # S3 answers a failed precondition with EINVAL.
                    if error.errno in (errno.EEXIST, errno.EINVAL, None) and self.exists(name):
                        return False
                    raise
        except FileNotFoundError as error:
            raise SweepError(f"cannot write to {self.location}: {error.strerror or error}") from error
        return True

    def replace(self, name: str, content: bytes) -> None:
        with self.reporting("write to"):
            self._write(name, content, exclusive=False)

    def remove(self, name: str = "") -> None:
        with suppress(FileNotFoundError), self.reporting("write to"):
            self.fs.rm(self.path(name), recursive=True)

    def _write(self, name: str, content: bytes, exclusive: bool) -> None:
        if not self.is_local:
            self.fs.pipe_file(self.path(name), content, mode="create" if exclusive else "overwrite")
            return
        target = Path(self.path(name))
        mode = self._make_shared_folder(target.parent) if self._is_shared else None
        with writing_whole(target, exclusive) as file:
            file.write(content)
            if mode is not None:
                _allow(Path(file.name), mode & 0o444)

    def _make_shared_folder(self, folder: Path) -> int:
        """Returns the permissions that the root passes down."""
        if folder == Path(self.root):
            folder.mkdir(parents=True, exist_ok=True)
            return stat.S_IMODE(folder.stat().st_mode) & ~stat.S_ISVTX
        mode = self._make_shared_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir()
            _allow(folder, mode)
        return mode


def _allow(path: Path, mode: int) -> None:
    with suppress(OSError):  # mounted drives may have no permissions
        if mode & ~(present := path.stat().st_mode):
            path.chmod(stat.S_IMODE(present) | mode)


@contextmanager
def writing_whole(target: Path, exclusive: bool = False, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A local file that appears whole or not at all. If `exclusive`, one that exists raises FileExistsError."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name[:_LONGEST_STEM]}.{uuid.uuid4().hex}{PARTIAL}")
    try:
        partial.touch(mode)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if exclusive:
            _link(partial, target)
        else:
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError as error:
        # Mounted drives may have no hard links. Checksums then settle the rare race.
        if error.errno not in (errno.EPERM, errno.ENOTSUP, errno.ENOSYS) or target.exists():
            raise
        source.rename(target)
