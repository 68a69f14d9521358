"""A study's parameters, written out for people and for editors."""

import os
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from amc_sweep.core.errors import InputError
from amc_sweep.grids.request import as_json
from amc_sweep.wiring.parameters import Parameter
from amc_sweep.wiring.study import Study, find_study


def study_named(name: str, plugins: Sequence[str]) -> Study:
    return find_study(name, [Path(plugin).absolute() for plugin in plugins])


def as_text(study: Study) -> str:
    width = min(shutil.get_terminal_size().columns, 110)
    lines = [textwrap.fill(f"{study.name}: {study.help}", width)]
    for name, parameter in study.parameters.items():
        unit = "" if parameter.unit == "1" else f" [{parameter.unit}]"
        lines += ["", f"{name}{unit}, default {_default(parameter)}"]
        for paragraph in [f"{parameter.help}.", *(_options(parameter) or [f"Takes: {parameter.allowed}"])]:
            lines.append(textwrap.fill(paragraph, width, initial_indent="    ", subsequent_indent="      "))
    return "\n".join(lines)


def as_markdown(study: Study) -> str:
    lines = [f"## `{study.name}`", "", study.help, "", "| Parameter | Default | Unit | Takes | Meaning |"]
    lines.append("|---|---|---|---|---|")
    for name, parameter in study.parameters.items():
        meaning = "<br>".join([f"{parameter.help}.", *_options(parameter)]).replace("|", "\\|")
        unit = "" if parameter.unit == "1" else parameter.unit
        lines.append(f"| `{name}` | {_default(parameter)} | {unit} | {parameter.allowed} | {meaning} |")
    return "\n".join(lines)


def grid_schema(study: Study) -> dict[str, Any]:
    number = {"type": "number"}
    parts = {
        "start": number,
        "stop": number,
        "step": number,
        "num": {"type": "integer"},
        "log": {"type": "boolean"},
    }
    axes, pairs, fixed = (dict[str, Any]() for _ in range(3))
    for name, parameter in study.parameters.items():
        item, about = parameter.item_schema, {"description": parameter.help}
        entries = [{"type": "string"} for section in study.sections if name in section.parameters]
        optional = {"anyOf": [item, *entries, {"type": "null"}]}
        item = {"anyOf": [item, *entries]} if entries else item
        if parameter.length:
            least, most = parameter.length
            fixed[name] = {
                "type": ["array", "null"],
                "items": item,
                "minItems": least,
                "maxItems": most,
            } | about
            axes[name] = {"type": "object", "additionalProperties": fixed[name]} | about
            continue
        ranges = [] if parameter.kind is str else [_only(parts) | {"required": ["start", "stop"]}]
        fixed[name] = optional | about | {"default": parameter.default}
        axes[name] = {"anyOf": [item, {"type": "array", "items": item, "uniqueItems": True}, *ranges]} | about
        pairs[name] = {"anyOf": [{"type": "array", "items": optional}, *ranges]} | about
    sections: dict[str, Any] = {
        "study": {"const": study.name},
        "plugins": {"type": "array", "items": {"type": "string"}},
        "axes": _only(axes),
        "paired": {"type": "object", "additionalProperties": _only(pairs)},
        "fixed": _only(fixed),
    }
    for section in study.sections:
        entry = _only({field: {} for field in section.fields}) | {"required": list(section.required)}
        sections[section.name] = {"type": ["object", "null"], "additionalProperties": entry}
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"A grid of {study.name}"}
    return heading | _only(sections) | {"required": ["study"], "type": "object"}


def write_starter(study: Study, file: str, plugins: Sequence[str]) -> str:
    lines = [
        textwrap.fill(study.help, 100, initial_indent="# ", subsequent_indent="# "),
        f"study: {study.name}",
    ]
    if plugins:
        lines.append(f"plugins: {as_json([os.path.relpath(p, Path(file).parent) for p in plugins])}")
    started = study.starter
    axes = {name: text for name, text in started.items() if text[0] in "[{" and not study.parameters[name].length}
    lines += ["", "axes:  # each becomes a dimension of the result; a range includes its stop"]
    lines += [_starter_line(study.parameters[name], text) for name, text in axes.items()]
    lines += ["", f"fixed:  # remove a # to change a default; `sweep params {study.name}` says more"]
    for name, parameter in study.parameters.items():
        if name not in axes:
            lines.append(_starter_line(parameter, started.get(name)))
    try:
        with Path(file).open("x", encoding="utf-8") as target:
            target.write("\n".join(lines) + "\n")
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}; name another file") from None
    return file


def _starter_line(parameter: Parameter, text: str | None) -> str:
    default = "null" if parameter.default is None else _default(parameter)
    setting = f"{parameter.name}: {text}" if text else f"# {parameter.name}: {default}"
    return f"  {setting:<36}  # {parameter.help.partition('. ')[0]}"


def _default(parameter: Parameter) -> str:
    if isinstance(parameter.default, tuple):
        return f"[{', '.join(map(str, parameter.default))}]"
    return "unset" if parameter.default is None else str(parameter.default)


def _options(parameter: Parameter) -> list[str]:
    options = parameter.options if isinstance(parameter.options, Mapping) else {}
    return [f"`{name}`: {option.help}" for name, option in options.items()]


def _only(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
