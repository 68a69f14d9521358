import pytest
import torch

from amc_tasks.learning.muon import Muon
from amc_tasks.learning.updates import Updates
from amc_tasks.models.layers import Conv, Dense


def test_adam_in_blocks_on_pieces_is_pytorchs_on_the_whole():
    def network():
        torch.manual_seed(0)
        return torch.nn.Sequential(Conv(2, 64, 3), Dense(64 * 62, 100))  # the second is cut into bands

    ours, theirs, x = network(), network(), torch.randn(6, 64, 2)
    updates, reference = Updates(ours, "adam"), torch.optim.Adam(theirs.parameters(), lr=1e-3)
    for _ in range(5):
        pieces = [torch.autograd.grad(ours(part).square().sum(), updates.parameters) for part in x.split(2)]
        updates.step(pieces, 1e-3)
        for parameter, *parts in zip(theirs.parameters(), *pieces, strict=True):
            parameter.grad = sum(parts)
        reference.step()
    torch.testing.assert_close(dict(ours.named_parameters()), dict(theirs.named_parameters()))
    torch.testing.assert_close(updates.masters(), dict(theirs.named_parameters()))


def test_a_complex_weight_keeps_its_imaginary_part():
    def layer():
        torch.manual_seed(0)
        return torch.nn.Linear(3, 2, dtype=torch.complex64)

    ours, theirs, x = layer(), layer(), torch.randn(4, 3, dtype=torch.complex64)
    updates, reference = Updates(ours, "adam"), torch.optim.Adam(theirs.parameters(), lr=0.1)
    for _ in range(3):
        updates.step([torch.autograd.grad(ours(x).abs().sum(), updates.parameters)], 0.1)
        reference.zero_grad()
        theirs(x).abs().sum().backward()
        reference.step()
    torch.testing.assert_close(updates.masters(), dict(theirs.named_parameters()))


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_is_pytorchs(shape):
    """Within the bf16 in which PyTorch's iterates."""
    torch.manual_seed(0)
    ours, theirs = torch.zeros(shape), torch.zeros(shape, requires_grad=True)
    own, reference = Muon(ours), torch.optim.Muon([theirs], lr=0.1, momentum=0.9, weight_decay=0)
    for _ in range(10):
        theirs.grad = torch.randn(shape)
        own.step(theirs.grad.clone(), 0.1)
        reference.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()
