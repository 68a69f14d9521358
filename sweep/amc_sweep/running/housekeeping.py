"""`sweep cache`: what the cache holds, and what can go."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from amc_sweep.caching.cache import FORMAT, Cache
from amc_sweep.caching.record import ABOUT
from amc_sweep.caching.storage import locate
from amc_sweep.core.memory import size
from amc_sweep.grids.request import Request
from amc_sweep.planning.artifacts import is_kept
from amc_sweep.planning.plan import make_plan
from amc_sweep.results.status import table

# Only names that the cache itself gives, so that a wrong --cache can delete nothing of the user's.
_OWN_FILE = re.compile(
    rf"{FORMAT}/(?P<stage>(?!digests/)[^/]+)/(?P<cache_key>[0-9a-f]{{32}})"
    r"(?P<rest>(\.checkpoint|/[0-9a-f]{32}\.rows)?(\.[0-9a-f]{32}\.partial)?)"
)
_MOST_LISTED = 10


class Survey:
    """A cache's files, and those of them that none of some grids needs."""

    def __init__(self, location: str, grids: Sequence[str], overrides: Sequence[str]) -> None:
        plans = [make_plan(Request.from_file(grid, overrides), location, lambda note: None) for grid in grids]
        needed = {parcel.cache_key for plan in plans for parcel in [*plan.parcels, *plan.settings.consulted]}
        self._cache, self._has_grids = Cache(locate(location)), bool(grids)
        self._held: Counter[str] = Counter()
        self._spare: Counter[str] = Counter()
        self._unneeded: list[re.Match[str]] = []
        for name, count in sorted(self._cache.folder.sizes(FORMAT).items()):
            if own := _OWN_FILE.fullmatch(name):
                self._held[own["stage"]] += count
                if own["cache_key"] not in needed:
                    self._spare[own["stage"]] += count
                    self._unneeded.append(own)

    @cached_property
    def precious(self) -> list[str]:
        """The unneeded models and keys, and long cells that were under way."""
        whole = (own[0] for own in self._unneeded if not own["rest"] and is_kept(self._cache, own[0]))
        return [*whole, *(own[0] for own in self._unneeded if own["rest"] == ".checkpoint")]

    def lines(self) -> Iterator[str]:
        rows = [[stage, size(count), size(self._spare[stage])] for stage, count in sorted(self._held.items())]
        rows = [["stage", "size", "not needed"], *rows, ["total", size(self._held.total()), size(self._spare.total())]]
        yield from table([row if self._has_grids else row[:2] for row in rows])
        if self._has_grids and self.precious:
            yield f"Among what is not needed are {len(self.precious):,} trainings or keys:"
            yield from map(self._described, self.precious[:_MOST_LISTED])
            yield from [f"  and {len(self.precious) - _MOST_LISTED:,} more"] * (len(self.precious) > _MOST_LISTED)

    def prune(self) -> str:
        for own in self._unneeded:
            self._cache.folder.remove(own[0])
        return f"Deleted {len(self._unneeded):,} files, {size(self._spare.total())}."

    def _described(self, name: str) -> str:
        _, stage, cache_key = name.split("/")
        notes = header.notes if (header := self._cache.header(name)) else {}
        if about := notes.get(ABOUT):
            words = [about["study"], *(f"{name}={value}" for name, value in about["coordinates"].items())]
        else:
            words = [f"{notes['fraction_done']:.0%} done" if "fraction_done" in notes else "from version 0.1.0"]
        return f"  {stage} {cache_key[:8]}: {', '.join(words)}"
