"""`sweep cache`: what the cache holds, and what can go."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.filesize import decimal

from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.caching.storage import locate
from amc_sweep.core.errors import InputError
from amc_sweep.grids.request import Request
from amc_sweep.planning.plan import make_plan
from amc_sweep.results.status import table

# Only names that the cache itself gives, so that a wrong --cache can delete nothing of the user's.
_OWN_FILE = re.compile(
    rf"{FORMAT}/(?P<stage>[^/]+)/(?P<cache_key>[0-9a-f]{{32}})"
    r"(\.checkpoint|/[0-9a-f]{32}\.rows)?(\.[0-9a-f]{32}\.partial)?"
)


def report(location: str, grids: Sequence[str], overrides: Sequence[str], prune: bool) -> Iterator[str]:
    if prune and not grids:
        raise InputError("--prune needs the grids whose cells to keep: sweep cache --prune GRID…")
    plans = [make_plan(Request.from_file(grid, overrides), location, lambda note: None) for grid in grids]
    needed = {parcel.cache_key for plan in plans for parcel in [*plan.parcels, *plan.settings.consulted]}
    folder = Cache(locate(location)).folder
    held: Counter[str] = Counter()
    spare: Counter[str] = Counter()
    unneeded = set()
    for name, size in folder.sizes(FORMAT).items():
        if (own := _OWN_FILE.fullmatch(name)) and own["stage"] != "digests":
            held[own["stage"]] += size
            if own["cache_key"] not in needed:
                spare[own["stage"]] += size
                unneeded.add(name)
    rows = [[stage, decimal(size), decimal(spare[stage])] for stage, size in sorted(held.items())]
    rows = [["stage", "size", "not needed"], *rows, ["total", decimal(held.total()), decimal(spare.total())]]
    yield from table([row if grids else row[:2] for row in rows])
    if prune:
        for name in unneeded:
            folder.remove(name)
        yield f"Deleted {len(unneeded):,} files, {decimal(spare.total())}."
