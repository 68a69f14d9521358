"""Runs source that was stored with a model, in place of the modules that are installed today."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from amc_sweep.core.errors import InputError
from amc_sweep.core.libraries import top_of


@contextmanager
def importing_from(sources: Mapping[str, str]) -> Iterator[None]:
    """`sources` are texts by relative path. They run with the user's rights, so she must have agreed."""
    tops = {Path(path).parts[0].removesuffix(".py") for path in sources}

    def take_out() -> dict[str, ModuleType]:
        importlib.invalidate_caches()
        return {name: sys.modules.pop(name) for name in list(sys.modules) if top_of(name) in tops}

    with TemporaryDirectory() as folder:
        for path, text in sources.items():
            if not all(part.isidentifier() for part in path.removesuffix(".py").split("/")):
                raise InputError(f"{path} is not the path of a module")
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text, "utf-8")
        installed, search_path = take_out(), list(sys.path)
        sys.path.insert(0, folder)
        try:
            yield
        finally:
            sys.path[:] = search_path
            take_out()
            sys.modules.update(installed)
