"""Results whose values are known formulas of their coordinates, and ways to read a figure back."""

import numpy as np
import xarray as xr

from amc_sweep.present.plot import charts_of

CLASSES = ["BPSK", "QPSK", "GFSK", "PAM4"]
LEVELS = {"none": 0.7, "noise": 0.6, "fgsm": 0.5, "fgfm": 0.4, "ftcgaf": 0.3, "rtgaf": 0.2, "allpass": 0.1, "bim": 0.1}
ZEROS = np.array([0.5, -0.25j])
POLES = np.array([0.5j, -0.8])


def blank(study, axes, fixed, classes=CLASSES):
    """An axis given as a dict is a paired group."""
    groups = {dim: values if isinstance(values, dict) else {dim: values} for dim, values in axes.items()}
    swept = {name: (dim, values) for dim, group in groups.items() for name, values in group.items()}
    inner = {"modulation": classes, "predicted": classes, "epoch": [1, 2, 3], "tap": [0, 1, 2], "pole": [0, 1]}
    result = xr.Dataset(coords=fixed | swept | inner)
    for name in result.coords:
        result[name].attrs["units"] = "dB" if name.endswith("_db") else "1"
    return result.assign_attrs(
        format="amc-sweep",
        study=study,
        identity="0123",
        state="complete",
        grid="",
        overrides=[],
        data_digests={},
        stages={},
        axes={dim: list(group) for dim, group in groups.items()},
        parameters=fixed | {name: values for name, (_, values) in swept.items()},
    )


def level(result):
    return xr.apply_ufunc(lambda name: LEVELS.get(name, 0.15), result["attack"], vectorize=True)


def with_scores(result, prefix, accuracy):
    is_right = result["modulation"] == result["predicted"]
    result[f"{prefix}accuracy"] = accuracy
    result[f"{prefix}accuracy_low"], result[f"{prefix}accuracy_high"] = accuracy - 0.02, accuracy + 0.03
    result[f"{prefix}confusion"] = 60 * xr.where(is_right, accuracy, (1 - accuracy) / 3)
    result["train_accuracy"], result["validation_accuracy"] = result["epoch"] / 4, result["epoch"] / 5
    for variable in result.values():
        variable.attrs.clear()
    return result


def eavesdropper(axes, classes=CLASSES, **fixed):
    defaults = {"attack": "fgsm", "tx_power_db": 10, "alpha": 1, "alpha_hat_ratio": 1, "beta": 0.5, "seed": 0}
    p = blank("eavesdropper", axes, defaults | {"key_scope": "universal", "eve": "naive"} | fixed, classes)
    attack, is_additive = p["attack"], p["attack"].isin(["noise", "fgsm"])
    eve = level(p) + p["tx_power_db"] / 100 + (p["alpha"] - 1) / 10 + p["seed"] ** 2 / 100
    eve = eve + (p["beta"] / 10).where(attack.isin(["ftcgaf", "rtgaf"]), 0) + 0.04 * (p["eve"] != "naive")
    eve = eve - 0.05 * ((p["key_scope"] == "per_class") & (attack != "none"))
    p["key_power_db"] = p["tx_power_db"].where(is_additive)
    p["meets_snr_min"] = 1.0 * ((attack != "rtgaf") | (p["tx_power_db"] >= 10))
    p["key_taps"] = xr.DataArray(np.poly(ZEROS), dims="tap").where((attack == "rtgaf") & p["modulation"].notnull())
    p["key_taps"] = p["key_taps"].broadcast_like(p["seed"])
    p["key_poles"] = xr.DataArray(POLES, dims="pole").where((attack == "allpass") & p["modulation"].notnull())
    bob = eve + 0.05 - abs(p["alpha_hat_ratio"] - 1) / 2 * is_additive
    return with_scores(with_scores(p, "eve_", eve), "bob_", bob)


def transfer(axes):
    p = blank("transfer", axes, {"attack": "fgsm", "features": "iq", "budget": 0.02, "model": "cnn"})
    return with_scores(p, "", level(p) - p["budget"] + 0.2 * (p["features"] == "dft") + 0.01 * (p["model"] == "rnn"))


def saved(result, folder):
    result.to_zarr(folder / "made.zarr", consolidated=False)
    return folder / "made.zarr"


def figures(result, **options):
    return {chart.name: chart.figure for chart in charts_of(result, **options)}


def sliced(result, **options):
    (figure,) = figures(result, **options).values()
    return figure


def panel(figure, title=""):
    (found,) = [axes for axes in figure.axes if axes.get_title().replace("\n", " ") == title]
    return found


def lines(axes):
    return {line.get_label(): line for line in axes.lines if not line.get_label().startswith("_")}


def marked(axes, gid):
    return [tuple(point) for line in axes.lines if line.get_gid() == gid for point in line.get_xydata()]


def band(axes, x):
    corners = axes.collections[0].get_paths()[0].vertices
    return corners[corners[:, 0] == x, 1].min(), corners[corners[:, 0] == x, 1].max()


def notes(figure):
    return figure.get_supxlabel().replace("\n", " ")
