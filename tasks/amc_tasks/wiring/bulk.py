"""Guesses at the memory that frames and networks take, by which a grid that cannot fit is refused."""

from typing import NamedTuple

from amc_sweep import Column, Value, each

SAMPLE_BYTES = 8


class Bulk(NamedTuple):
    """A network's size. It has `weights` + `weights_per_sample` × the frame's length parameters."""

    weights: float = 1e6
    weights_per_sample: float = 512
    activation_bytes: float = 4000  # that a backward pass holds, for each sample of its batch


_BULKS = {
    "compact": Bulk(2e4, 0, 900),
    "cumulants": Bulk(1e3, 0, 600),
    "fcnn": Bulk(5e4, 512, 100),
    "cnn": Bulk(1e5, 8192, 6000),
    "rnn": Bulk(4e4, 0, 6000),
    "crnn": Bulk(6e4, 0, 7000),
    "resnet": Bulk(2e5, 128, 3000),
    "vtcnn2": Bulk(3e5, 20480, 12000),
    "lstm2": Bulk(2e5, 0, 20000),
    "awn": Bulk(1e5, 0, 4000),
    "mcldnn": Bulk(5e5, 0, 30000),
}


def weights_bytes(model: Value, length: Value) -> Column:
    def size(model: str, length: int) -> float:
        bulk = _BULKS.get(model, Bulk())
        return 4 * (bulk.weights + bulk.weights_per_sample * length)

    return each(size, model, length)


def activations_bytes(model: Value, samples: Value) -> Column:
    return each(lambda model, samples: _BULKS.get(model, Bulk()).activation_bytes * samples, model, samples)
