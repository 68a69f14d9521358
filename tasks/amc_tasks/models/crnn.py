"""Sahay et al.'s convolutional recurrent network."""

from torch import nn

from amc_tasks.models.layers import Conv, Logits, Lstm


def build(length: int, classes: int, dropout: float) -> nn.Module:
    return nn.Sequential(Conv(2, 128, 5, dropout), Conv(128, 64, 3, dropout), Lstm(64, 32), Logits(32, classes))
