"""Which version and commit of amc-sweep this is. It needs only Python's own library, since the build runs it too."""

import base64
import hashlib
import json
import subprocess
from importlib.metadata import PackagePath, distribution
from pathlib import Path
from typing import Any

RECORD = "origin.json"
_PACKAGE = Path(__file__).parents[1]
_SOURCES = (".", "../../tasks/amc_tasks", "../../cluster/amc_cluster")  # in a clone, from this package


def origin() -> dict[str, Any]:
    """`commit` and `edited` are None if the code came by neither a clone nor a wheel that was built in one."""
    return {"version": distribution("amc-sweep").version, "commit": None, "edited": None} | (
        _from_wheel() or from_git()
    )


def from_git() -> dict[str, Any]:
    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.run(command, cwd=_PACKAGE, capture_output=True, text=True, check=True).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", *_SOURCES)  # a virtual environment may lie in someone else's clone
        return {"commit": git("rev-parse", "HEAD"), "edited": bool(git("status", "--porcelain", *_SOURCES))}
    except (OSError, subprocess.CalledProcessError):
        return {}


def _from_wheel() -> dict[str, Any]:
    if not (_PACKAGE / RECORD).exists():
        return {}
    built = json.loads((_PACKAGE / RECORD).read_text())
    sources = (file for file in distribution("amc-sweep").files or () if file.suffix == ".py")
    return {"commit": built["commit"], "edited": built["edited"] or any(map(_was_edited, sources))}


def _was_edited(file: PackagePath) -> bool:
    if file.hash is None:
        return False
    digest = hashlib.new(file.hash.mode, file.read_binary()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=") != file.hash.value
