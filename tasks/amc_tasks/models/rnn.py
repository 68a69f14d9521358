"""Sahay et al.'s recurrent network, which takes one sample a step."""

from torch import nn

from amc_tasks.models.layers import Dense, Logits, Lstm


def build(length: int, classes: int, dropout: float) -> nn.Module:
    return nn.Sequential(Lstm(2, 75), Dense(75, 128, dropout), Logits(128, classes))
