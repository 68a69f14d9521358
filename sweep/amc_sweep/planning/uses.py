"""Remembers, in the cache, the modules and files that a user's code was found to load only once it ran."""

import json
from collections.abc import Callable, Iterator
from typing import TypeVar

from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.core import code
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import digest_of
from amc_sweep.core.watching import Use
from amc_sweep.workers.worker import UnlistedUses

_MOST_PLANS = 20
Outcome = TypeVar("Outcome")


def recall(cache: Cache, module: str) -> Iterator[Use]:
    folder = _folder_of(module)
    for name in cache.folder.names(folder):
        if name.isalnum() and (content := cache.folder.read(f"{folder}/{name}")):
            yield Use(*json.loads(content))


def until_all_are_listed(attempt: Callable[[], Outcome], cache: Cache, say: Callable[[str], None]) -> Outcome:
    """Repeat an attempt, which plans afresh, while its cells turn out to use what their cache keys lack."""
    for _ in range(_MOST_PLANS):
        try:
            return attempt()
        except UnlistedUses as unlisted:
            names = [f"{_folder_of(use.owner)}/{digest_of(use)}" for use in unlisted.uses]
            are_new = [
                cache.folder.create(name, json.dumps(use).encode())
                for name, use in zip(names, unlisted.uses, strict=True)
            ]
            if not any(are_new):
                raise SweepError(
                    f"{unlisted}, which changed during the run or differs between nodes; submit again, "
                    "or name it in a Parameter.file"
                ) from None
            say(f"{unlisted}; planning again, with that in the cache keys")
    raise SweepError("a plugin keeps reading new files; name their folder in a Parameter.file")


def _folder_of(module: str) -> str:
    """For this text in this place. Another copy may load other files, and is watched afresh."""
    return f"{FORMAT}/uses/{digest_of([str(code.source_of(module)), code.syntax_of(module).digest])}"
