import numpy as np
import tiny
from scipy.signal import lfilter

from amc_tasks.channels.equaliser import equalise
from amc_tasks.core.randomness import complex_normal, rng


def test_the_blind_equaliser_undoes_an_echo():
    clean = tiny.frames(50, ["CPFSK"], margin=16).bursts
    echoed = (
        lfilter([1, 0, 0, 0, 0, 0, 0, 0, 0.4j], [1], clean) + 0.01 * complex_normal(rng(0, "noise"), *clean.shape)
    )[:, 16:-16]

    def ripple(frames):
        return np.mean(np.abs(frames).std(1) / np.abs(frames).mean(1))

    assert ripple(equalise(echoed.astype(np.complex64))) < 0.4 * ripple(echoed)
