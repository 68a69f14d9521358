"""Names code as `module:function`, and fingerprints it without importing it."""

import ast
import hashlib
import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from importlib.util import cache_from_source, find_spec, resolve_name
from pathlib import Path
from typing import Any

import psutil

from amc_sweep.core.errors import InputError, SweepError, describe, is_library, unknown

_STARTED = psutil.Process().create_time() + 1  # the kernel gives it to about a second
_imported_digests: dict[str, str] = {}


@dataclass(frozen=True)
class Code:
    """A function, with the digest of each project module that it can reach."""

    reference: str
    digests: tuple[tuple[str, str], ...]


@cache
def fingerprint(reference: str) -> Code:
    root = reference.partition(":")[0]
    if ":" not in reference or source_of(root) is None:
        raise InputError(f"cannot find the code {reference!r}; name it as module:function")
    name, defined = reference.partition(":")[2], _read(root).names
    if name and defined.isdisjoint({name, "*", "__getattr__"}):
        raise InputError(f"in {root}, {unknown('function', name, sorted(defined))}")
    digests: dict[str, str] = {}
    waiting = list(_with_parents(root))
    while waiting:
        module = waiting.pop()
        if module not in digests and _is_project(module, root) and source_of(module):
            digests[module] = _read(module).digest
            waiting += [parent for imported in _read(module).imports for parent in _with_parents(imported)]
    return Code(reference, tuple(sorted(digests.items())))


@cache
def load(code: Code) -> Callable[..., Any]:
    """Import the function, once sure that this process runs the code that the cache keys describe."""
    for module, digest in code.digests:
        if not source_of(module):
            raise SweepError(f"a worker cannot find the module {module}")
        if _read(module).digest != digest:
            raise SweepError(f"a worker's copy of {module} is not the one that was submitted; submit again")
        if _imported_digests.setdefault(module, "" if _may_be_outdated(module) else digest) != digest:
            raise SweepError(f"{module} was edited after this Python imported it; restart Python")
    module, _, name = code.reference.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return function


def renew(plugin: str) -> None:
    """See that a plugin and the user's modules behind it are next imported as they now stand on disk."""
    for module, digest in fingerprint(f"{plugin}:").digests:
        if module.partition(".")[0] not in study_packages():
            unload(module)
            _imported_digests[module] = digest
            # A .pyc is trusted by size and whole seconds, which a quick edit can leave unchanged.
            with suppress(OSError):
                Path(cache_from_source(str(source_of(module)))).unlink()


def unload(module: str) -> None:
    sys.modules.pop(module, None)
    _imported_digests.pop(module, None)


def _may_be_outdated(module: str) -> bool:
    """Whether someone else imported a module, whose file has changed since this process began."""
    source = source_of(module)
    return module in sys.modules and source is not None and source.stat().st_mtime > _STARTED


def forget() -> None:
    """Drop what was read from disk, so that the next plan sees edits."""
    importlib.invalidate_caches()
    for memo in (fingerprint, load, source_of, _read):
        memo.cache_clear()


@cache
def source_of(module: str) -> Path | None:
    top, *inner = module.split(".")
    spec = None if top == "__main__" else find_spec(top)
    if spec is None:
        return None
    candidates = [Path(spec.origin)] if spec.origin and not inner else []
    for folder in spec.submodule_search_locations or []:
        stem = Path(folder, *inner)
        candidates += [stem / "__init__.py", stem.with_suffix(".py")] if inner else []
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


def _is_project(module: str, root: str) -> bool:
    top = module.partition(".")[0]
    if top == "amc_sweep":  # the engine moves values about and never changes them
        return False
    if top == root.partition(".")[0] or top in study_packages():
        return True
    source = source_of(module)
    return source is not None and not is_library(source)


@cache
def study_packages() -> set[str]:
    return {point.module.partition(".")[0] for point in entry_points(group="amc_sweep.studies")}


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]


@dataclass(frozen=True)
class _Module:
    digest: str  # of its syntax tree, without docstrings
    imports: list[str]
    names: set[str]  # that it defines at its top level


@cache
def _read(module: str) -> _Module:
    path = source_of(module)
    assert path
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise InputError(describe(error.with_traceback(None))) from None
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports += [alias.name for alias in node.names]
            case ast.ImportFrom() if package or not node.level:
                origin = resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{origin}.{alias.name}" for alias in node.names]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node) is not None:
                del node.body[0]
    return _Module(hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), imports, set(_names_defined(tree)))


def _names_defined(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias():
            yield node.asname or node.name
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names_defined(child)
