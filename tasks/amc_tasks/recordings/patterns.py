"""A pattern of file names, which may say each file's class, SNR, split or id."""

import glob
import re
from pathlib import Path

from amc_sweep import InputError
from amc_sweep.core.errors import unknown

SPLITS = {"train": "train", "test": "test", **dict.fromkeys(("val", "valid", "validation", "dev"), "validation")}
_FIELDS = {
    "modulation": r"[^/]+?",
    "snr": r"[-+−]?\d+(?:\.\d+)?",
    "split": f"(?i:{'|'.join(SPLITS)})",
    "id": r"[^/]+?",
    "number": r"\d+",
}
_TOKEN = re.compile(r"(\*\*/|\*|\{[^{}/]*\})")
_BEFORE_A_COUNTER = r"(?i:QAM(?:16|32|64|128|256)|PAM[48])|[^/]*[^/\d]"  # QAM16007 is frame 007 of QAM16


def is_pattern(path: Path) -> bool:
    return bool(_TOKEN.search(str(path))) and not path.exists()


def matches(pattern: Path) -> dict[Path, dict[str, str]]:
    """Each file that fits, in natural order, with what its name says. Hidden files are left out.

    A name that can be read in two ways is refused, and so is one that fits but for its SNR or its capitals.
    """
    text = str(pattern)
    parts = _TOKEN.split(f"{pattern.parent}/")
    folders = "".join(
        glob.escape(part) if not n % 2 else part if part == "**/" else "*" for n, part in enumerate(parts)
    )
    names = sorted(glob.glob(f"{folders}*", recursive=True), key=natural)  # noqa: PTH207 (it is absolute)
    lazy, greedy = (
        re.compile(expression_of(text)),
        re.compile(expression_of(text).replace("+?", "+").replace("*?", "*")),
    )
    loose, found = re.compile(expression_of(text.replace("{snr}", "*")), re.IGNORECASE), {}
    for name in names:
        if match := lazy.fullmatch(name):
            found[Path(name)] = fields = match.groupdict()
            if (other := greedy.fullmatch(name)) and (others := other.groupdict()) != fields:
                field = next(field for field in fields if fields[field] != others[field])
                raise InputError(
                    f"in {name}, the {field} could be {fields[field]} or {others[field]}; spell out more of the pattern"
                )
        elif loose.fullmatch(name):
            raise InputError(f"{name} nearly fits {pattern.name}, but for its SNR or its capitals; rename or move it")
    if not found:
        raise InputError(f"no file fits {pattern}; check the pattern")
    return found


def expression_of(pattern: str) -> str:
    """As a regular expression, with a group for each field.

    >>> re.fullmatch(expression_of("{modulation}_r*{snr}dB"), "AM_DSB_run_-14dB").groupdict()
    {'modulation': 'AM_DSB', 'snr': '-14'}
    """
    parts, seen = _TOKEN.split(pattern), set()
    for position in range(1, len(parts), 2):
        name = parts[position].strip("{}").strip().lower()
        if name in ("*", "**/"):
            # A number that follows keeps its sign and all its digits.
            is_before_number = parts[position + 1 : position + 3] in (["", "{snr}"], ["", "{id}"], ["", "{number}"])
            parts[position] = "(?:.*/)?" if name == "**/" else "[^/]*?" + r"(?<![-+−\d.])" * is_before_number
        elif name not in _FIELDS:
            raise InputError(f"in {pattern}, {unknown('field', name, _FIELDS)}")
        else:
            is_counted = name == "modulation" and parts[position + 1 : position + 3] == ["", "{number}"]
            own = _BEFORE_A_COUNTER if is_counted else _FIELDS[name]
            parts[position] = f"(?P={name})" if name in seen else f"(?P<{name}>{own})"
            seen.add(name)
    return "".join(part if position % 2 else re.escape(part) for position, part in enumerate(parts))


def natural(name: str) -> list[str | int]:
    """For sorting, so that 9 comes before 10."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]
