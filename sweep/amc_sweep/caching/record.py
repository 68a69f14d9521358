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

ABOUT = "about"  # among the notes of a kept artifact: what it is, and how it was made
_DIGEST_LINE, _ALIGNMENT, _LONGEST_ARRAY_HEADER = 65, 64, 4096  # bytes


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
    line = json.dumps(header | ({"timings": timings} if timings else {})).encode()
    line += b" " * (-(len(line) + _DIGEST_LINE + 1) % _ALIGNMENT) + b"\n"  # so that the first array needs no copy
    return b"".join([_sha256(line).encode(), b"\n", line, *saved.values()])


def read_header(file: IO[bytes]) -> Header | None:
    """None if the header is damaged or the file is not as long as the header says."""
    digest, line = file.read(_DIGEST_LINE), file.readline()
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
    arrays, start = {}, file.tell()
    for name, size, digest in header.entries:
        saved = memoryview(content)[start : start + size]
        if _sha256(saved) != digest:
            return None
        arrays[name], start = _view(saved), start + size
    return header, arrays


def _view(saved: memoryview) -> NDArray[Any]:
    """An array on a file's own bytes. It is read-only, as workers share it between batches."""
    start = io.BytesIO(saved[:_LONGEST_ARRAY_HEADER])
    np.lib.format.read_magic(start)
    shape, _, dtype = np.lib.format.read_array_header_1_0(start)
    array = np.require(np.frombuffer(saved, dtype, offset=start.tell()).reshape(shape), requirements="A")
    array.flags.writeable = False
    return array


def _save(array: ArrayLike) -> memoryview:
    file = io.BytesIO()
    np.save(file, np.asarray(array, order="C"), allow_pickle=False)
    return file.getbuffer()


def _sha256(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()
