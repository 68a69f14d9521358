"""Sahay et al.'s fully connected network."""

from torch import nn

from amc_tasks.models.layers import Dense, Logits


def build(length: int, classes: int, dropout: float) -> nn.Module:
    hidden = Dense(2 * length, 256, dropout), Dense(256, 128, dropout), Dense(128, 128, dropout)
    return nn.Sequential(*hidden, Logits(128, classes))
