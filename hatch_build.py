"""Writes into a wheel which commit it was built from, so that results can name it."""

import json
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RecordOrigin(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = TemporaryDirectory()
        origin = runpy.run_path(str(Path(self.root, "sweep/amc_sweep/core/origin.py")))
        if version != "editable" and (found := origin["from_git"]()):
            record = Path(self._folder.name, origin["RECORD"])
            record.write_text(json.dumps(found))
            build_data["force_include"][str(record)] = f"amc_sweep/{record.name}"
