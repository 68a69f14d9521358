"""What a user asked for, in a form that can travel to a cluster."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import InputError

MOST_GRID_BYTES = 2**20


@dataclass(frozen=True)
class Request:
    text: str
    source: str  # how messages name the grid
    folder: str  # where the grid's own paths start
    overrides: Sequence[str] = ()  # NAME=VALUE, whose paths start at the working directory
    working_directory: str = field(default_factory=os.getcwd)
    digests: Mapping[str, str] = field(default_factory=dict)  # of data files that stayed on the user's machine
    plugin_folder: str | None = None  # where the plugins are, if they travelled
    origin: Mapping[str, Any] | None = None  # of our own code, if that travelled
    file: str | None = None  # the grid's absolute path

    @property
    def name(self) -> str:
        return Path(self.source).stem

    def as_shipped(self, source: Path) -> Path:
        """Where a Python file of the user's is, which may be a copy in a job's folder."""
        return Path(self.plugin_folder, source.name).absolute() if self.plugin_folder else source

    @classmethod
    def from_file(cls, path: str | Path, overrides: Sequence[str] = ()) -> Self:
        try:
            with Path(locate(str(path))).open("rb") as file:
                content = file.read(MOST_GRID_BYTES + 1)
            if len(content) > MOST_GRID_BYTES:
                raise InputError(f"{path} is over 1 MiB, too long for a grid; write long lists as ranges")
            text = content.decode(json.detect_encoding(content))
        except OSError as error:
            raise InputError(f"cannot read the grid {path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = content[: error.start].count(b"\n") + 1
            raise InputError(f"{path}:{line}: this is not UTF-8 text; save the grid as UTF-8") from None
        return cls(
            text, str(path), str(Path(locate(str(path), follow_link=False)).parent), overrides, file=locate(str(path))
        )

    @classmethod
    def from_dict(cls, grid: Mapping[str, Any], overrides: Sequence[str] = ()) -> Self:
        return cls(as_json(grid), str(grid.get("study", "grid")), str(Path.cwd()), overrides)


def as_json(value: object) -> str:
    """Spell Python values, with arrays, ranges and paths among them, in the part of YAML that is JSON."""

    def simplify(item: Any) -> object:
        if isinstance(item, np.floating):  # so that arange's 0.30000000000000004 is the 0.3 that users select by
            return float(f"{float(str(item)):.12g}")
        if isinstance(item, range) or np.ndim(item):
            return list(map(simplify, np.asarray(item)))
        return item.item() if hasattr(item, "item") else str(item)

    return json.dumps(value, default=simplify, ensure_ascii=False)
