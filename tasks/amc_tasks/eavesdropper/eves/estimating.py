"""An Eve who learns a fixed key from unlabelled bursts, undoes it as Bob would, and classifies what is left."""

from collections.abc import Callable
from functools import lru_cache, partial

from amc_tasks.core.frames import Samples
from amc_tasks.eavesdropper.bursts import centred
from amc_tasks.eavesdropper.eves import blind_filter, blind_waveform
from amc_tasks.eavesdropper.eves.heard import Capture, Heard


def view(heard: Heard) -> Samples:
    assert heard.capture
    return centred(_undoing(heard.capture, heard.power)(heard.bursts), heard.length)


@lru_cache(maxsize=1)  # she is asked several times at one point
def _undoing(capture: Capture, power: float) -> Callable[[Samples], Samples]:
    if capture.kind == "additive":
        return partial(blind_waveform.subtracted, blind_waveform.learn(capture.bursts, capture.size))
    if capture.kind == "fir":
        return partial(blind_filter.inverted, blind_filter.learn(capture.bursts, capture.unkeyed, capture.size), power)
    return lambda bursts: bursts
