import json

import numpy as np
import pytest
import tiny
from scipy.signal import upfirdn, welch
from support import invoke

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.signals import pulses
from amc_tasks.signals.catalogue import MODULATIONS

GRAY_CODED = ["BPSK", "QPSK", "8PSK", "PAM4", "QAM16", "QAM64"]


def test_two_root_raised_cosines_make_the_nyquist_pulse():
    t = np.arange(-128, 129) / 8
    raised_cosine = np.sinc(t) * np.cos(np.pi * 0.35 * t) / (1 - (0.7 * t) ** 2)
    np.testing.assert_allclose(np.convolve(pulses.matched_filter(), pulses.matched_filter()), raised_cosine, atol=3e-3)


def test_pulse_shaping_is_upsampling_and_filtering():
    symbols = rng(0, "symbols").normal(size=(1, 40)).astype(np.float32)
    shaped = pulses.shape(symbols, pulses.root_raised_cosine, np.array([0]))[0]
    expected = upfirdn(np.sqrt(8) * pulses.matched_filter()[:-1], symbols[0], up=8)
    np.testing.assert_allclose(shaped, expected[120 : 120 + len(shaped)], atol=1e-5)


@pytest.mark.parametrize("name", GRAY_CODED)
def test_a_linear_class_keeps_to_its_band_and_is_gray_coded(name):
    cycles, density = welch(
        tiny.frames(128, [name], length=1024).samples, nperseg=512, return_onesided=False, detrend=False
    )
    assert density[:, np.abs(cycles) > 1.35 / 16 + 0.005].sum() < 1e-4 * density.sum()
    points = tiny.function_of(MODULATIONS[name])().points
    distances = np.abs(points[:, None] - points) + 9 * np.eye(len(points))
    assert all((a ^ b).bit_count() == 1 for a, b in np.argwhere(distances < 1.01 * distances.min()).tolist())


@pytest.mark.parametrize(("name", "radians_per_sample"), [("CPFSK", np.pi / 16), ("GFSK", 0.1), ("GMSK", np.pi / 16)])
def test_frequency_shift_keying_has_its_deviation(name, radians_per_sample):
    frames = tiny.frames(128, [name], length=1024).samples
    steps = np.angle(frames[:, 1:] * frames[:, :-1].conj())
    np.testing.assert_allclose(np.abs(frames), 1, atol=1e-5)
    np.testing.assert_allclose(np.ptp(steps, axis=1) / 2, radians_per_sample, rtol=1e-3)  # the offset cancels


def test_noise_has_half_its_variance_in_each_of_i_and_q():
    noise = complex_normal(rng(0, "noise"), 200_000)
    np.testing.assert_allclose(np.cov(noise.real, noise.imag), np.eye(2) / 2, atol=0.01)


def modulated(name, symbols):
    """After the matched filter. Symbol k peaks at sample 8·k."""
    sent = tiny.function_of(MODULATIONS[name])().modulate(np.pad(symbols, (7, 8))[None], np.array([0]), 8 * 13)[0]
    return np.convolve(sent, pulses.matched_filter(), "same") / np.sqrt(8)


@pytest.mark.parametrize(("name", "rings"), [("16APSK", {1: 4, 2.85: 12}), ("32APSK", {1: 4, 2.84: 12, 5.27: 16})])
def test_apsk_has_evenly_spaced_rings_whose_neighbours_differ_in_few_bits(name, rings):
    points = tiny.function_of(MODULATIONS[name])().points
    radii = (np.abs(points) / np.abs(points).min()).astype(float).round(2)
    for radius, count in rings.items():
        ring = np.flatnonzero(radii == radius)
        ring = ring[np.argsort(np.angle(points[ring]))]
        np.testing.assert_allclose(np.diff(np.angle(points[ring])), np.full(count - 1, 2 * np.pi / count), atol=1e-5)
        assert np.bitwise_count(ring ^ np.roll(ring, 1)).max() == (2 if count == 16 else 1)


def test_oqpsks_quadrature_is_half_a_symbol_late():
    symbols = rng(0, "symbols").integers(4, size=60)
    received, points = modulated("OQPSK", symbols), tiny.function_of(MODULATIONS["QPSK"])().points[symbols]
    np.testing.assert_allclose((received[::8].real + 1j * received[4::8].imag)[10:50], points[10:50], atol=0.02)


def test_ofdm_is_undone_by_dropping_the_prefix_and_taking_numpys_dft():
    symbols = rng(0, "symbols").integers(4, size=80)
    received, points = modulated("OFDM", symbols)[::8], tiny.function_of(MODULATIONS["QPSK"])().points[symbols]
    blocks, sent = (own[26:66].reshape(2, 20) for own in (received, points))  # one starts at the origin
    np.testing.assert_allclose(blocks[:, :4], blocks[:, -4:], atol=0.02)
    np.testing.assert_allclose(np.fft.fft(blocks[:, 4:], norm="ortho"), sent[:, 4:], atol=0.02)


def test_new_modulations_are_no_studys_default_classes(lab):
    (lab.folder / "grid.yaml").write_text("study: eavesdropper")
    classes = json.loads(invoke("plan", "grid.yaml", "--json").stdout)["parameters"]["modulations"]
    assert classes == [*GRAY_CODED, "CPFSK", "GFSK"]
