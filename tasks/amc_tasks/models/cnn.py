"""Sahay et al.'s convolutional network. Its 2 × 5 kernel spans I and Q, so they are two channels here."""

from torch import nn

from amc_tasks.models.layers import Conv, Dense, Logits


def build(length: int, classes: int, dropout: float) -> nn.Module:
    convolutions = Conv(2, 256, 5, dropout), Conv(256, 64, 3, dropout)
    return nn.Sequential(*convolutions, Dense(64 * (length - 6), 128), Logits(128, classes))
