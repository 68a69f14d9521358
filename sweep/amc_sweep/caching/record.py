"""The format of a cache file: a checksum line, a JSON line, then arrays as NumPy saves them."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amc_sweep.core.nodes import digest_of


@dataclass(frozen=True)
class Header:
    lineage: dict[str, str]  # the checksum of every artifact upstream, by its cache key
    notes: dict[str, Any]
    entries: list[tuple[str, int, str]]  # each array's name, bytes and digest
    timings: Sequence[str] = ()  # the arrays that hold times

    @property
    def checksum(self) -> str:
        """Identifies the values. Timings are left out, so that a faithful rebuild has the same one."""
        return digest_of([entry for entry in self.entries if entry[0] not in self.timings])


def pack(
    arrays: Mapping[str, ArrayLike], lineage: dict[str, str], notes: dict[str, Any], timings: Sequence[str] = ()
) -> bytes:
    saved = {name: _save(array) for name, array in arrays.items()}
    header = {
        "lineage": lineage,
        "notes": notes,
        "entries": [(n, len(data), _sha256(data)) for n, data in saved.items()],
    }
    line = json.dumps(header | ({"timings": timings} if timings else {})).encode() + b"\n"
    return b"".join([_sha256(line).encode(), b"\n", line, *saved.values()])


def read_header(file: IO[bytes]) -> Header | None:
    """None if the header is damaged or the file is not as long as the header says."""
    digest, line = file.read(65), file.readline()
    if digest != _sha256(line).encode() + b"\n":
        return None
    header = Header(**json.loads(line))
    start = file.tell()
    complete = file.seek(0, io.SEEK_END) == start + sum(size for _, size, _ in header.entries)
    file.seek(start)
    return header if complete else None


def unpack(content: bytes) -> tuple[Header, dict[str, NDArray[Any]]] | None:
    """None if any byte is damaged."""
    file = io.BytesIO(content)
    header = read_header(file)
    if header is None:
        return None
    arrays = {}
    for name, size, digest in header.entries:
        if _sha256(memoryview(content)[file.tell() : file.tell() + size]) != digest:
            return None
        arrays[name] = np.load(file, allow_pickle=False)
        arrays[name].flags.writeable = False  # workers share them between batches
    return header, arrays


def _save(array: ArrayLike) -> memoryview:
    file = io.BytesIO()
    np.save(file, np.asarray(array, order="C"), allow_pickle=False)
    return file.getbuffer()


def _sha256(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()
