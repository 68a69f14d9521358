"""Runs a grid's plugins, and takes them out again before the next grid, which must not feel them."""

import importlib
import sys
from collections.abc import Iterable, MutableMapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from amc_sweep.core import code, watching
from amc_sweep.core.errors import InputError, describe
from amc_sweep.core.libraries import top_of

_undo = ExitStack()


def load(paths: Sequence[Path], catalogues: Iterable[MutableMapping[str, Any]]) -> list[ModuleType]:
    """`catalogues` are the options that plugins may add to."""
    _undo.close()
    code.unload(use.module for use in watching.seen() if use.module)
    for folder in watching.added_to_path:
        _leave(folder)
    watching.forget()
    code.forget()
    loaded = set(sys.modules)
    before = [(catalogue, dict(catalogue)) for catalogue in catalogues] if paths else []
    try:
        modules = [_import(path, loaded) for path in paths]
        code.forget()  # a plugin may have added to the path
        uses = watching.seen()
        code.heed(lambda module: (use for use in uses if use.owner == module))
        for path in paths:
            code.note_imported(code.fingerprint(f"{path.stem}:"), sys.modules.keys() - loaded)
        return modules
    finally:
        for catalogue, entries in before:
            for name in [name for name, option in catalogue.items() if option is not entries.get(name)]:
                if name in entries:
                    _undo.callback(catalogue.__setitem__, name, entries[name])
                else:
                    _undo.callback(catalogue.pop, name, None)


def _import(path: Path, loaded: set[str]) -> ModuleType:
    if not path.is_file():
        raise InputError(f"plugin {path} does not exist")
    if path.suffix != ".py" or not path.stem.isidentifier():
        raise InputError(f"plugin {path.name} needs a name that Python can import, such as my_attack.py")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
        watching.added_to_path.add(str(path.parent))
        code.forget()
    taken = find_spec(path.stem)
    if taken and Path(taken.origin or "").resolve() != path.resolve():
        raise InputError(f"plugin {path.name} has the name of another module, {taken.origin}; rename it")
    try:
        own = code.fingerprint(f"{path.stem}:").users_modules
        code.unload(own & loaded)
        loaded -= own - sys.modules.keys()
        with watching.watching(own):
            return importlib.import_module(path.stem)
    except (Exception, SystemExit) as error:
        raise InputError(f"plugin {path.name} failed: {describe(error)}") from error


def _leave(folder: str) -> None:
    """Forget the modules that were found through a folder, since another may hold ones of the same names."""
    for name, module in list(sys.modules.items()):
        top = Path(folder, top_of(name)).absolute()
        source = Path(vars(module).get("__file__") or "") if isinstance(module, ModuleType) else Path()
        if source == top.with_suffix(".py") or source.is_relative_to(top):
            code.unload([name])
    while folder in sys.path:
        sys.path.remove(folder)
