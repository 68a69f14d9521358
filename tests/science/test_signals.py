import numpy as np
import pytest
import tiny
from scipy.signal import upfirdn, welch

from amc_tasks.randomness import complex_normal, rng
from amc_tasks.signals import fading, generator, pulses, radioml
from amc_tasks.signals.modulations import MODULATIONS, Linear
from amc_tasks.units import mean_power
from amc_tasks.wiring.sources import SYNTHETIC_CLASSES

LINEAR = [name for name, modulation in MODULATIONS.items() if isinstance(modulation, Linear)]


def test_the_planner_knows_the_generators_classes():
    assert tuple(MODULATIONS) == SYNTHETIC_CLASSES


@pytest.mark.parametrize("name", MODULATIONS)
def test_a_class_has_unit_power_at_every_sample_and_no_preferred_phase(name):
    bursts = tiny.frames(8192, [name], margin=20).bursts
    assert mean_power(bursts) == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(mean_power(bursts, axis=0), 1, atol=0.05)  # fixed timing would ripple
    assert abs(np.mean(bursts**2)) < 0.03


@pytest.mark.parametrize("name", MODULATIONS)
def test_frames_depend_on_neither_margin_nor_shards_nor_count(name):
    plain = tiny.frames(300, [name]).samples
    np.testing.assert_allclose(tiny.frames(200, [name], margin=77).samples, plain[:200], atol=1e-4)
    np.testing.assert_array_equal(
        generator.draw(generator.clean, name, "test", 1, 1, 128, 0, 0)["bursts"], plain[128:256]
    )
    assert not np.allclose(tiny.frames(300, [name], split="train").samples, plain)


def test_two_root_raised_cosines_make_the_nyquist_pulse():
    t = np.arange(-128, 129) / 8
    raised_cosine = np.sinc(t) * np.cos(np.pi * 0.35 * t) / (1 - (0.7 * t) ** 2)
    np.testing.assert_allclose(np.convolve(pulses.matched_filter(), pulses.matched_filter()), raised_cosine, atol=3e-3)


def test_pulse_shaping_is_upsampling_and_filtering():
    symbols = rng(0, "symbols").normal(size=(1, 40)).astype(np.float32)
    shaped = pulses.shape(symbols, pulses.root_raised_cosine, np.array([0]))[0]
    expected = upfirdn(np.sqrt(8) * pulses.matched_filter()[:-1], symbols[0], up=8)
    np.testing.assert_allclose(shaped, expected[120 : 120 + len(shaped)], atol=1e-5)


@pytest.mark.parametrize("name", LINEAR)
def test_a_linear_class_keeps_to_its_band_and_is_gray_coded(name):
    cycles, density = welch(
        tiny.frames(128, [name], length=1024).samples, nperseg=512, return_onesided=False, detrend=False
    )
    assert density[:, np.abs(cycles) > 1.35 / 16 + 0.005].sum() < 1e-4 * density.sum()
    points = MODULATIONS[name].points
    distances = np.abs(points[:, None] - points) + 9 * np.eye(len(points))
    assert all((a ^ b).bit_count() == 1 for a, b in np.argwhere(distances < 1.01 * distances.min()).tolist())


@pytest.mark.parametrize(("name", "radians_per_sample"), [("CPFSK", np.pi / 16), ("GFSK", 0.1)])
def test_frequency_shift_keying_has_radiomls_deviation(name, radians_per_sample):
    frames = tiny.frames(128, [name], length=1024).samples
    steps = np.angle(frames[:, 1:] * frames[:, :-1].conj())
    np.testing.assert_allclose(np.abs(frames), 1, atol=1e-5)
    np.testing.assert_allclose(np.ptp(steps, axis=1) / 2, radians_per_sample, rtol=1e-3)  # the offset cancels


def test_noise_has_half_its_variance_in_each_of_i_and_q():
    noise = complex_normal(rng(0, "noise"), 200_000)
    np.testing.assert_allclose(np.cov(noise.real, noise.imag), np.eye(2) / 2, atol=0.01)


@pytest.mark.parametrize("k_factor", [0, 4])
def test_fading_has_the_moments_of_its_k_factor(k_factor):
    powers = np.abs(fading.rician(rng(0, "fading"), k_factor, (200_000,))) ** 2
    assert powers.mean() == pytest.approx(1, abs=0.01)
    assert powers.var() == pytest.approx((1 + 2 * k_factor) / (1 + k_factor) ** 2, rel=0.03)


def test_a_path_delays_by_a_fraction_of_a_sample():
    tone = np.exp(0.3j * np.arange(64))[None].astype(np.complex64)
    early, late = (fading.fading_taps(rng(0, "path"), 4, [delay], [1])[:1] for delay in (0, 1.7))
    np.testing.assert_allclose(
        fading.convolve(tone, late), fading.convolve(tone, early) * np.exp(-0.3j * 1.7), atol=0.01
    )


def test_frames_for_transfer_have_radiomls_scale():
    frames = radioml.received("QPSK", rng(0, "scale"), 128, 0, snr_db=(41, 41))
    np.testing.assert_allclose(np.abs(frames).sum(1), 1, rtol=1e-5)
    assert np.linalg.norm(frames, axis=1).mean() == pytest.approx(0.093, abs=0.002)
