"""Adversarial training: every batch is attacked before it is learnt from."""

import math

import torch
from torch import Tensor

from amc_tasks.attacks.gradient import pgd
from amc_tasks.attacks.victims import Victims
from amc_tasks.learning.pieces import in_pieces
from amc_tasks.models.network import Network

_RAMP = 0.25  # the share of the training over which the budget grows, so that the clean task is learnt first


def harden(
    network: Network, frames: Tensor, labels: Tensor, done: float, *, defence_budget: float, defence_steps: int
) -> Tensor:
    # A random carrier phase is free data, of which robust training needs much more than plain training.
    frames = frames * torch.exp(2j * math.pi * torch.rand(len(frames), 1)).to(frames.device)
    radius = torch.full((len(frames), 1), defence_budget * min(1, done / _RAMP), device=frames.device)
    starts, was_training = torch.randn_like(frames), network.training

    def attack(rows: slice) -> Tensor:
        victims = Victims(network, frames[rows], labels[rows], radius[rows], lambda draw: starts[rows])
        return pgd(victims, "l2", defence_steps, bim_alpha=None, restarts=1)

    network.eval()
    size = math.ceil(len(frames) / network.pieces)
    perturbations = torch.cat(in_pieces(attack, [slice(start, start + size) for start in range(0, len(frames), size)]))
    network.train(was_training)
    return frames + perturbations
