"""How much more memory this process may take, and the refusal of work that needs more."""

import math
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from rich.filesize import decimal

_GROUPS = Path("/sys/fs/cgroup")
THIN_THE_GRID = "thin an axis, or split the grid into several that share a cache"


def free_memory_bytes() -> float:
    """Under the limits that a container, Slurm or `ulimit` sets, too."""
    own = psutil.Process().memory_info()
    rooms = [psutil.virtual_memory().available, *(limit - own.rss for limit in _group_limits())]
    for kind, used in ((resource.RLIMIT_AS, own.vms), (resource.RLIMIT_DATA, getattr(own, "data", 0))):
        limit, _ = resource.getrlimit(kind)
        rooms.append(math.inf if limit == resource.RLIM_INFINITY else limit - used)
    return float(max(0, min(rooms)))


def size(count_bytes: float) -> str:
    """
    >>> size(1_540_000_000)
    '1.5 GB'
    """
    return decimal(round(count_bytes))


def _group_limits() -> Iterator[int]:
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        root, name = (_GROUPS / controllers, "memory.limit_in_bytes") if controllers else (_GROUPS, "memory.max")
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # no such controller, or "max"
                yield int(Path(f"{root}{folder}", name).read_text())
