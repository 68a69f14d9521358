"""The standard figures of `eavesdropper`. Bob is shown wherever Eve is: a key that blinds both is no use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from amc_sweep.present.conventions import VARIABLE, Conventions, Requirement
from amc_sweep.present.curves import curves
from amc_sweep.present.points import Points, gather
from amc_sweep.present.sheet import Chart
from amc_sweep.present.slices import dims_of, fitting, other_axes, swept, thin
from amc_tasks import figures
from amc_tasks.eavesdropper.filter_figures import filter_keys
from amc_tasks.eavesdropper.keys.catalogue import KEYS
from amc_tasks.eavesdropper.parameters import PARAMETERS, TX_POWER_DB

_BOTH = ["eve_accuracy", "bob_accuracy"]
_POWERS = ("tx_power_db", "power_above_floor_db")
_CONTEXT = ("attack", "model", "eve", "bob", "channel", "key_scope", *_POWERS, "snr_min_db", "alpha", "alpha_hat_ratio")
_ERRORS = {
    "alpha_hat_ratio": "gain",
    "alpha_hat_std": "random_gain",
    "phase_error_deg": "phase",
    "sync_error": "timing",
}
_FAMILY, _ADDITIVE, _FILTERS = "<family>", "additive keys", "filter keys"
_MOST_VARIANTS, _MOST_ROWS, _MOST_POWERS = 4, 4, 5


def conventions(result: xr.Dataset) -> Conventions:
    shared = figures.shared_conventions(result, PARAMETERS)
    listeners = {f"{who.lower()}_{what}": who for who in ("Eve", "Bob") for what in ("accuracy", "confusion")}
    symbols = {"beta": "β", "alpha": "α", "snr_min_db": "SNR floor", "tx_power_db": "power", _FAMILY: ""}
    marked = [*_BOTH, "bob_snr_db", "bob_expected_snr_db", "eve_information_bits"]
    return replace(
        shared,
        main=_BOTH,
        usual={**shared.usual, "tx_power_db": TX_POWER_DB, "power_above_floor_db": TX_POWER_DB, "attack": "fgsm"},
        context=[*_CONTEXT, *(["beta"] if result["attack"].isin([*_own_betas()]).any() else [])],
        labels={**shared.labels, "alpha_hat_ratio": "Bob's gain estimate, α̂/α"},
        symbols={**shared.symbols, **listeners, **symbols, "alpha_hat_ratio": "α̂/α"},
        requirement=Requirement("meets_snr_min", "Bob misses his SNR floor", marked),
    )


def draw(result: xr.Dataset) -> Iterator[Chart]:
    style = conventions(result)
    yield from _best_and_naive(result, style)
    if x := figures.horizontal(result, _BOTH, _POWERS):
        yield from _eve_and_bob(result, style, x)
        yield from _filters(result, style, x)
        yield from _key_scope(result, style, x)
    yield from _bobs_errors(result, style)
    yield from figures.training(result, style)
    keys = _key_axes(result)
    points = figures.confusion_points(_few_betas(result), ["eve_confusion", "bob_confusion"], keys, style)
    yield from figures.confusions(_at_own_beta(points.merged("beta", within="attack")), keys)
    yield from filter_keys(_few_betas(result), keys, style)


def _best_and_naive(result: xr.Dataset, style: Conventions) -> Iterator[Chart]:
    """How much of each key's secrecy is only the naive Eve's weakness."""
    if not {"eve", "attack"} <= set(result.dims) or not {"naive", "best"} <= set(result["eve"].values):
        return
    names = {"best_accuracy": "the best Eve", "naive_accuracy": "the naive Eve", "bob_accuracy": "Bob"}
    eves = {
        f"{eve}_accuracy{end}": result[f"eve_accuracy{end}"].sel(eve=eve, drop=True)
        for eve in ("best", "naive")
        for end in ("", "_low", "_high")
    }
    chance = dict.fromkeys(names, style.chance["eve_accuracy"])
    style = replace(style, symbols={**style.symbols, **names}, chance=chance, requirement=None)
    points = gather(result.assign(eves), list(names), ["attack"], style)
    title = "The best Eve beside the naive one"
    yield from curves("best_eve", title, points, "attack", [VARIABLE], y_label="Accuracy")


def _eve_and_bob(result: xr.Dataset, style: Conventions, x: str) -> Iterator[Chart]:
    """The headline, with every other axis at its usual value. Then one figure for each of those axes."""
    name, title = f"eve_vs_{'power' if x in _POWERS else x}", f"Eve and Bob against {'power' if x in _POWERS else x}"
    keys = _key_axes(result, x)
    points = _at_own_beta(_points(result, style, x, keys), x)
    yield from curves(name, title, _by_family(result, points, x), x, keys, [_FAMILY])
    for other in other_axes(result, _BOTH, [x, *keys, *_ERRORS, "key_scope"]):
        points = _at_own_beta(_points(thin(result, [other], _MOST_ROWS), style, x, [*keys, other]), x)
        yield from curves(f"{name}_by_{other}", f"{title}, by {other}", points, x, keys, [other])


def _filters(result: xr.Dataset, style: Conventions, x: str) -> Iterator[Chart]:
    keys = _key_axes(result, x)
    points = _points(result, style, x, keys)
    if "attack" in keys:
        points = points.where(~points.table["attack"].isin(_additive_attacks(result)))
        if len(points.table[points.table["attack"] != "none"].drop_duplicates(keys)) > 1:
            # An attack's own beta comes first, and so is solid here as it is elsewhere.
            table = pd.concat([points.table[own := _is_own_beta(points)], points.table[~own]])
            yield from curves("filters", "Filter keys compared", replace(points, table=table), x, keys)


def _key_scope(result: xr.Dataset, style: Conventions, x: str) -> Iterator[Chart]:
    if swept(result, ["key_scope"]) and x != "key_scope":
        keys = [*_key_axes(result, x), "key_scope"]
        points = _at_own_beta(_points(result, style, x, keys), x)
        points = points if x == "attack" else points.merged("key_scope", within="attack")
        caveat = "With per_class, Bob is given the true class's key."
        yield from curves(
            "key_scope", "Universal and per-class keys", _by_family(result, points, x), x, keys, [_FAMILY], [caveat]
        )


def _bobs_errors(whole: xr.Dataset, style: Conventions) -> Iterator[Chart]:
    """For the keys that feel each error: the additive ones, and any other whose Bob it moves."""
    for error in swept(whole, _ERRORS):
        accuracy, along = whole["bob_accuracy"], dims_of(whole, [error])
        feeling = [*_additive_attacks(whole), *_attacks_where(whole, accuracy.max(along) > accuracy.min(along))]
        if not feeling:
            continue
        result = whole.isel({dim: whole["attack"].isin(feeling).values for dim in dims_of(whole, ["attack"])})
        power, panels = swept(result, _POWERS), fitting(result, swept(result, ["attack"]), figures.MOST_PANELS)
        apart = [name for name in power if dims_of(result, [name]) != dims_of(result, [error])]
        points = gather(thin(result, apart, _MOST_POWERS), ["bob_accuracy"], [error, *power, *panels], style)
        kind = _ERRORS[error]
        yield from curves(
            f"bob_vs_{kind}_error", f"Bob against his {kind.replace('_', ' ')} error", points, error, apart, panels
        )


def _key_axes(result: xr.Dataset, x: str | None = None) -> list[str]:
    """What tells one key from another, where it varies."""
    along_x = dims_of(result, [x]) if x in ("attack", "beta") else None
    return [name for name in ("attack", "beta") if dims_of(result, [name]) not in ([], along_x)]


def _few_betas(result: xr.Dataset) -> xr.Dataset:
    """Of a long axis, a few values and the attacks' own."""
    if "beta" not in result.dims:
        return result
    few = [*thin(result, ["beta"], _MOST_VARIANTS)["beta"].values, *_own_betas().values()]
    return result.isel(beta=result["beta"].isin(few).values)


def _points(result: xr.Dataset, style: Conventions, x: str, shown: Sequence[str]) -> Points:
    if x in ("attack", "beta"):
        return gather(result, _BOTH, [x, *shown], style)
    return gather(_few_betas(result), _BOTH, [x, *shown], style).merged("beta", within="attack")


def _own_betas() -> dict[str, float]:
    return {name: p.default for name, key in KEYS.items() for p in key.parameters if p.name == "beta"}


def _is_own_beta(points: Points) -> pd.Series:
    """True but for the other betas of an attack that was run at its default, which is its paper's."""
    table = points.table
    if "beta" not in points.data.dims or "attack" not in table:
        return pd.Series(True, table.index)
    is_own = table["beta"] == table["attack"].map(_own_betas())
    return is_own | ~table["attack"].isin(table["attack"][is_own])


def _at_own_beta(points: Points, x: str | None = None) -> Points:
    return points if x in ("attack", "beta") else points.where(_is_own_beta(points))


def _additive_attacks(result: xr.Dataset) -> list[str]:
    """Told from the result, which knows a plugin's attacks too: only an additive key has a power."""
    return _attacks_where(result, result["key_power_db"].notnull())


def _attacks_where(result: xr.Dataset, holds: xr.DataArray) -> list[str]:
    attack = result["attack"]
    anywhere = holds.any([dim for dim in holds.dims if dim not in attack.dims]).broadcast_like(attack)
    return list(attack.values.ravel()[anywhere.values.ravel()])


def _by_family(result: xr.Dataset, points: Points, x: str) -> Points:
    """A row of panels for additive keys and one for filters, each with `none`, if the grid has several of both."""
    table = points.table
    if "attack" not in table or x == "attack" or table["attack"].nunique() <= 5:
        return points
    is_none, is_additive = table["attack"] == "none", table["attack"].isin(_additive_attacks(result))
    if not is_additive.any() or (is_none | is_additive).all():
        return points
    rows = {_ADDITIVE: is_none | is_additive, _FILTERS: ~is_additive}
    return replace(points, table=pd.concat([table[kept].assign(**{_FAMILY: family}) for family, kept in rows.items()]))
