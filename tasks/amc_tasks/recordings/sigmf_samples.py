"""The samples of one SigMF recording.

The sigmf library decodes and scales them. They are located here, because its `read_samples` ignores
core:offset and the headers of later captures.
"""

import io
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from sigmf.sigmffile import SigMFFile, dtype_info

from amc_sweep import InputError
from amc_tasks.recordings import sigmf_files
from amc_tasks.recordings.bands import Band
from amc_tasks.recordings.recording import BLOCK_BYTES, IMPLAUSIBLE_MAGNITUDE, Rows

_NUMPYS = {"complex64": "cf32_le", "complex128": "cf64_le", "int16": "ci16_le", "int8": "ci8"}


class Dataset:
    """The data file `member` of `source`. Samples are counted from the start of that file."""

    def __init__(self, name: str, source: Path, member: str, size_bytes: int, metadata: dict[str, Any]) -> None:
        self.name, self.source, self.member, self.metadata = name, source, member, metadata
        fields, captures = metadata["global"], metadata.get("captures", [])
        self._datatype = _datatype(name, fields)
        self._sample_bytes: int = dtype_info(self._datatype)["sample_size"]
        self._offset: int = fields.get("core:offset", 0)
        ordered = sorted((self._start(capture), capture.get("core:header_bytes", 0)) for capture in captures)
        starts = [0, *(start for start, _ in ordered)]
        self._header_bytes_before = [0, *accumulate(header_bytes for _, header_bytes in ordered)]
        other_bytes = self._header_bytes_before[-1] + fields.get("core:trailing_bytes", 0)
        self._sample_count, spare_bytes = divmod(size_bytes - other_bytes, self._sample_bytes)
        if spare_bytes or self._sample_count < starts[-1]:
            raise self._truncated("ends within a sample" if spare_bytes else "ends before its last capture")
        self._edges = [*starts, self._sample_count]

    def span(self, annotation: dict[str, Any]) -> tuple[int, int]:
        """The first sample and the one past the last. Without a count it runs to the end of its capture."""
        start = self._start(annotation)
        if "core:sample_count" in annotation:
            stop = start + self._whole_number(annotation, "core:sample_count")
        else:
            stop = max(start + 1, self._edges[self._capture(start) + 1])
        if stop > self._sample_count:
            raise self._truncated(f"has {self._sample_count} samples, but an annotation needs {stop}")
        return start, stop

    def band(self, annotation: dict[str, Any]) -> Band:
        captures = sorted(self.metadata.get("captures", []), key=self._start)[: self._capture(self._start(annotation))]
        centre_hz = captures[-1].get("core:frequency") if captures else None
        return Band.of(self.name, annotation, self.metadata["global"].get("core:sample_rate"), centre_hz)

    def frames(self, stream: IO[bytes], starts: Rows, length: int, band: Band) -> Iterator[NDArray[np.complex64]]:
        if band == Band():
            yield from self._windows(stream, starts, length)
            return
        reach = len(taps := band.taps()) // 2
        for start in starts.tolist():  # with the samples around it, and zeros beyond the recording
            first, stop = max(0, start - reach), min(self._sample_count, start + length + reach)
            window = next(self._windows(stream, np.array([first]), stop - first))
            padded = np.pad(window, ((0, 0), (first - start + reach, start + length + reach - stop)))
            yield band.isolate(padded, np.array([start - reach]), taps)

    def _windows(self, stream: IO[bytes], starts: Rows, length: int) -> Iterator[NDArray[np.complex64]]:
        step = max(1, BLOCK_BYTES // (length * self._sample_bytes))
        decoder = SigMFFile(global_info={"core:datatype": self._datatype})
        for first in range(0, len(starts), step):
            buffer = io.BytesIO()
            for start in starts[first : first + step].tolist():
                buffer.writelines(self._bytes(stream, start, start + length))
            decoder.set_data_file(data_buffer=buffer, skip_checksum=True)
            frames = decoder.read_samples().reshape(-1, length)
            self._refuse_misdeclared(frames)
            yield frames

    def _bytes(self, stream: IO[bytes], start: int, stop: int) -> Iterator[bytes]:
        while start < stop:
            capture = self._capture(start)
            end = min(stop, self._edges[capture + 1])
            stream.seek(start * self._sample_bytes + self._header_bytes_before[capture])
            yield stream.read((end - start) * self._sample_bytes)
            start = end

    def _refuse_misdeclared(self, frames: NDArray[np.complex64]) -> None:
        # Read as float32, the low half of a float64 is huge a quarter of the time or more, or else,
        # for values as short as an ADC's, always zero. In a little-endian file it lands in I.
        huge = np.isfinite(frames) & (np.abs(frames) > IMPLAUSIBLE_MAGNITUDE)
        only_q = self._datatype == "cf32_le" and frames.imag.any() and not frames.real.any()
        if huge.any() or only_q:
            raise InputError(
                f"{self.name}: the samples make no sense as {self._datatype}; correct core:datatype.\n"
                "The usual cause is complex128 written to the file, which is cf64_le."
            )

    def _capture(self, sample: int) -> int:
        return bisect_right(self._edges, sample, hi=len(self._edges) - 1) - 1

    def _start(self, entry: dict[str, Any]) -> int:
        start = self._whole_number(entry, "core:sample_start")
        if start < self._offset:
            raise InputError(
                f"{self.name}: core:sample_start {start} lies before core:offset {self._offset}; "
                "if the indices count from the start of the data file, remove core:offset"
            )
        return start - self._offset

    def _whole_number(self, entry: dict[str, Any], key: str) -> int:
        value = entry.get(key)
        if not isinstance(value, int | float) or value < 0 or value % 1:
            raise InputError(f"{self.name}: {key} is {value!r}; write it as a whole number of samples")
        return int(value)

    def _truncated(self, fault: str) -> InputError:
        return InputError(
            f"{self.name}: the data {fault}.\n"
            f"It is truncated, or is not {self._datatype}; copy it again or correct core:datatype."
        )


def datasets(source: Path, datatype: str | None = None) -> Iterator[Dataset]:
    """The recordings in a metadata file or an archive, by name. `datatype` overrules the one that they declare."""
    with sigmf_files.members(source) as members:
        texts = {
            name: member.read()
            for name, member in members.items()
            if name.endswith(sigmf_files.META) and not PurePosixPath(name).name.startswith(".")
        }
    if not texts:
        raise InputError(f"{source}: this archive holds no SigMF recording; unpack it and name the file inside")
    for meta_name, text in sorted(texts.items()):
        name = str(source) if meta_name == source.name else f"{source} ({meta_name})"
        metadata = sigmf_files.parse(name, text)
        if datatype:
            metadata["global"]["core:datatype"] = _NUMPYS.get(datatype.lower(), datatype)
        member = sigmf_files.data_name(meta_name, metadata)
        if member not in members:
            raise InputError(f"{name}: its data file is missing; add {member} to the archive")
        yield Dataset(name, source, member, members[member].size_bytes, metadata)


def _datatype(name: str, fields: dict[str, Any]) -> str:
    datatype, channels = str(fields["core:datatype"]), fields.get("core:num_channels", 1)
    faults = [f"is real-valued ({datatype})"] if datatype.startswith("r") else []
    faults += [f"has {channels} channels"] if channels != 1 else []
    if faults:
        raise InputError(f"{name}: this recording {' and '.join(faults)}; export one channel of complex samples")
    if not re.fullmatch(r"c(f32|f64|[iu]16|[iu]32)_[lb]e|c[iu]8(_[lb]e)?", datatype):
        raise InputError(
            f"{name}: core:datatype {datatype!r} is not valid; write one such as cf32_le or ci16_be, "
            "or give the true `dtype` in an entry of `datasets`"
        )
    return datatype
