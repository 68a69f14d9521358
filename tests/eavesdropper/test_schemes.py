import numpy as np
import pytest
import tiny
from scipy.signal import lfilter

from amc_tasks.core.units import mean_power, to_db
from amc_tasks.eavesdropper.bob import Recovery
from amc_tasks.eavesdropper.eve import Hearing
from amc_tasks.eavesdropper.schemes import additive, fir
from amc_tasks.eavesdropper.slips import Slips


def filter_key(zeros, frames):
    return fir.finish({"taps": np.tile(np.poly(zeros), (len(frames.classes), 1))}, frames)


def test_the_link_in_parts_is_lfilter_on_the_whole():
    frames = tiny.frames(20, margin=128)
    key = filter_key([0.5j, -0.3, 0.6 + 0.2j], frames)
    air = tiny.link(fir.Scheme(key), frames)
    heard, recovered = Hearing(air).heard(6, np.nan).frames, Recovery(air).recovered(6, np.nan, Slips())[0].frame
    for row, label in enumerate(frames.labels):
        received = 10**0.3 * lfilter(key["taps"][label], 1, frames.bursts[row]) + air.noise(128)[row]
        np.testing.assert_allclose(heard[row], received[frames.window], atol=1e-4)
        np.testing.assert_allclose(recovered[row], lfilter([1], key["taps"][label], received)[frames.window], atol=1e-3)


def test_a_slow_inverse_gets_the_lead_in_that_it_needs():
    frames = tiny.frames(1500, ["QPSK"], margin=128)
    air = tiny.link(fir.Scheme(filter_key([-0.998], frames)), frames)
    assert to_db(mean_power(air.undone_noise()[:, frames.window]) / air.key.noise_gain) == pytest.approx(0, abs=0.3)


def test_each_frame_meets_the_additive_key_at_its_own_shift():
    frames, waveform = tiny.frames(600, ["QPSK"], margin=128), np.arange(128.0)[None] + 0j
    overlay = additive.Scheme({"waveform": waveform}).overlay(frames, seed=0).real
    assert (np.diff(overlay) % 128 == 1).all()
    assert len(np.unique(overlay[:, 0])) > 120
