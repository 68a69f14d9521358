"""Rings of points, with DVB-S2's bits and its radii for code rate 3/4."""

import numpy as np

from amc_tasks.signals.modulators import Linear


def apsk16() -> Linear:
    first_quadrant = _polar([2.85, 2.85, 2.85, 1], [45, 15, 75, 45])
    return Linear([[point, point.conjugate(), -point.conjugate(), -point] for point in first_quadrant])


def apsk32() -> Linear:
    inner, middle, outer = 1, 2.84, 5.27
    eights = [
        _polar([middle], [45, 75, -45, -75, 135, 105, -135, -105]),
        _polar([outer], [22.5, 67.5, -45, -90, 135, 90, -157.5, -112.5]),
        _polar([middle, inner] * 4, [15, 45, -15, -45, 165, 135, -165, -135]),
        _polar([outer], [0, 45, -22.5, -67.5, 157.5, 112.5, 180, -135]),
    ]
    return Linear(eights)


def _polar(radii: list[float], degrees: list[float]) -> list[complex]:
    return list(radii * np.exp(1j * np.radians(degrees)))
