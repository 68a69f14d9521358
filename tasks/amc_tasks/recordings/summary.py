"""A recording described in plain text."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.recordings.recording import Recording

_SCALE_FRAMES = 1000
_MOST_SNR_LABELS = 64


def summarise(recording: Recording) -> str:
    lines = [
        f"file          {recording.path}",
        f"format        {recording.format}",
        f"frames        {len(recording):,}",
        f"frame length  {recording.frame_length}",
        f"scale         {_scale(recording)}",
        "",
        *_counts("class", recording.modulation, str),
        "",
        *_snr_labels(recording.snr_db),
        *(["", *_counts("split", recording.split, str)] if recording.split is not None else []),
        *["", "Its frames overlap, so it is split by stretches of time."] * bool(recording.overlapping_neighbours),
    ]
    return "\n".join(lines)


def _scale(recording: Recording) -> str:
    # At random, since a stride could keep landing on one SNR of a sorted file.
    count = min(len(recording), _SCALE_FRAMES)
    rows = np.random.default_rng(0).choice(len(recording), count, replace=False)
    norms = np.linalg.norm(recording.read(rows).astype(np.complex128), axis=1)
    mean_power = np.mean(norms**2) / recording.frame_length
    return f"mean power {mean_power:.4g}, median L2 norm {np.median(norms):.4g} (over {count:,} frames)"


def _snr_labels(snr_db: NDArray[np.float64]) -> list[str]:
    labels = np.unique(snr_db[~np.isnan(snr_db)])
    if not len(labels):
        return ["no SNR labels"]
    if len(labels) > _MOST_SNR_LABELS:
        return [f"{len(labels):,} SNR labels, from {labels[0]:g} to {labels[-1]:g} dB"]
    return list(_counts("SNR (dB)", snr_db, lambda label: "none" if np.isnan(label) else f"{label:g}"))


def _counts(heading: str, labels: NDArray[Any], spell: Callable[[Any], str]) -> Iterator[str]:
    distinct, counts = np.unique(labels, return_counts=True)
    names = [heading, *map(spell, distinct)]
    width = max(map(len, names))
    for name, count in zip(names, ["frames", *(f"{count:,}" for count in counts)], strict=True):
        yield f"{name:<{width}}  {count:>9}"
