"""What the figures of both studies share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import xarray as xr

from amc_sweep import Parameter
from amc_sweep.present import style
from amc_sweep.present.conventions import VARIABLE, Conventions
from amc_sweep.present.curves import curves
from amc_sweep.present.heatmaps import heatmaps
from amc_sweep.present.points import Points, gather, narrow
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import fitting, is_numeric, other_axes, swept
from amc_sweep.wiring.parameters import flatten

MOST_PANELS = 12
ATTACK_LOOKS = {
    "none": style.BLACK,
    "noise": style.GREY,
    "inband_noise": style.OLIVE,
    "fgm": style.SKY,
    "fgsm": style.BLUE,
    "fgfm": style.ORANGE,
    "ugaf": style.PINK,
    "ftcgaf": style.GREEN,
    "rtgaf": style.VERMILION,
    "allpass": style.INDIGO,
    "hopping": style.WINE,
    "mixing": style.Look("#117733", "P"),
    "random_filter": style.TEAL,
    "bim": style.VERMILION,
    "pgd": style.GREEN,
}
_CLASSES = ("modulation", "predicted")


def shared_conventions(result: xr.Dataset, parameters: Sequence[Parameter]) -> Conventions:
    accuracies = [str(name) for name in result if str(name).endswith("accuracy")]
    lists = result.attrs["parameters"].get("modulations")
    counts = set(map(len, lists.values())) if isinstance(lists, dict) else {result.sizes["modulation"]}
    return Conventions(
        usual={name: parameter.default for name, parameter in flatten(parameters).items()},
        labels={
            "attack": "Attack",
            "model": "Model",
            "epoch": "Epoch",
            "modulation": "True class",
            "predicted": "Answer",
        },
        symbols={
            "attack": "",
            "model": "",
            "key_scope": "",
            "train_accuracy": "training",
            "validation_accuracy": "validation",
        },
        looks={"attack": ATTACK_LOOKS},
        chance=dict.fromkeys(accuracies, 1 / counts.pop()) if len(counts) == 1 else {},
    )


def horizontal(result: xr.Dataset, variables: Sequence[str], preferred: Sequence[str]) -> str | None:
    """What to draw against: a preferred parameter that the grid sweeps, else a numeric one, else any."""
    others = sorted(other_axes(result, variables, []), key=lambda name: not is_numeric(result[name]))
    return next(iter([*swept(result, preferred), *others]), None)


def training(result: xr.Dataset, conventions: Conventions) -> Iterator[Chart]:
    variables = ["validation_accuracy", "train_accuracy"]
    panels = fitting(result, other_axes(result, variables, ["epoch"]), MOST_PANELS)
    if result.sizes["epoch"] > 1:
        points = gather(result, variables, ["epoch", *panels], replace(conventions, context=["model", "features"]))
        yield from curves("training", "Training curves", points, "epoch", [VARIABLE], panels, y_label="Accuracy")


def confusion_points(
    result: xr.Dataset, variables: list[str], panels: Sequence[str], conventions: Conventions
) -> Points:
    """Each seed's counts become percentages of the true class before the seeds are averaged."""
    shown = [*panels, *_CLASSES]
    counts = narrow(result[variables], variables[0], shown, conventions)
    percents = (100 * counts / counts.sum("predicted")).assign_attrs(counts.attrs)
    return gather(percents, variables, shown, conventions)


def confusions(points: Points, panels: Sequence[str]) -> Iterator[Chart]:
    return heatmaps(
        "confusion",
        "Confusion matrices",
        points,
        "predicted",
        "modulation",
        panels,
        percent_of="Share of the true class (%)",
    )
