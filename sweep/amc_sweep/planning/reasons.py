"""Why a model must be trained, although the cache holds one like it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amc_sweep.caching.cache import FORMAT
from amc_sweep.caching.record import ABOUT
from amc_sweep.core.errors import SweepError
from amc_sweep.core.nodes import Parcel
from amc_sweep.planning.about import digests_of, parameters_of
from amc_sweep.planning.plan import Plan
from amc_sweep.wiring.columns import as_column, plain

_MOST_EXPLAINED, _MOST_COMPARED, _MOST_NAMED = 6, 200, 4


def reasons_to_train(plan: Plan, needed: Sequence[Parcel]) -> list[str]:
    """A line for each distinct reason, among a sample of the trainings that are to do."""
    trainings, lines = [parcel for parcel in needed if parcel.stage.trains], []
    for stage in dict.fromkeys(parcel.stage.name for parcel in trainings):
        names = [name for name in plan.cache.folder.names(f"{FORMAT}/{stage}") if name.isalnum()]
        headers = filter(None, (plan.cache.header(f"{FORMAT}/{stage}/{name}") for name in names[:_MOST_COMPARED]))
        abouts = [header.notes.get(ABOUT) for header in headers]
        earlier = [about for about in abouts if about and about["study"] == plan.grid.study.name]
        own = [parcel for parcel in trainings if parcel.stage.name == stage]
        if earlier:
            reasons = (_reason(plan, parcel, earlier) for parcel in own[:: -(-len(own) // _MOST_EXPLAINED)])
            lines += [f"{stage} runs anew, since {reason}" for reason in dict.fromkeys(reasons)]
        elif None in abouts:
            lines.append(f"{stage} runs anew, since the cache's models are from version 0.1.0, whose code differs")
    return lines


def _reason(plan: Plan, training: Parcel, earlier: Sequence[Mapping[str, Any]]) -> str:
    """How it differs from the earlier training that is most like it."""
    values, digests, matters = parameters_of(plan, training), digests_of([training]), dict[str, bool]()

    def differences(about: Mapping[str, Any]) -> tuple[int, int, list[str]]:
        then = {name: plain(value) for name, value in about["parameters"].items() if name in values}
        changed = [name for name in then if then[name] != values[name]]
        typed = [name for name in changed if name in about["given"] or name in plan.grid.values]
        for name in typed:
            if name not in matters:
                matters[name] = _matters(plan, training, values, name, then[name])
        edits = [f"{name} changed" for name in _edited(about, digests)]
        named = [name for name in typed if matters[name]]
        if not named and not edits:  # a default, then
            named = [
                name for name in changed if name not in typed and _matters(plan, training, values, name, then[name])
            ]
        lines = [f"{name} is {_spelt(values[name])} and was {_spelt(then[name])}" for name in named]
        return len(lines), len(edits), lines + edits

    *_, nearest = min(
        (own for own in map(differences, earlier) if own[-1]), default=(0, 0, ["the cache has none like it"])
    )
    others = len(nearest) - _MOST_NAMED
    return "; ".join(nearest[:_MOST_NAMED]) + (f"; and {others} more" if others > 0 else "")


def _edited(about: Mapping[str, Any], digests: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    for kind, noun in (("files", "the file"), ("modules", "the module")):
        yield from (f"{noun} {name}" for name, now in digests[kind].items() if about[kind].get(name, now) != now)


def _matters(plan: Plan, training: Parcel, values: Mapping[str, Any], name: str, other_value: Any) -> bool:
    """Whether the training's own point would need another training, if one parameter had another value."""
    point = {given: values[given] for given in plan.grid.values} | {name: other_value}
    try:
        other = Plan(
            replace(plan.grid, values={n: as_column(value) for n, value in point.items()}, lists={}), plan.cache
        )
    except SweepError:
        return True
    return training not in other.parcels


def _spelt(value: Any) -> str:
    return f"[{', '.join(map(_spelt, value))}]" if isinstance(value, tuple) else "null" if value is None else str(value)
