"""The channels that `channel` can name. A plugin adds its own to CHANNELS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from amc_sweep import InputError, Option, Parameter

__all__ = ["CHANNELS", "Channel"]

_HERE = "amc_tasks.channels"


@dataclass(frozen=True, eq=False)
class Channel(Option):
    """A channel, without its noise. Its function is `(bursts, stream, **parameters) -> bursts`, in PyTorch.

    `bursts` is a complex tensor (bursts, samples), with the classified frame in its middle. All that is random comes
    from `stream`, a NumPy generator: the same stream must give the same channel, whatever the bursts hold and however
    long they are. The mean power gain should be 1, since SNRs are set before the channel.

    Attributes:
        reach: How many samples before or after one it draws on. Bursts are made that much longer.
        is_flat: Whether it is one gain for each burst. Only then has Bob's SNR under a key a closed form.
        check: Takes its parameters while planning, and raises `InputError` if they do not fit together.
    """

    reach: int = 40
    is_flat: bool = False
    check: Callable[..., None] | None = None


def _check_paths(path_delays: Sequence[float], path_gains_db: Sequence[float], doppler: float) -> None:
    if len(path_delays) != len(path_gains_db):
        counts = f"{len(path_delays)} and {len(path_gains_db)}"
        raise InputError(f"path_delays and path_gains_db need a value for each path, but have {counts}", "path_delays")


_RICIAN_K = Parameter.real("rician_k", 4, "K factor of the fading", ge=0)
_PATHS = (
    Parameter.real("path_delays", (0, 3, 8), "Each path's delay", "samples", ge=0, le=32).as_list(1, 64),
    Parameter.real("path_gains_db", (0, -3, -8), "Each path's mean power", "dB", ge=-100, le=100).as_list(1, 64),
    Parameter.real("doppler", 0, "Largest Doppler shift", "cycles/sample", ge=0, le=0.05),
)

CHANNELS: dict[str, Option] = {
    "awgn": Channel(None, "no fading", reach=0, is_flat=True),
    "rician": Channel(f"{_HERE}.flat:rician", "one Rician gain for each burst", (_RICIAN_K,), reach=0, is_flat=True),
    "rayleigh": Channel(f"{_HERE}.flat:rayleigh", "one Rayleigh gain for each burst", reach=0, is_flat=True),
    "radioml": Channel(
        f"{_HERE}.radioml:radioml", "three Rician paths within 1.7 samples, as in RadioML 2016", reach=8
    ),
    "multipath": Channel(
        f"{_HERE}.multipath:multipath", "Rayleigh paths with a delay profile and Doppler", _PATHS, check=_check_paths
    ),
}
