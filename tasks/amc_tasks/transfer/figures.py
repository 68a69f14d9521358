"""The standard figures of `transfer`."""

import math
from collections.abc import Iterator
from dataclasses import replace

import xarray as xr

from amc_sweep.present.conventions import Conventions
from amc_sweep.present.curves import curves
from amc_sweep.present.points import gather
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import fitting, other_axes, swept, thin
from amc_tasks import figures
from amc_tasks.transfer.parameters import PARAMETERS

_ACCURACY = ["accuracy"]
_STRENGTHS = ("budget", "psr_db")
_ATTACKER = ("source", "source_model", "norm", *_STRENGTHS)


def conventions(result: xr.Dataset) -> Conventions:
    shared = figures.shared_conventions(result, PARAMETERS)
    is_attacked = (result["attack"] != "none").any()
    return replace(
        shared,
        main=_ACCURACY,
        usual={**shared.usual, **dict.fromkeys([*_STRENGTHS, "test_snr_db"], math.inf), "attack": "fgsm"},
        context=["attack", "model", "features", "defence", "test_snr_db", *(_ATTACKER if is_attacked else ())],
        labels={
            **shared.labels,
            "budget": "Budget (norm, in the data's units)",
            "psr_db": "Perturbation-to-signal ratio",
        },
    )


def draw(result: xr.Dataset) -> Iterator[Chart]:
    style = conventions(result)
    if x := figures.horizontal(result, _ACCURACY, [*_STRENGTHS, "test_snr_db"]):
        yield from _accuracies(result, style, x)
    yield from figures.training(result, style)
    panels = fitting(result, swept(result, ["features", "attack", "defence", "model"]), figures.MOST_PANELS)
    yield from figures.confusions(figures.confusion_points(result, ["confusion"], panels, style), panels)


def _accuracies(result: xr.Dataset, style: Conventions, x: str) -> Iterator[Chart]:
    """As many axes as fit become panels. Each of the rest is fixed there, and gets a figure of its own."""
    hue = [name for name in swept(result, ["attack", "features"]) if name != x]
    others = other_axes(result, _ACCURACY, [x, *hue])
    panels = fitting(result, others, figures.MOST_PANELS)
    name, title = f"accuracy_vs_{x}", f"The target's accuracy against {x}"
    yield from curves(name, title, gather(result, _ACCURACY, [x, *hue, *panels], style), x, hue, panels)
    for other in others:
        if other not in panels:
            points = gather(thin(result, [other], figures.MOST_PANELS), _ACCURACY, [x, *hue, other], style)
            yield from curves(f"{name}_by_{other}", f"{title}, by {other}", points, x, hue, [other])
