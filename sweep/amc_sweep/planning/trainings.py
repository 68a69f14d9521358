"""Which of a grid's axes multiply its trainings, the work that costs most."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from amc_sweep.core.distinct import distinct
from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.outputs import Output
from amc_sweep.wiring.columns import array_of


def notes_on_trainings(parcels: Iterable[Parcel], outputs: Iterable[Output], sizes: Mapping[str, int]) -> Iterator[str]:
    trainings = frozenset(parcel.cache_key for parcel in parcels if parcel.stage.trains)
    if len(trainings) < 2:
        return
    fewest = _fewest_along_each_axis(trainings, outputs, {dim: size for dim, size in sizes.items() if size > 1})
    factors = [f"{dim} (×{len(trainings) / count:.3g})" for dim, count in fewest.items() if 0 < count < len(trainings)]
    if factors:
        yield f"The grid has {len(trainings):,} trainings. These axes multiply them: {', '.join(factors)}"


def _fewest_along_each_axis(
    trainings: frozenset[str], outputs: Iterable[Output], sizes: dict[str, int]
) -> dict[str, int]:
    """How many trainings would be left if an axis kept only its cheapest value."""
    everywhere: dict[str, set[str]] = defaultdict(set)
    by_position: dict[str, dict[int, set[str]]] = {dim: defaultdict(set) for dim in sizes}
    for output in {id(output.index): output for output in outputs}.values():
        if output.ledger is None:
            continue
        parcels = output.ledger.cells
        own = [trainings & {parcel.cache_key, *parcel.ancestors} for parcel in parcels]
        numbers, [needs] = distinct([array_of([*own, frozenset()])])
        counts = [*(cells.stop - cells.start for cells in parcels.values()), 1]  # the last is for index -1, no cell
        need_at = np.repeat(numbers.astype(np.int32), counts)[output.index.values]
        anywhere = set().union(*needs[np.flatnonzero(np.bincount(need_at.ravel()))])
        for dim, size in sizes.items():
            along = np.moveaxis(need_at, output.index.dims.index(dim), 0) if dim in output.index.dims else None
            if along is None or (along == along[0]).all():
                everywhere[dim] |= anywhere
                continue
            _, pairs = distinct([np.arange(size)[:, None], along.reshape(size, -1)])
            for position, number in zip(*pairs, strict=True):
                by_position[dim][position] |= needs[number]
    return {
        dim: min(len(everywhere[dim] | own) for own in by_position[dim].values()) for dim in sizes if by_position[dim]
    }
