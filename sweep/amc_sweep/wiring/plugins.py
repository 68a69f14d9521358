"""Runs a grid's plugins, and takes them out again before the next grid, which must not feel them."""

import importlib
import re
import sys
from collections.abc import Iterable, MutableMapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from amc_sweep.core import code, watching
from amc_sweep.core.errors import InputError, describe
from amc_sweep.core.libraries import is_declared, top_of

_undo = ExitStack()
_from_before: set[str] = set()  # the modules that were imported before this grid was read


def load(paths: Sequence[Path], catalogues: Iterable[MutableMapping[str, Any]]) -> list[ModuleType]:
    """`catalogues` are the options that plugins may add to."""
    _undo.close()
    code.unload(use.module for use in watching.seen() if use.module)
    for folder in watching.added_to_path:
        _leave(folder)
    watching.forget()
    code.forget()
    _from_before.clear()
    _from_before.update(sys.modules)
    before = [(catalogue, dict(catalogue)) for catalogue in catalogues] if paths else []
    try:
        modules = [_import(path) for path in paths]
        code.reread()  # a plugin may have added to the path
        uses = watching.seen()
        code.heed(lambda module: (use for use in uses if use.owner == module))
        for path in paths:
            code.note_imported(code.fingerprint(f"{path.stem}:"), sys.modules.keys() - _from_before)
        return modules
    finally:
        for catalogue, entries in before:
            for name in [name for name, option in catalogue.items() if option is not entries.get(name)]:
                if name in entries:
                    _undo.callback(catalogue.__setitem__, name, entries[name])
                else:
                    _undo.callback(catalogue.pop, name, None)


def reach_file(path: Path, noun: str = "the file") -> str:
    """Make a Python file importable, as it now stands, until the next grid. Returns its module's name."""
    if not path.is_file():
        raise InputError(f"{noun} {path} does not exist")
    if path.suffix != ".py" or not path.stem.isidentifier():
        raise InputError(f"{noun} {path.name} needs a name that Python can import, such as my_attack.py")
    _add_to_path(str(path.parent))
    taken = find_spec(path.stem)
    if taken and Path(taken.origin or "").resolve() != path.resolve():
        raise InputError(f"{noun} {path.name} has the name of another module, {taken.origin}; rename it")
    if re.search(r"^from \.", code.syntax_of(path.stem).text, re.MULTILINE):
        raise InputError(
            f"{noun} {path.name} has relative imports, so name it as a module: {path.parent.name}.{path.stem}"
        )
    reach_module(path.stem, str(path.parent))
    return path.stem


def reach_module(name: str, folder: str) -> None:
    """The same for a module that is installed, or lies in a folder."""
    _add_to_path(folder)
    own = code.fingerprint(f"{name}:").users_modules
    for top in sorted({top_of(imported) for module in own for imported in code.syntax_of(module).imports}):
        beside = [path for path in (Path(folder, f"{top}.py"), Path(folder, top, "__init__.py")) if path.is_file()]
        if beside and not is_declared(top) and (found := code.source_of(top)) and not found.samefile(beside[0]):
            raise InputError(f"{name} imports {top}, which would be {found} and not {beside[0]}; rename one of them")
    code.unload(own & _from_before)
    _from_before.intersection_update(sys.modules)


def _add_to_path(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)
        watching.added_to_path.add(folder)
        code.reread()


def _import(path: Path) -> ModuleType:
    name = reach_file(path, "plugin")
    try:
        with watching.watching(code.fingerprint(f"{name}:").users_modules):
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"plugin {path.name} failed: {describe(error)}") from error


def _leave(folder: str) -> None:
    """Forget the modules that were found through a folder, since another may hold ones of the same names."""
    root = str(Path(folder).absolute())
    files = {name: vars(own).get("__file__") for name, own in list(sys.modules.items()) if isinstance(own, ModuleType)}
    code.unload(
        name
        for name, file in files.items()
        if str(file).startswith((f"{root}/{top_of(name)}.", f"{root}/{top_of(name)}/"))
    )
    while folder in sys.path:
        sys.path.remove(folder)
