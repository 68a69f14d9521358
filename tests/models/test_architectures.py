import random

import numpy as np
import pytest
import tiny
import torch
from scipy.signal import correlate

from amc_tasks.models.catalogue import MODELS
from amc_tasks.models.layers import Conv, Dense, dropout_draws
from benchmarks import plain

PAPER = ["fcnn", "cnn", "rnn", "crnn"]


@pytest.mark.parametrize(("name", "count"), [("fcnn", 115_716), ("cnn", 1_052_100), ("rnn", 33_644), ("crnn", 38_596)])
def test_a_network_has_the_papers_layers(name, count):
    """Counts as Keras gives them for the paper's description, with four classes."""
    assert sum(p.numel() for p in tiny.network(name)(128, 4).parameters() if p.requires_grad) == count


@pytest.mark.parametrize(
    ("name", "count"), [("vtcnn2", 2_830_427), ("lstm2", 201_099), ("awn", 124_043), ("mcldnn", 406_199)]
)
def test_a_published_network_has_its_authors_parameters(name, count):
    """With 11 classes, and PyTorch's two recurrent biases."""
    assert sum(p.numel() for p in tiny.function_of(MODELS[name])(128, 11).parameters()) == count


@pytest.mark.parametrize("name", [*PAPER, "compact"])
def test_a_network_and_its_gradients_equal_plain_pytorchs(name):
    ours = tiny.network(name)(64, 3).body
    theirs = plain.with_weights_of(ours, name, 64, 3)
    x = torch.randn(5, 64, 2, generator=torch.Generator().manual_seed(0))
    for model in (ours, theirs):
        model(x).square().sum().backward()
    torch.testing.assert_close(ours(x), theirs(x), atol=1e-5, rtol=1e-4)
    for own, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        if own.requires_grad:
            torch.testing.assert_close(own.grad.reshape(other.shape), other.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("kind", [Conv, Dense])
def test_pooled_dropout_is_dropout(kind):
    torch.manual_seed(0)
    dropout_draws.set(random.Random(0))
    layer = Conv(2, 32, 3, dropout=0.25) if kind is Conv else Dense(40, 500, dropout=0.25)
    x = torch.randn(200, 20, 2, requires_grad=True)
    whole, thinned = layer.eval()(x), layer.train()(x)
    kept = thinned > 0
    assert float(kept.sum() / (whole > 0).sum()) == pytest.approx(0.75, abs=0.01)
    assert not torch.equal(kept, layer(x) > 0)
    torch.testing.assert_close(thinned, whole * kept / 0.75)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x)[0] for y in (thinned, whole * kept / 0.75)))


def test_compact_cannot_see_the_carriers_phase_and_takes_any_length():
    network, frames = tiny.network("compact")(128, 3).eval(), torch.tensor(tiny.frames(4, length=203).samples)
    torch.testing.assert_close(network(frames * np.exp(1.2j)), network(frames), atol=1e-5, rtol=1e-4)
    assert not torch.allclose(network(frames.conj()), network(frames), atol=1e-3)


def test_compacts_envelopes_are_those_of_scipys_correlation():
    envelopes, frame = tiny.network("compact")(128, 3).body[0], tiny.frames(1, ["QPSK"]).samples
    taps = torch.view_as_complex(envelopes.taps.detach()).numpy()
    expected = np.abs([correlate(frame[0], own, mode="valid")[::4] for own in taps]).T
    found = envelopes(torch.view_as_real(torch.tensor(frame))).detach()[0]
    np.testing.assert_allclose(found, np.sqrt(expected**2 + 1e-3) - 1, atol=1e-5)


def test_the_front_end_removes_mean_and_scale_and_takes_numpys_dft():
    frames = tiny.frames(4).samples
    centred = frames - frames.mean(1, keepdims=True)
    expected = np.fft.fft(centred / np.sqrt(np.mean(np.abs(centred) ** 2, 1, keepdims=True)))
    features = tiny.network("fcnn", "dft")(128, 3).front_end(torch.tensor(1e-4 * (frames + 2j)))
    np.testing.assert_allclose(torch.view_as_complex(features), expected, atol=2e-3)
