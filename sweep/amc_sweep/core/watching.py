"""Sees which modules and files a user's code really loads, where its `import` lines do not say."""

import hashlib
import importlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from amc_sweep.core.errors import is_library
from amc_sweep.core.libraries import OURS, is_declared, top_of

COPIES_PREFIX = "amc-sweep-copy-"  # of the folders that hold copies of declared files
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/")


class Use(NamedTuple):
    """Something that the module `owner` loaded: a `module`, the file at `path`, or a module from that file."""

    owner: str
    module: str
    path: str


class _Watch(NamedTuple):
    owners: Collection[str]
    functions: Sequence[str]  # a cell's, as "module:function", with its stage's first


class _Opening(NamedTuple):
    owner: str
    path: str
    by_library: bool  # one that the owner called
    in_stage: bool


added_to_path: set[str] = set()
_watches: list[_Watch] = []
_openings: set[_Opening] = set()
_written: set[str] = set()
_seen: dict[Use, str] = {}  # with the file's digest at the time


@contextmanager
def watching(owners: Collection[str], functions: Sequence[str] = ()) -> Iterator[None]:
    """Note what some modules load, on any thread. The data that a stage's own function reads is left to `p.file`."""
    if owners:
        _listen()
    _watches.append(_Watch(owners, functions))
    search_path = set(sys.path)
    try:
        yield
    finally:
        _watches.pop()
        added_to_path.update(set(sys.path) - search_path if owners else ())


def seen() -> dict[Use, str]:
    """All since `forget`, since a module may keep what it once loaded. A file that it also writes is not an input."""
    if _openings:
        names = {vars(m).get("__file__"): name for name, m in list(sys.modules.items()) if isinstance(m, ModuleType)}
        while _openings:
            if use := _as_use(_openings.pop(), names):
                _seen.setdefault(use, file_digest(use.path))
    return {use: digest for use, digest in _seen.items() if use.module or _absolute(use.path) not in _written}


def forget() -> None:
    for record in (_openings, _written, _seen, added_to_path):
        record.clear()


def file_digest(path: str) -> str:
    """Empty if there is no such file."""
    try:
        found = Path(path).stat()
        return _digest(_absolute(path), found.st_ino, found.st_size, found.st_ctime_ns)
    except OSError:
        return ""


@cache
def _digest(path: str, *stamp: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _as_use(opening: _Opening, module_names: dict[Any, str]) -> Use | None:
    owner, path = opening.owner, opening.path
    module = module_names.get(path, "")
    is_known = top_of(module) in OURS or COPIES_PREFIX in path
    if is_known or not Path(path).is_file():
        return None
    if is_library(Path(path)):
        is_theirs = module and not opening.by_library and not is_declared(top_of(module))
        return Use(owner, module, "") if is_theirs else None
    is_input = path.endswith(".py") or not (opening.in_stage or _absolute(path).startswith(_SYSTEM_FOLDERS))
    return Use(owner, module, path) if is_input else None


@cache
def _listen() -> None:
    import_module = importlib.import_module

    def noting(name: str, package: str | None = None) -> ModuleType:
        """A module that is already loaded opens no file."""
        module = import_module(name, package)
        if _watches and (file := vars(module).get("__file__")):
            _note_reading(file)
        return module

    importlib.import_module = noting
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watches or not _watches[-1].owners or isinstance(arguments[0], int):
        return
    path = os.fsdecode(arguments[0])
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _written.add(_absolute(path))
    elif path.endswith(".pyc") and Path(path).parent.name == "__pycache__":
        if not is_library(Path(path)) and set(OURS).isdisjoint(Path(path).parts):
            # Python then reads the source. It trusts a .pyc by size and whole seconds, which a quick edit can keep.
            raise FileNotFoundError(path)
        _note_reading(source_from_cache(path))
    else:
        _note_reading(path)


def _note_reading(path: str) -> None:
    watch, callers = _watches[-1], list(_callers(sys._getframe()))
    modules = [caller.partition(":")[0] for caller in callers]
    for depth, module in enumerate(modules):
        if module in watch.owners:
            by_library = any(top_of(inner) not in sys.stdlib_module_names for inner in modules[:depth])
            innermost = [watch.functions.index(caller) for caller in callers if caller in watch.functions][:1]
            _openings.add(_Opening(module, path, by_library, in_stage=innermost == [0]))
            return
        if module == "linecache" or top_of(module) == "amc_sweep":  # a traceback's source, or the engine's own work
            return


def _callers(frame: FrameType | None) -> Iterator[str]:
    while frame := frame and frame.f_back:
        if (module := frame.f_globals.get("__name__")) != __name__:
            yield f"{module}:{frame.f_code.co_name}"


def _absolute(path: str) -> str:
    return str(Path(path).absolute())
