import pytest
import tiny
import torch

from amc_tasks.models.catalogue import MODELS
from amc_tasks.models.network import Network

pytestmark = pytest.mark.parametrize("name", MODELS)


def network(name, length):
    torch.manual_seed(0)
    return Network(length, 5, tiny.function_of(MODELS[name]), "dft", "frame").eval()


@pytest.mark.parametrize("length", [16, 1024])
def test_it_follows_the_frame_length(name, length):
    assert network(name, length)(torch.ones(3, length, dtype=torch.complex64)).shape == (3, 5)


def test_a_frames_logits_depend_on_no_other_frame(name):
    model, frames = network(name, 128), torch.tensor(tiny.frames(2).samples)
    torch.testing.assert_close(model(frames)[2:3], model(frames[2:3]), atol=1e-4, rtol=1e-4)


def test_it_learns_and_its_gradients_do_more_harm_than_noise(name, run_transfer):
    fixed = {"model": name, "epochs": 4, "batch_size": 32, "channel": "awgn", "data_snr_db": [15, 15], "budget": 0.02}
    swept = run_transfer(fixed, attack=["noise", "bim"])
    assert swept["clean_accuracy"] > 0.55
    assert swept["accuracy"].sel(attack="bim") < swept["accuracy"].sel(attack="noise") - 0.15
