"""A pattern of file names, which may say each file's class, SNR, split or id."""

import glob
import re
from pathlib import Path

from amc_sweep import InputError
from amc_sweep.core.errors import unknown

SPLITS = {"train": "train", "test": "test", **dict.fromkeys(("val", "valid", "validation"), "validation")}
_FIELDS = {
    "modulation": r"[^/]+?",
    "snr": r"[-+−]?\d+(?:\.\d+)?",
    "split": f"(?i:{'|'.join(SPLITS)})",
    "id": r"[^/]+?",
    "number": r"\d+",
}
_TOKEN = re.compile(r"(\*\*/|\*|\{[^{}/]*\})")
_ENDING_IN_ORDER = r"(?i:QAM(?:16|32|64|128|256)|PAM[48])|[^/]*?[^/\d]"


def is_pattern(path: Path) -> bool:
    return bool(_TOKEN.search(str(path))) and not path.exists()


def matches(pattern: Path) -> dict[Path, dict[str, str]]:
    """Each file that fits, in natural order, with what its name says. Hidden files are left out."""
    parts = _TOKEN.split(str(pattern))
    expression = re.compile(expression_of(str(pattern)))
    wild = "".join((part if part == "**/" else "*") if n % 2 else glob.escape(part) for n, part in enumerate(parts))
    names = glob.glob(re.sub(r"\*\*+(?!/)|(?<!/)\*\*+", "*", wild), recursive=True)  # noqa: PTH207 (it is absolute)
    found = {name: match.groupdict() for name in sorted(names, key=natural) if (match := expression.fullmatch(name))}
    if not found:
        nearly = f", though {Path(names[0]).name} comes close" if names else ""
        raise InputError(f"no file fits {pattern}{nearly}; check the pattern")
    return {Path(name): fields for name, fields in found.items()}


def expression_of(pattern: str) -> str:
    """As a regular expression, with a group for each field.

    >>> re.fullmatch(expression_of("{modulation}_{snr}dB*"), "AM_DSB_-4dB.dat").groupdict()
    {'modulation': 'AM_DSB', 'snr': '-4'}
    """
    parts, seen = _TOKEN.split(pattern), set()
    for position in range(1, len(parts), 2):
        name = parts[position].strip("{}").strip().lower()
        if name in ("*", "**/"):
            parts[position] = "[^/]*" if name == "*" else "(?:.*/)?"
        elif name not in _FIELDS:
            raise InputError(f"in {pattern}, {unknown('field', name, _FIELDS)}")
        else:
            is_followed = parts[position + 1 : position + 3] in (["", "*"], ["", "{number}"], ["", "{id}"])
            if is_followed and parts[position + 2] == "*" and name in ("modulation", "id"):
                raise InputError(f"in {pattern}, nothing says where {{{name}}} ends; write {{number}} for a counter")
            parts[position] = f"(?P={name})" if name in seen else f"(?P<{name}>{_FIELDS[name]})"
            seen.add(name)
    if "{modulation}{number}" in pattern:  # QAM16007 is frame 007 of QAM16, and 8PSK007 that of 8PSK
        parts = [
            part.replace(f"<modulation>{_FIELDS['modulation']}", f"<modulation>{_ENDING_IN_ORDER}") for part in parts
        ]
    return "".join(part if position % 2 else re.escape(part) for position, part in enumerate(parts))


def natural(name: str) -> list[str | int]:
    """For sorting, so that 9 comes before 10."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]
