import numpy as np
import tiny
import torch
from scipy.signal import lfilter

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.eavesdropper.keys import fgfm, gaf
from amc_tasks.eavesdropper.schemes import fir
from amc_tasks.gradients import log_odds_of_error, loss_gradient
from benchmarks import plain


def test_taps_from_zeros_are_numpys():
    zeros = complex_normal(rng(0, "zeros"), 6).astype(complex)
    np.testing.assert_allclose(gaf.taps_with_zeros(torch.tensor(zeros)), np.poly(zeros))


def test_the_fgfm_gradient_is_the_finite_difference():
    torch.manual_seed(0)
    network, frames = tiny.network("cnn")(128, 3).eval(), tiny.frames(2, margin=8)
    layers = plain.with_weights_of(network, "cnn", 128, 3).double()
    labels, centre = torch.tensor(frames.labels), np.eye(5, dtype=complex)[2]

    def model(samples):
        return layers(network.front_end(samples))

    def filtered(taps):
        return torch.tensor(lfilter(taps, [1], frames.bursts.astype(complex))[:, frames.window].copy())

    def slope(direction):
        losses = [
            log_odds_of_error(model(filtered(centre + step * direction)), labels).detach() for step in (1e-7, -1e-7)
        ]
        return (losses[0] - losses[1]).numpy() / 2e-7

    copies = torch.tensor(fir.delayed_copies(frames, 5).astype(complex))
    gradients = fgfm.tap_gradients(loss_gradient(model, filtered(centre), labels), copies)
    expected = np.transpose([slope(tap) + 1j * slope(1j * tap) for tap in np.eye(5)])
    np.testing.assert_allclose(gradients, expected, rtol=1e-4, atol=1e-7)
