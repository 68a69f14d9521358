"""Wires a grid's `models`: networks that come trained, and are never trained or changed."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from amc_sweep import Arrays, ArtifactStage, Column, InputError, NamedEntry, Section, Settings, Value, bind, each, warm
from amc_sweep.core.errors import unknown
from amc_tasks.models.catalogue import MODELS
from amc_tasks.recordings.names import canonical
from amc_tasks.recordings.tables import is_number

SECTION = Section(
    "models",
    ("model", "source_model", "eve_model"),
    {
        "weights": "text",
        "key": "text",
        "architecture": "code",
        "arguments": "values",
        "classes": "names",
        "input": "text",
        "scaling": "text",
        "check": "text",
    },
    required=("weights",),
)
_HERE = "amc_tasks.learning.own"
_LOAD = ArtifactStage("load", f"{_HERE}.files:read", on_driver=True)
_CHECK = ArtifactStage("check", f"{_HERE}.checks:check", on_driver=True)
_LAYOUTS = ("channels_first", "channels_last", "image", "complex")
_SCALINGS = ("none", "frame", "power", "radioml")


def is_own(p: Settings, model: Value) -> Column:
    """Whether a column's names are those of the grid's own models."""
    return each(lambda name: name in p.entries(SECTION.name), model)


@dataclass(frozen=True)
class OwnModel:
    """An entry, with its file read."""

    entry: NamedEntry
    saved: Arrays
    classes: tuple[str, ...]
    layout: str
    scaling: str | float
    declared: Value

    def classifier(self, classes: tuple[str, ...], sample: Value, precision: str) -> Column:
        """For the grid's `classes`. It is first tried on the frames `sample`."""
        for name in (name for name in classes if name not in self.classes):
            self.entry.refuse(
                f"it has no output for {name}, only for {', '.join(self.classes)}; "
                "list the classes to test in modulations"
            )
        judges = _one_of(self.entry, "check", ("true", "false", "yes", "no"), "true") in ("true", "yes")
        checked = _CHECK(name=self.entry.name, declared=self.declared, frames=sample, judges_answers=judges)
        return warm(
            f"{_HERE}.network:OwnClassifier",
            declared=self.declared,
            checked=checked,
            classes=classes,
            precision=precision,
        )


def read_own_model(p: Settings, name: str) -> OwnModel:
    entry = p.entries(SECTION.name)[name]
    path = Path(entry.fields["weights"])
    is_beside_program = path.name.startswith("model-") and path.suffix in (".npz", ".json")  # from `sweep extract`
    file = p.file(
        entry.label, str(path.with_suffix(".pt2")) if is_beside_program else entry.fields["weights"], _with_description
    )
    loaded = _LOAD(path=file, key=entry.fields.get("key"))
    try:
        saved = p.consult(loaded)
    except InputError as error:
        entry.refuse(str(error))
    architecture, is_built_in, arguments = _architecture(entry, str(saved["form"]))
    classes, is_ours = _classes(entry, saved), is_built_in or "classes" in saved
    layout = _one_of(entry, "input", _LAYOUTS, "channels_last" if is_ours else "channels_first")
    if is_ours and layout != "channels_last" and not (is_built_in and layout == "channels_first"):
        entry.refuse("our own networks are given frames in the layout that they take; remove `input`")
    layout = "channels_last" if is_ours else layout
    typed = entry.fields.get("scaling", "")
    scaling = float(typed) if is_number(typed) and float(typed) > 0 else _one_of(entry, "scaling", _SCALINGS, "none")
    declared = warm(
        f"{_HERE}.network:Declared",
        saved=loaded,
        architecture=architecture,
        is_built_in=is_built_in,
        arguments=json.dumps(arguments, sort_keys=True),
        classes=classes,
        layout=layout,
        scaling=scaling,
    )
    return OwnModel(entry, saved, classes, layout, scaling, declared.item())


def _with_description(path: Path) -> list[Path]:
    """Version 0.1.0 of `sweep extract` put a model's classes only in the file beside it."""
    return [path, *[path.with_suffix(".json")] * (path.suffix == ".pt2" and path.with_suffix(".json").is_file())]


def _architecture(entry: NamedEntry, form: str) -> tuple[Value, bool, dict[str, object]]:
    name, arguments = entry.fields.get("architecture"), entry.fields.get("arguments", {})
    if form != "state_dict":
        for field in {"architecture", "arguments", "key"} & entry.fields.keys():
            entry.refuse(f"a {form} file holds its own architecture; remove `{field}`")
        return None, False, {}
    if not name:
        entry.refuse("a state_dict needs its class, as `architecture: my_net.py:Net`, or a built-in model's name")
    if ":" in name:
        try:
            return bind(name), False, arguments
        except InputError as error:
            entry.refuse(str(error))
    if name.lower() not in MODELS:
        entry.refuse(unknown("architecture", name, MODELS) + " For your own, write FILE.py:CLASS")
    option = MODELS[name.lower()]
    return bind(option.code), True, {own.name: own.default for own in option.parameters} | arguments


def _classes(entry: NamedEntry, saved: Arrays) -> tuple[str, ...]:
    own = saved["classes"].tolist() if "classes" in saved else None
    given = entry.fields.get("classes", own)
    if isinstance(given, dict) and sorted(given) == sorted(map(str, range(len(given)))):
        given = [given[str(position)] for position in range(len(given))]
    if not isinstance(given, list) or len(given) < 2:
        entry.refuse("list its classes in the order of its outputs, as `classes: [QPSK, BPSK]`")
    classes = tuple(map(canonical, given))
    if own and classes != tuple(own):
        entry.refuse(f"its file says that its classes are {', '.join(own)}; remove `classes`")
    for name in (name for name, count in Counter(classes).items() if count > 1):
        entry.refuse(f"`classes` lists {name} more than once")
    return classes


def _one_of(entry: NamedEntry, field: str, allowed: tuple[str, ...], default: str) -> str:
    value: str = entry.fields.get(field, default).lower().replace("-", "_")
    if value not in allowed:
        entry.refuse(unknown(field, value, allowed) + (", or give a number to multiply by" * (field == "scaling")))
    return value
