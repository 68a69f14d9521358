"""Names code as `module:function`, and fingerprints it without importing it."""

import importlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import entry_points
from importlib.util import decode_source
from pathlib import Path
from typing import Any

import psutil

from amc_sweep.core import watching
from amc_sweep.core.errors import InputError, SweepError, describe, is_library, unknown
from amc_sweep.core.libraries import OURS, is_declared, locations_of, read_package, top_of
from amc_sweep.core.syntax import Syntax, read_syntax
from amc_sweep.core.watching import Use

Digests = tuple[tuple[str, str], ...]

_STARTED = psutil.Process().create_time() + 1  # the kernel gives it to about a second
_imported_digests: dict[str, str] = {}
_witnesses: list[Callable[[str], Iterable[Use]]] = []


@dataclass(frozen=True)
class Code:
    """A function, with the digest of all that it can reach, other than our own dependencies."""

    reference: str
    modules: Digests  # ours and the user's
    packages: Digests = ()  # installed ones that the user's modules import
    files: Digests = ()  # that the user's modules were seen to read

    @cached_property
    def identity(self) -> object:
        """What goes into a cache key. Where a file lies does not."""
        files = sorted((Path(path).name, digest) for path, digest in self.files)
        return self.reference, self.modules, self.packages, files

    @cached_property
    def users_modules(self) -> frozenset[str]:
        return frozenset(module for module, _ in self.modules if top_of(module) not in OURS)

    def covers(self, use: Use, file_digest: str) -> bool:
        is_listed = use.module in dict(self.modules) or top_of(use.module) in dict(self.packages)
        return use.owner not in self.users_modules or is_listed or file_digest in dict(self.files).values()


@cache
def fingerprint(reference: str) -> Code:
    root, _, name = reference.partition(":")
    if ":" not in reference or source_of(root) is None:
        raise InputError(f"cannot find the code {reference!r}; name it as module:function")
    if name and syntax_of(root).names.isdisjoint({name, "*", "__getattr__"}):
        raise InputError(f"in {root}, {unknown('function', name, sorted(syntax_of(root).names))}")
    modules: dict[str, str] = {}
    packages: dict[str, str] = {}
    files: dict[str, str] = {}
    waiting = set(_with_parents(root))
    while waiting:
        module = waiting.pop()
        top, reached = top_of(module), list[str]()
        if module in modules or top in packages or top == "amc_sweep":  # the engine never changes a value
            continue
        if top == top_of(root) or top in study_packages() or _is_loose_source(top):
            if source_of(module):
                modules[module], reached = syntax_of(module).digest, syntax_of(module).imports
                for use in [use for witness in _witnesses if top not in OURS for use in witness(module)]:
                    if use.module and _is_importable(use):
                        reached = [*reached, use.module]
                    elif digest := watching.file_digest(use.path):
                        files[use.path] = digest
        elif locations_of(top) and not is_declared(top):
            packages[top], reached = read_package(top).digest, list(read_package(top).imports)
        own_only = (imported for imported in reached if top not in OURS or top_of(imported) in OURS)
        waiting |= {parent for imported in own_only for parent in _with_parents(imported)}
    return Code(reference, *(tuple(sorted(digests.items())) for digests in (modules, packages, files)))


def heed(witness: Callable[[str], Iterable[Use]]) -> None:
    """Until `forget`, fingerprints also cover what `witness` says that a module uses."""
    _witnesses.append(cache(lambda module: list(witness(module))))
    fingerprint.cache_clear()


@cache
def load(code: Code) -> Callable[..., Any]:
    """Import the function, if this process runs the code that the cache keys describe."""
    root, _, name = code.reference.partition(":")
    already = set(sys.modules)
    for module, digest in sorted(code.modules, key=lambda entry: source_of(entry[0]) is None):
        if not source_of(module) and source_of(root):  # which may add the folder that holds it to the path
            importlib.import_module(root)
            source_of.cache_clear()
        if not (source := source_of(module)):
            raise SweepError(f"a worker cannot find the module {module}")
        is_old = module in already and source.stat().st_mtime > _STARTED
        _require_same(module, digest, syntax_of(module).digest, is_old)
    for top, digest in code.packages:
        if locations_of(top):  # some are imported only by parts of another that nothing uses
            _require_same(
                top, digest, read_package(top).digest, top in already and read_package(top).edited_at > _STARTED
            )
    function: Callable[..., Any] = getattr(importlib.import_module(root), name)
    return function


def _require_same(module: str, submitted: str, on_disk: str, may_be_outdated: bool) -> None:
    if on_disk != submitted:
        raise SweepError(f"a worker's copy of {module} is not the one that was submitted; submit again")
    if _imported_digests.setdefault(module, "" if may_be_outdated else submitted) != submitted:
        raise SweepError(f"{module} was edited after this Python imported it; restart Python")


def note_imported(code: Code, fresh: Collection[str]) -> None:
    """Vouch that the `fresh` modules were imported as they stand in `code`."""
    _imported_digests.update(entry for entry in code.modules + code.packages if entry[0] in fresh)


def unload(modules: Iterable[str]) -> None:
    """See that a user's own modules are next imported as they then stand on disk."""
    for module in list(modules):
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        if top_of(module) not in {*OURS, *study_packages()} and not is_library(Path(file)):
            sys.modules.pop(module, None)
            _imported_digests.pop(module, None)


def forget() -> None:
    """Drop what was read and seen, so that the next plan sees edits."""
    _witnesses.clear()
    reread()


def reread() -> None:
    importlib.invalidate_caches()
    for memo in (fingerprint, load, source_of, _is_loose_source, syntax_of, read_package):
        memo.cache_clear()


@cache
def source_of(module: str) -> Path | None:
    top, *inner = module.split(".")
    for location in locations_of(top):
        stem = location.joinpath(*inner)
        for path in (stem / "__init__.py", stem.with_suffix(".py") if inner else stem):
            if path.suffix == ".py" and path.is_file():
                return path
    return None


@cache
def study_packages() -> set[str]:
    return {top_of(point.module) for point in entry_points(group="amc_sweep.studies")}


@cache
def _is_loose_source(top: str) -> bool:
    """Whether it is Python that no package manager installed."""
    locations = locations_of(top)
    return bool(locations) and all(not is_library(at) and (at.is_dir() or at.suffix == ".py") for at in locations)


def _is_importable(use: Use) -> bool:
    """Whether its name leads to it here. One that was loaded from a path, or under another name, is just a file."""
    source = source_of(use.module)
    return not use.path or (source is not None and (source == Path(use.path) or not Path(use.path).exists()))


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


@cache
def syntax_of(module: str) -> Syntax:
    path = source_of(module)
    assert path
    try:
        package = module if path.name == "__init__.py" else module.rpartition(".")[0]
        return read_syntax(decode_source(path.read_bytes()), str(path), package)
    except SyntaxError as error:
        raise InputError(describe(error.with_traceback(None))) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
