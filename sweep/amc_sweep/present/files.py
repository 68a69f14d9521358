"""Where figures, reports, tables and models go, and what they may replace."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from amc_sweep.caching.storage import is_url, locate, relative_to, writing_whole
from amc_sweep.core.errors import InputError
from amc_sweep.core.watching import file_digest
from amc_sweep.results.reader import read_root

RECORD = ".amc-sweep-written.json"  # in each folder: the files that we wrote there, for what, and their digests
_RECORD_VERSION = 1
_LONGEST_NAME = 120


def maker(attributes: Mapping[str, Any]) -> str:
    """What our files carry in their metadata."""
    return f"amc-sweep, from result {attributes.get('identity', '')}"


def destination(result: str, out: str | None, ending: str) -> Path:
    """`out`, or by default beside the result. For a result at a URL, that is in the working directory."""
    if out is None:
        name = Path(result).name.removesuffix(".zarr") + ending
        out = name if is_url(result) else str(Path(result).with_name(name))
    if is_url(path := locate(out)):
        raise InputError(f"--out must be on this machine, not {out}")
    real = Path(path).resolve()
    for folder in (real, *real.parents):
        if read_root(str(folder)):
            raise InputError(f"{out} is inside the result {folder}; choose another --out")
    return Path(path)


def file_name(words: str) -> str:
    """Safe on any system. Words that had to change get a digest, so that two names stay two.

    >>> file_name("eve_vs_power"), file_name("../a")
    ('eve_vs_power', '_a-61b4c98b')
    """
    safe = re.sub(r"^\.+/*|[^\w.,=+-]+", "_", words, flags=re.ASCII)[:_LONGEST_NAME]
    return safe if safe == words else f"{safe}-{sha256(words.encode()).hexdigest()[:8]}"


class Outputs:
    """Writes files for the result or cache at `source`. It replaces only its own, and only if they are unchanged."""

    def __init__(self, source: str, force: bool) -> None:
        self._source, self._force = source, force

    def write(self, contents: Mapping[Path, bytes]) -> None:
        """All of them, or none if any would replace a file that it must not."""
        for path, content in contents.items():
            if file_digest(str(path)) != sha256(content).hexdigest():
                self._require_replaceable(path)
        for path, content in contents.items():
            with self.writing(path) as file:
                file.write(content)

    def _require_replaceable(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file; choose another --out")
        if not path.exists() or self._force:
            return
        entry = _entries(path.parent).get(path.name)
        if entry is None:
            cause = "is not this command's work"
        elif entry["source"] != self._seen_from(path):
            cause = f"was written for {entry['source']}"
        elif file_digest(str(path)) not in entry["digests"]:
            cause = "has been changed since this command wrote it"
        else:
            return
        raise InputError(f"{path} exists and {cause}; choose another --out, or add --force")

    @contextmanager
    def writing(self, path: Path) -> Iterator[IO[bytes]]:
        """Writing again what a file already holds is always allowed, and does not make the file ours."""
        try:
            with writing_whole(path) as file:
                yield file
                file.flush()
                old, new = file_digest(str(path)), file_digest(file.name)
                if new != old or self._force:
                    self._require_replaceable(path)
                    # Both are recorded, since a kill may come before the new file takes the old one's place.
                    own = {"source": self._seen_from(path), "digests": [new, *[old] * (not self._force)]}
                    content = {"format_version": _RECORD_VERSION, "files": _entries(path.parent) | {path.name: own}}
                    with writing_whole(path.with_name(RECORD)) as record:
                        record.write(json.dumps(content, indent=1).encode())
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from error

    def _seen_from(self, path: Path) -> str:
        return relative_to(self._source, str(path.parent))


def written_by_us(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(_entries(folder)) if (folder / name).is_file()]


def _entries(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, KeyError):  # without its record, no file counts as ours
        return dict(json.loads((folder / RECORD).read_text())["files"])
    return {}
