"""Reads kept artifacts, such as models and keys, back out of a cache."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from amc_sweep.caching import record
from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import InputError
from amc_sweep.grids.request import Request
from amc_sweep.planning.inventory import Inventory
from amc_sweep.planning.plan import make_plan
from amc_sweep.workers.task import Arrays

_KEPT_BY_FIRST_RELEASE = ("train", "craft")  # whose files do not say so themselves


@dataclass(frozen=True)
class Kept:
    stage: str
    cache_key: str
    arrays: Arrays
    about: Mapping[str, Any] | None  # see `about.py`. Version 0.1.0 recorded none


def kept_for_grid(grid: str, overrides: Sequence[str], cache: str) -> Iterator[Kept]:
    plan = make_plan(Request.from_file(grid, overrides), cache, lambda note: None)
    inventory = Inventory(plan)
    for parcel in (parcel for parcel in plan.parcels if parcel.stage.is_kept):
        found = plan.cache.read(plan.cache.name(parcel)) if inventory.is_complete(parcel) else None
        if found is None:
            raise InputError(
                f"the cache {cache} has no cell of {parcel.stage.name} for this grid and this code; "
                f"submit {grid} first. To take out an earlier one, name its result instead of the grid, or name nothing"
            )
        about = found[0].notes[record.ABOUT] | {"coordinates": plan.places.coordinates(parcel)}
        yield Kept(parcel.stage.name, parcel.cache_key, found[1], about)


def kept_in_cache(location: str) -> Iterator[Kept]:
    """Whichever code made them. Nothing is changed."""
    cache = Cache(locate(location))
    for name in sorted(cache.folder.sizes(FORMAT)):
        parts = re.fullmatch(rf"{FORMAT}/([^/]+)/([0-9a-f]{{32}})", name)
        if parts and is_kept(cache, name) and (found := record.unpack(cache.folder.read(name) or b"")):
            yield Kept(parts[1], parts[2], found[1], found[0].notes.get(record.ABOUT))


def is_kept(cache: Cache, name: str) -> bool:
    """Whether the cache's file of this name is a whole artifact that its study holds precious."""
    header = cache.header(name)
    return header is not None and (record.ABOUT in header.notes or name.split("/")[1] in _KEPT_BY_FIRST_RELEASE)
