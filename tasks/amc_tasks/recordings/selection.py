"""Picks a study's frames from a recording, and splits them so that no test frame is ever trained on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from amc_sweep import Arrays, InputError
from amc_tasks.core.frames import Samples
from amc_tasks.core.randomness import rng
from amc_tasks.core.units import mean_power
from amc_tasks.recordings.recording import Recording, Rows
from amc_tasks.recordings.splitting import splits_of, stretches_of

Range = tuple[float, float]

_SIGNATURE_SIZE = 16
_SAME_FRAME_DISTANCE = 0.03  # between unit-norm frames: covers a copy stored with 8 bits
_SAMPLES_AT_ONCE = 2**24
_FRAMES_FOR_SCALE = 64


def summarise(recording: Recording, classes: tuple[str, ...] | None, snr_db: Range | None, setting: str) -> Arrays:
    """What a plan must know about a recording. `setting` is the parameter that gave `snr_db`."""
    held = np.unique(recording.modulation).tolist()
    for name in set(classes or ()) - set(held):
        raise InputError(f"{recording.path} has no class {name}; it has {', '.join(held)}", "modulations")
    labels = np.unique(recording.snr_db[np.isfinite(recording.snr_db)])
    span = f"{len(labels)} SNR labels, from {labels[0]:g} to {labels[-1]:g}" if len(labels) else "no SNR labels"
    if snr_db is None and len(labels) > 1:
        raise InputError(f"{recording.path} has {span}; say which to keep, as `{setting}: [low, high]`", "data")
    if snr_db and not len(labels) and setting == "test_snr_db":
        raise InputError(f"{recording.path} has {span}, so test_snr_db cannot select from it", setting)
    if snr_db and not len(labels) and recording.unread:
        raise InputError(
            f"{recording.path} has {span} for {setting} to select by. If {' or '.join(recording.unread)} holds them, "
            f"say `snr: {recording.unread[0]}` in an entry of `datasets`; if not, say `snr: none`",
            setting,
        )
    sample, largest = [], 0
    for name in classes or held:
        rows = _rows_of(recording, name, snr_db)
        if snr_db and not len(rows):
            wanted = f"from {snr_db[0]:g} to {snr_db[1]:g}"
            raise InputError(f"{recording.path} has no {name} frame with a label {wanted}; it has {span}", setting)
        largest = max(largest, len(rows))
        sample.append(rows[:: -(-len(rows) // _FRAMES_FOR_SCALE)])
    frames = recording.read(np.concatenate(sample))
    return {
        "classes": np.array(classes or held),
        "frame_length": np.array(recording.frame_length),
        "has_labels": np.array(len(labels) > 0),
        "largest_class": np.array(largest),
        "frame_norm": np.sqrt(np.median(mean_power(frames, axis=1)) * recording.frame_length),
    }


def select(
    recording: Recording,
    classes: tuple[str, ...],
    snr_db: Range | None,
    split: str | None,
    count: int | None,
    seed: int,
    avoid: Sequence[Arrays],
) -> Arrays:
    """At most `count` frames a class from one split, or from all, less those that `avoid` also holds."""
    chosen, clusters = [], recording.group.copy()
    for name in classes:
        rows = _rows_of(recording, name, snr_db)
        everywhere = np.flatnonzero(recording.modulation == name)
        if split:
            for stretch in stretches_of(recording, everywhere):  # a lone capture's frames are all that can vary
                clusters[everywhere[stretch]] = -1 - everywhere[stretch]
            rows = rows[splits_of(recording, everywhere, name, seed)[np.searchsorted(everywhere, rows)] == split]
        luck = rng(seed, "order", name).random(len(everywhere))[np.searchsorted(everywhere, rows)]
        chosen.append(rows[np.argsort(luck)][:count])
        if not len(rows):
            groups = len(np.unique(recording.group[_rows_of(recording, name, snr_db)]))
            raise InputError(
                f"{recording.path}: {name} is too small to split: its {groups} independent frames or annotations "
                f"leave none for {split}; add more, widen data_snr_db, or leave it out of modulations"
            )
    rows = np.concatenate(chosen)
    bursts = recording.read(rows)
    signatures = _signatures(bursts)
    keep = np.ones(len(rows), bool)
    for other in avoid:
        distances, _ = KDTree(other["signatures"]).query(signatures, distance_upper_bound=_SAME_FRAME_DISTANCE)
        keep &= ~np.isin(clusters[rows], clusters[rows[np.isfinite(distances)]])
    for name in sorted(set(classes) - set(recording.modulation[rows[keep]].tolist())):
        raise InputError(
            f"{recording.path}: every {split} frame of {name} is both a training and a test frame; "
            "use a test_data that differs from data, and remove copies from the file"
        )
    kept = {"modulation": recording.modulation[rows[keep]], "clusters": clusters[rows[keep]]}
    return {"bursts": bursts[keep], **kept, "signatures": signatures[keep]}


def sign(recording: Recording, classes: tuple[str, ...], snr_db: Range | None) -> Arrays:
    """The signatures of the frames that are kept for testing, for `select` to avoid."""
    rows = np.concatenate([_rows_of(recording, name, snr_db) for name in classes])
    parts = np.array_split(rows, -(-len(rows) * recording.frame_length // _SAMPLES_AT_ONCE))
    return {"signatures": np.concatenate([_signatures(recording.read(part)) for part in parts])}


def _rows_of(recording: Recording, name: str, snr_db: Range | None) -> Rows:
    wanted = recording.modulation == name
    if snr_db and not np.isnan(recording.snr_db).all():
        labels = recording.snr_db.round(4)  # labels stored as float32 are a little off what users type
        wanted &= (snr_db[0] <= labels) & (labels <= snr_db[1])
    return np.flatnonzero(wanted)


def _signatures(frames: Samples) -> NDArray[np.float32]:
    """A few random projections that keep distances, so that a copy is found even if rescaled or requantised."""
    varying = frames - frames.mean(1, keepdims=True)  # AM frames are nearly constant, and differ only in the rest
    directions = rng(0, "signature").standard_normal((2 * frames.shape[1], _SIGNATURE_SIZE), np.float32)
    norms = np.sqrt(mean_power(varying, axis=1) * frames.shape[1] * _SIGNATURE_SIZE).clip(min=1e-300)
    return np.asarray(varying.view(np.float32) @ directions / norms[:, None], np.float32)
