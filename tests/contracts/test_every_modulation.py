import numpy as np
import pytest
import tiny
from scipy.signal import welch

from amc_tasks.core.units import mean_power
from amc_tasks.metrics.demodulator import MARGIN, Demodulator
from amc_tasks.recordings.names import canonical
from amc_tasks.signals import generator
from amc_tasks.signals.catalogue import MODULATIONS
from amc_tasks.signals.modulators import Linear

pytestmark = pytest.mark.parametrize("name", MODULATIONS)


def test_it_has_unit_power_at_every_sample_and_no_preferred_phase(name):
    bursts = tiny.frames(8192, [name], margin=20).bursts
    assert mean_power(bursts) == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(mean_power(bursts, axis=0), 1, atol=0.05)  # fixed timing would ripple
    assert abs(np.mean(bursts**2)) < 0.03


def test_its_frames_depend_on_neither_margin_nor_shards_nor_count(name):
    plain = tiny.frames(300, [name]).samples
    np.testing.assert_allclose(tiny.frames(200, [name], margin=77).samples, plain[:200], atol=1e-4)
    shard = generator.draw(generator.clean, tiny.function_of(MODULATIONS[name]), name, "test", 1, 1, 128, 0, 0)
    np.testing.assert_array_equal(shard["bursts"], plain[128:256])
    assert not np.allclose(tiny.frames(300, [name], split="train").samples, plain)


def test_it_is_oversampled_and_has_the_name_that_a_recording_would(name):
    samples = tiny.frames(128, [name], length=1024).samples
    cycles, density = welch(samples, nperseg=512, return_onesided=False, detrend=False)
    assert density[:, np.abs(cycles) > 0.1].sum() < 0.01 * density.sum()
    assert canonical(name) == name


@pytest.mark.parametrize("length", [128, 100])
def test_its_own_symbols_come_back_if_it_is_linear_and_there_is_no_figure_if_not(name, length):
    frames = tiny.frames(140, [name], margin=MARGIN, length=length).select(slice(5, None))
    demodulator = Demodulator(frames, lambda bursts: bursts)
    errors = demodulator.errors(demodulator.sample(frames.bursts))
    if isinstance(tiny.function_of(MODULATIONS[name])(), Linear):
        assert (errors["ber"][0], errors["evm"][0]) == (0, pytest.approx(0, abs=0.01))
    else:
        assert np.isnan(errors["ber"][0])
