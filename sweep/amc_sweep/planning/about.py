"""What is stored with a kept artifact, such as a model: enough to say what it is, long after its code has changed."""

from collections.abc import Iterable
from typing import Any

from amc_sweep.caching.datafiles import UNPACK
from amc_sweep.core import code
from amc_sweep.core.nodes import Bound, DataFile, Node, Parcel, all_nodes
from amc_sweep.planning.plan import Plan
from amc_sweep.wiring.columns import plain

FORMAT_VERSION = 1


def about(plan: Plan, artifact: Parcel) -> dict[str, Any]:
    functions = [own for name in artifact.stage.rebuilt_by for own in artifact.arguments[name].own_nodes]
    return {
        "format_version": FORMAT_VERSION,
        "study": plan.grid.study.name,
        "coordinates": plan.places.coordinates(artifact),
        "recipe": {name: _described(value) for name, value in artifact.arguments.items()},
        "parameters": parameters_of(plan, artifact),
        "given": list(plan.grid.values),
        **digests_of([artifact]),
        "sources": sources_of(module for function in functions for module, _ in function.code.modules),
    }


def parameters_of(plan: Plan, parcel: Parcel) -> dict[str, Any]:
    """Every parameter, as resolved at the first point that needs the parcel."""
    position = plan.places.position(parcel)
    point = {
        name: plain(values.values[tuple(position.get(str(dim), 0) for dim in values.dims)])
        for name, values in plan.resolved.items()
    }
    return point | {name: plain(lists[point[name]]) for name, lists in plan.grid.lists.items()}


def digests_of(roots: Iterable[Node]) -> dict[str, dict[str, str]]:
    """The `modules` and `files` that some nodes rest on, each with its digest."""
    nodes = all_nodes(roots)
    codes = {node.code for node in nodes}
    data = [value for node in nodes for value in node.arguments.values() if isinstance(value, DataFile)]
    return {
        "modules": dict(sorted({entry for own in codes for entry in own.modules + own.packages})),
        "files": dict(
            sorted([*(entry for own in codes for entry in own.files), *((f.location, f.digest) for f in data)])
        ),
    }


def sources_of(modules: Iterable[str]) -> dict[str, str]:
    """Each module's text, under the path from which Python would import it."""
    sources = {}
    for module in sorted(set(modules)):
        is_package = (source := code.source_of(module)) and source.name == "__init__.py"
        sources[module.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = code.syntax_of(module).text
    return sources


def _described(value: Any) -> Any:
    """As JSON takes it. Artifacts and warm values appear by cache key."""
    if isinstance(value, Bound):
        return {"function": value.code.reference} | {name: _described(own) for name, own in value.arguments.items()}
    if isinstance(value, Node):
        is_file = value.code.reference == UNPACK
        return _described(value.parts[0].arguments["path"]) if is_file else value.cache_key
    if isinstance(value, DataFile):
        return {"file": value.location, "digest": value.digest}
    return list(map(_described, value)) if isinstance(value, tuple) else value
