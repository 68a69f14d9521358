"""Finds the distinct combinations among columns, with no Python object for each of them."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MANY_OBJECTS = 1000


def distinct(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], list[NDArray[Any]]]:
    """Broadcast the columns and number their distinct combinations in order of first appearance.

    Returns each position's number, and each column's value in each combination. NaN equals NaN.

    >>> distinct([np.array([5, 7, 5, 5]), np.array([1, 1, 2, 1])])
    (array([0, 1, 2, 0]), [array([5, 7, 5]), array([1, 1, 2])])
    """
    numbers = np.zeros((), np.intp)
    found: dict[int, NDArray[Any]] = {}
    # Small columns go first, so that the full grid is passed over as seldom as possible.
    for position in sorted(range(len(columns)), key=lambda position: columns[position].size):
        column = columns[position]
        codes, values = _factorised(column.ravel())
        combined = np.asarray(numbers * len(values) + codes.reshape(column.shape))
        flat, pairs = pd.factorize(combined.ravel())
        earlier, own = np.divmod(pairs, len(values))
        found = {seen: kept[earlier] for seen, kept in found.items()} | {position: values[own]}
        numbers = flat.reshape(combined.shape)
    return numbers, [found[position] for position in range(len(columns))]


def _factorised(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    if not values.dtype.hasobject or len(values) < _MANY_OBJECTS:
        return cast(tuple[NDArray[np.intp], NDArray[Any]], pd.factorize(values, use_na_sentinel=False))
    # Hashing an object is slow, and a long column holds the same few over and over: go by address first.
    by_address, addresses = pd.factorize(np.frombuffer(values.tobytes(), np.intp))
    examples = np.empty(len(addresses), np.intp)
    examples[by_address] = np.arange(len(values))
    codes, objects = pd.factorize(values[examples], use_na_sentinel=False)
    return codes[by_address], objects


def find_rows(wanted: Sequence[NDArray[Any]], held: Sequence[NDArray[Any]]) -> NDArray[np.intp]:
    """For each held row, its position among the wanted rows, which are distinct, or -1.

    >>> find_rows([np.array([10.0, 20.0])], [np.array([20.0, 30.0, 10.0])])
    array([ 1, -1,  0])
    """
    count = len(wanted[0])
    numbers, _ = distinct([np.concatenate(pair) for pair in zip(wanted, held, strict=True)])
    return np.where(numbers[count:] < count, numbers[count:], -1)
