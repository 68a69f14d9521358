"""Where figures, reports and tables go, and what they may replace."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from amc_sweep.caching.storage import is_url, locate, writing_whole
from amc_sweep.core.errors import InputError
from amc_sweep.results.reader import read_root

MAKER = "amc-sweep, from result"
_SEARCHED_BYTES = 2**20  # at each end of a file, where formats keep their metadata
_LONGEST_NAME = 120


def maker(attributes: Mapping[str, Any]) -> str:
    """What our files carry in their metadata."""
    return f"{MAKER} {attributes.get('identity', '')}"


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


def carries(path: Path, mark: str) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(_SEARCHED_BYTES)
            file.seek(max(0, path.stat().st_size - _SEARCHED_BYTES))
            return mark.encode() in start or mark.encode() in file.read()
    except OSError:
        return False


def check_replaceable(path: Path, force: bool, mark: str = MAKER) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a file; choose another --out")
    if path.exists() and not force and not carries(path, mark):
        raise InputError(f"{path} exists and is not this command's work; choose another --out, or add --force")


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    try:
        with writing_whole(path) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
