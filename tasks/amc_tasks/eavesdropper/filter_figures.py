"""A filter key's zeros and its frequency response."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from numpy.typing import NDArray

from amc_sweep.present.conventions import Conventions
from amc_sweep.present.points import fixed_note, narrow
from amc_sweep.present.sheet import Chart, Sheet
from amc_sweep.present.slices import SEED, dims_of, members
from amc_sweep.present.style import BLUE, GUIDE, PALETTE
from amc_tasks.core.units import to_db
from amc_tasks.figures import ATTACK_LOOKS

_FREQUENCIES = np.linspace(-0.5, 0.5, 1025)
_WIDEST_VIEW = 3
_MOST_KEYS = 12
_KEYS_IN_A_ROW = 2


def filter_keys(result: xr.Dataset, keys: Sequence[str], conventions: Conventions) -> Iterator[Chart]:
    """Keys of different seeds are different filters, so one seed is shown and none are averaged."""
    variables = [name for name in ("key_taps", "key_poles") if name in result]
    data = result[variables].isel({SEED: 0}, missing_dims="ignore")
    conventions = replace(
        conventions, context=[name for name in conventions.context if name in ("attack", "beta", "key_scope")]
    )
    data = narrow(data, variables[0], [*keys, "modulation", "tap", "pole"], conventions)
    is_universal = "key_scope" not in data.coords or bool((data["key_scope"] == "universal").all())
    if is_universal:  # the classes then differ only in scale
        data = data.isel(modulation=[0])
    found = _distinct_keys(data, keys, conventions)
    if not found:
        return
    shown = dict(list(found.items())[:_MOST_KEYS])
    sheet = Sheet(2 * len(shown), 2 * _KEYS_IN_A_ROW, aspect=0.75)
    classes = data["modulation"].values.tolist()
    colours = [PALETTE[turn % len(PALETTE)].colour for turn in range(len(classes))]
    for (words, key), plane, response in zip(shown.items(), sheet.panels[::2], sheet.panels[1::2], strict=True):
        own = [ATTACK_LOOKS.get(key["attack"].values.tolist(), BLUE).colour] if is_universal else colours
        _draw(plane, response, [_polynomials(key.isel(modulation=row)) for row in range(len(classes))], own)
        response.set_title(sheet.fitted(words))
    for response in sheet.panels[3::2]:
        response.sharey(sheet.panels[1])
    sheet.panels[1].autoscale(axis="y")
    if not is_universal:
        sheet.add_legend({name: Line2D([], [], color=colour) for name, colour in zip(classes, colours, strict=True)})
    sheet.add_notes(
        [
            fixed_note(data, conventions),
            "Each key has its roots on the left and its response on the right. Rings are zeros, and any crosses poles.",
            "A key with no poles is undone by 1/H(z), which is stable only if every zero is inside the unit circle.",
            f"The gain includes the power scale for {classes[0]}." if is_universal else "",
            f"The first {len(shown)} of {len(found)} keys." if len(shown) < len(found) else "",
        ]
    )
    yield Chart("filter_keys", "Filter keys' zeros and responses", sheet.figure)


def _distinct_keys(data: xr.Dataset, keys: Sequence[str], conventions: Conventions) -> dict[str, xr.Dataset]:
    """By their titles. An attack that ignores beta appears once."""
    dims = dims_of(data, keys)
    names = [
        *dict.fromkeys([*(name for dim in dims for name in members(data, dim)), *(k for k in keys if k in data.coords)])
    ]
    found = {}
    for place in np.ndindex(*(data.sizes[dim] for dim in dims)):
        index = dict(zip(dims, place, strict=True))
        key, along_beta = data.isel(index), data.isel({dim: i for dim, i in index.items() if dim != "beta"})
        ignores_beta = "beta" in dims and all(along_beta[v].variable.broadcast_equals(key[v].variable) for v in data)
        if any(values.notnull().any() for values in key.values()):
            point = {name: key[name].values.tolist() for name in names if not (name == "beta" and ignores_beta)}
            found[conventions.words(data, point)] = key
    return found


def _polynomials(key: xr.Dataset) -> tuple[NDArray[Any], NDArray[Any]]:
    """The numerator and denominator of H, in powers of z⁻¹. An all-pass filter mirrors one in the other."""
    taps, poles = (np.ravel(key.get(name, [])) for name in ("key_taps", "key_poles"))
    if np.isnan(poles).all():
        return taps[~np.isnan(taps)], np.ones(1)
    denominator = np.poly(poles[~np.isnan(poles)])
    return denominator[::-1].conj(), denominator


def _draw(
    plane: Axes, response: Axes, filters: Sequence[tuple[NDArray[Any], NDArray[Any]]], colours: Sequence[str]
) -> None:
    delay, radii = np.exp(-2j * np.pi * _FREQUENCIES), []
    for (numerator, denominator), colour in zip(filters, colours, strict=True):
        zeros, poles = np.roots(numerator), np.roots(denominator)
        plane.plot(zeros.real, zeros.imag, "o", color=colour, markerfacecolor="none", markersize=5, gid="zeros")
        plane.plot(poles.real, poles.imag, "x", color=colour, gid="poles")
        gain = np.polyval(numerator[::-1], delay) / np.polyval(denominator[::-1], delay)
        response.plot(_FREQUENCIES, to_db(abs(gain) ** 2).round(9), color=colour)
        radii += abs(zeros).tolist()
    reach = 1.15 * max([1, *(radius for radius in radii if radius <= _WIDEST_VIEW)])
    if beyond := sum(radius > _WIDEST_VIEW for radius in radii):
        plane.text(
            0.5,
            0,
            f"{beyond} more beyond |z| = {_WIDEST_VIEW}",
            transform=plane.transAxes,
            size=6,
            ha="center",
            va="bottom",
        )
    plane.add_patch(Circle((0, 0), 1, fill=False, color=GUIDE, linewidth=0.6))
    plane.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="Re z", ylabel="Im z")
    response.set(xlim=(-0.5, 0.5), xticks=(-0.5, 0, 0.5), xlabel="Cycles per sample", ylabel="Gain (dB)")
    plane.set_title(f"{len(radii) // len(filters)} zeros, |z| ≤ {max(radii, default=0):.3f}")
    plane.grid()
    response.grid()
