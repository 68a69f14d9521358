"""The memory and disk that a submit will need, known before any work."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from amc_sweep.caching.storage import is_url
from amc_sweep.core.errors import InputError
from amc_sweep.core.memory import THIN_THE_GRID, free_memory_bytes, size
from amc_sweep.core.nodes import Artifact, Parcel
from amc_sweep.planning.ledger import Ledger
from amc_sweep.planning.outlook import running_bytes
from amc_sweep.planning.plan import Plan

WORKER_BYTES = 0.7e9  # Python with PyTorch, before it has any data
_LIBRARY_BYTES = 0.2e9  # the driver's
_PACKING = 8  # by about this much, counts such as a confusion matrix's shrink in a file


@dataclass(frozen=True)
class Needs:
    """In bytes. `largest` is the parcel whose cells need the most memory."""

    planning: float
    driver: float  # beyond that
    largest: Parcel | None
    result: float
    scratch: float  # beside the result, while the sweep runs
    cache: float  # beyond what it holds

    @classmethod
    def of(cls, plan: Plan, needed: Sequence[Parcel]) -> Self:
        ledgers = plan.ledgers.values()
        fields = [field for ledger in ledgers for field in ledger.fields.values()]
        variables = sum(_packed(output.index.size, output.inner_shape) for output in plan.outputs.values())
        return cls(
            planning=plan.memory_bytes,
            driver=running_bytes(fields, sum(len(ledger.status) for ledger in ledgers)),
            largest=max(needed, key=lambda parcel: parcel.effort.memory_bytes, default=None),
            result=variables + sum(parcel.effort.stored_bytes for parcel in plan.parcels if parcel.stage.is_kept),
            scratch=sum(field.total_bytes for field in fields if field.is_bulky),
            cache=sum(_stored_bytes(parcel, plan.ledgers[parcel.stage.name]) for parcel in needed),
        )

    @property
    def cell(self) -> float:
        return WORKER_BYTES + self.largest.effort.memory_bytes if self.largest else 0

    def as_json(self) -> dict[str, int]:
        memory = {"driver_memory": _LIBRARY_BYTES + self.planning + self.driver, "cell_memory": self.cell}
        disk = {"result_disk": self.result, "scratch_disk": self.scratch, "cache_disk": self.cache}
        return {name: round(count) for name, count in (memory | disk).items()}

    def lines(self) -> Iterator[str]:
        sizes = {name: size(count) for name, count in self.as_json().items()}
        cell = (
            f", and {sizes['cell_memory']} for the largest cell, of {self.largest.stage.name}" if self.largest else ""
        )
        scratch = f", {sizes['scratch_disk']} beside it during the run" * bool(self.scratch)
        yield f"Memory: about {sizes['driver_memory']} for the driver{cell}."
        yield f"Disk: about {sizes['result_disk']} for the result{scratch}, and {sizes['cache_disk']} of new cache."

    def workers_bytes(self, node_bytes: float | None) -> float:
        """The memory that cells may share: what `--memory` says, or what this machine has left."""
        return free_memory_bytes() - self.driver if node_bytes is None else node_bytes

    def require(self, plan: Plan, result: str, node_bytes: float | None) -> None:
        """Refuse a grid that cannot fit."""
        if self.driver > (free := free_memory_bytes()):
            raise InputError(
                f"the driver needs about {size(self.driver)} more memory, and {size(free)} is free; {THIN_THE_GRID}"
            )
        if self.largest and self.cell > (free := self.workers_bytes(node_bytes)):
            stage = self.largest.stage
            *others, last = stage.sized_by or ["its size"]
            raise InputError(
                f"a cell of {stage.name} needs about {size(self.cell)} of memory, and {size(max(free, 0))} is free; "
                f"lower {' or '.join(filter(None, [', '.join(others), last]))}. "
                "If it will run where there is more, say so with --memory"
            )
        self._require_disk(plan, result)

    def _require_disk(self, plan: Plan, result: str) -> None:
        wanted: Counter[int] = Counter()
        places = (("--cache", plan.cache.location, self.cache), ("--out", result, self.result + self.scratch))
        for option, location, count in places:
            if not is_url(location):
                folder = next(path for path in (Path(location), *Path(location).parents) if path.exists())
                wanted[disk := folder.stat().st_dev] += round(count)
                if wanted[disk] > (free := shutil.disk_usage(folder).free):
                    raise InputError(
                        f"cannot write to {location}: the grid needs about {size(wanted[disk])} on that disk, and "
                        f"{size(free)} is free; make room, choose another {option}, or use fewer points or frames"
                    )


def _stored_bytes(parcel: Parcel, ledger: Ledger) -> float:
    if isinstance(parcel, Artifact):
        return parcel.effort.stored_bytes
    shapes = [*(field.inner_shape for field in ledger.fields.values()), *[()] * len(ledger.columns)]
    return sum(_packed(len(ledger.pending(parcel)), shape) for shape in shapes)


def _packed(rows: int, inner_shape: tuple[int, ...]) -> float:
    return 8 * rows * math.prod(inner_shape) / (_PACKING if len(inner_shape) > 1 else 1)
