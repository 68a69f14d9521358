"""How a data set is laid out, as an entry of a grid's `datasets` says. With no entry, all is left to be recognised."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from amc_sweep import InputError
from amc_tasks.recordings.names import canonical

NONE = "none"  # as `snr`: the set has no SNR labels
_SIDE_FILE = re.compile(r"(?P<file>.+\.(?:csv|tsv|txt|npy|npz|mat|h5|hdf5))(?::(?P<part>.+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """`labels`, `snr` and `id` each name an array, a file, or FILE:COLUMN. `side_files` has those files' paths."""

    frames: str | None = None
    labels: str | None = None
    snr: str | None = None
    id: str | None = None
    classes: str | Sequence[str] | Mapping[str, str] | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    dtype: str | None = None
    header_bytes: str | None = None
    side_files: Mapping[str, Path] = field(default_factory=dict)
    names_seen: set[str] = field(default_factory=set)  # by `spelt`, before renaming

    def spelt(self, name: str) -> str:
        """A class's name in the studies."""
        self.names_seen.add(canonical(name))
        renamed = {canonical(old): new for old, new in self.rename.items()}
        return canonical(renamed.get(canonical(name), name))

    def require_only(self, fields: Sequence[str], path: Path, format: str) -> None:
        """Refuse an entry that says what cannot apply to a format."""
        for name in ("frames", "labels", "snr", "id", "classes", "dtype", "header_bytes"):
            if name not in fields and getattr(self, name) is not None:
                raise InputError(f"{path}: `{name}` does not apply to {format}; remove that line")


def side_file(text: object) -> tuple[str, str | None] | None:
    """The file and its column or array, if a field names a file.

    >>> side_file("tags.csv:mode"), side_file("y.npy"), side_file("Y_train")
    (('tags.csv', 'mode'), ('y.npy', None), None)
    """
    match = _SIDE_FILE.fullmatch(text) if isinstance(text, str) else None
    return (match["file"], match["part"]) if match else None
