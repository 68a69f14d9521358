"""Splits a class's frames into train, validation and test, so that no samples are shared and no setting moves one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.randomness import rng
from amc_tasks.recordings.recording import Recording, Rows

# Dealt round and round: 70/15/15, with every split reached by the third card.
_DEAL = np.array(["train", "test", "validation", *["train"] * 4] * 3)[:20]
_HELD_OUT_SHARE = 0.15
_FEWEST_GROUPS = 3


def splits_of(recording: Recording, rows: Rows, name: str, seed: int) -> NDArray[Any]:
    """For all the rows of the class `name`. A frame in a gap between two stretches of time gets ""."""
    if recording.split is not None:
        return _ready(recording, rows, name, seed)
    splits, gap = _dealt(recording, rows, name, seed), 1 + recording.overlapping_neighbours
    for number, positions in enumerate(stretches_of(recording, rows)):
        if len(positions) >= _FEWEST_GROUPS + 2 * gap:
            splits[positions] = _by_time(len(positions), gap, rng(seed, "stretches", name, number))
        elif recording.overlapping_neighbours:
            splits[positions] = "train"
    return splits


def stretches_of(recording: Recording, rows: Rows) -> list[Rows]:
    """The positions, among a class's rows, of each run of frames that is split by time and not kept together."""
    if recording.split is not None:
        return []
    labels, groups = np.nan_to_num(recording.snr_db[rows], nan=np.inf), recording.group[rows]
    if recording.overlapping_neighbours:
        return _positions(labels)
    if len(np.unique(groups)) < _FEWEST_GROUPS:
        return _positions(groups)
    if len(np.unique(groups)) == len(groups) or not recording.has_grid_of_labels:
        return []
    few = (own for own in _positions(labels) if len(np.unique(groups[own])) < _FEWEST_GROUPS)
    return [own[positions] for own in few for positions in _positions(groups[own])]


def _dealt(recording: Recording, rows: Rows, name: str, seed: int) -> NDArray[Any]:
    """Whole groups, label by label."""
    _, first, group_of_row = np.unique(recording.group[rows], return_index=True, return_inverse=True)
    order = np.lexsort([rng(seed, "split", name).random(len(first)), recording.snr_db[rows[first]]])
    return np.asarray(_DEAL[np.argsort(order) % len(_DEAL)][group_of_row])


def _ready(recording: Recording, rows: Rows, name: str, seed: int) -> NDArray[Any]:
    """The set's own split. A part that it lacks is dealt from its training frames."""
    assert recording.split is not None
    splits = recording.split[rows].astype(_DEAL.dtype)
    dealt = _dealt(recording, rows[is_train := splits == "train"], name, seed)
    splits[is_train] = np.where(np.isin(dealt, recording.split), "train", dealt)
    return splits


def _by_time(count: int, gap: int, stream: np.random.Generator) -> list[str]:
    held_out = max(1, round((count - 2 * gap) * _HELD_OUT_SHARE))
    sizes = {"train": count - 2 * gap - 2 * held_out, "validation": held_out, "test": held_out}
    return [own for split in stream.permutation(list(sizes)) for own in [split] * sizes[split] + [""] * gap][:count]


def _positions(keys: NDArray[Any]) -> list[Rows]:
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1)
