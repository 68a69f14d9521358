"""YAML as a tree of text that knows its lines. What a value means is left to its parameter.

Aliases stay shared and are never expanded, so a file of nested aliases costs nothing.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NoReturn, Self

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scanner import ScannerError

from amc_sweep.core.errors import InputError

DECIMAL_COMMA = "looks like a decimal comma or thousands; write 0.5 and 1000, and a space after each comma"
_TYPED = ("int", "float", "bool", "null")


@dataclass(frozen=True)
class Entry:
    node: Any
    source: str
    has_lines: bool = True

    @classmethod
    def parse(cls, text: str, source: str, has_lines: bool = True) -> Self:
        text = text.replace("\N{NO-BREAK SPACE}", " ")  # pasted from a web page
        try:
            with warnings.catch_warnings(action="ignore"):
                node = YAML(typ="safe", pure=True).compose(text)
        except MarkedYAMLError as error:
            # An unclosed bracket or quote is noticed lines later, so point at where it opened.
            opened = error.context_mark
            is_unclosed = opened and (isinstance(error, ScannerError) or text[opened.index :].startswith(("[", "{")))
            mark = opened if is_unclosed else error.problem_mark
            line = text.splitlines()[mark.line :][:1]
            if line and re.match(r"\s*\t", line[0]):
                cause = "the line is indented with a tab; use spaces"
            else:
                cause = f"not valid YAML: {error.problem}; check brackets, quotes, colons and indentation"
            raise InputError(f"{source}{f':{mark.line + 1}' * has_lines}: {cause}") from None
        except (YAMLError, RecursionError) as error:
            raise InputError(f"{source}: not valid YAML: {str(error).splitlines()[0]}") from None
        if node is None:
            raise InputError(f"{source} is empty")
        return cls(node, source, has_lines)

    @property
    def place(self) -> str:
        return f"{self.source}:{self.node.start_mark.line + 1}" if self.has_lines else self.source

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, SequenceNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, MappingNode)

    @property
    def is_null(self) -> bool:
        return bool(self.node.tag == "tag:yaml.org,2002:null")

    @property
    def scalar(self) -> Any:
        """One value, as the number, truth value, null or text that YAML takes it for."""
        kind = self.node.tag.rpartition(":")[2]
        return YAML(typ="safe", pure=True).load(self.node.value or "null") if kind in _TYPED else self.text("this")

    def refuse(self, message: str) -> NoReturn:
        raise InputError(f"{self.place}: {message}") from None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this entry's file and line before any complaint."""
        try:
            yield
        except InputError as error:
            self.refuse(str(error))

    def text(self, what: str) -> str:
        if not isinstance(self.node, ScalarNode):
            self.refuse(f"{what} takes one value here, not a {'list' if self.is_list else 'mapping'}")
        # Word processors curl quotes, which YAML then keeps as part of the value.
        return str(self.node.value).strip().strip("“”‘’")

    def items(self) -> list["Entry"]:
        """The members of a list. One value stands for a list of one."""
        if not self.is_list:
            return [self]
        items = [Entry(node, self.source, self.has_lines) for node in self.node.value]
        gaps = [(a, b, b.node.start_mark.index - a.node.end_mark.index) for a, b in pairwise(items)]
        is_spaced = any(gap > 1 for _, _, gap in gaps)
        for before, after, gap in gaps if self.node.flow_style else ():
            if gap == 1 and not (before.is_list or before.is_mapping or after.is_list or after.is_mapping):
                typed = f"{before.node.value},{after.node.value}"
                if re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?" if is_spaced else r"[-+]?\d+,0\d+", typed):
                    before.refuse(f"{typed} {DECIMAL_COMMA}")
        return items

    def pairs(self, what: str) -> dict[str, tuple["Entry", "Entry"]]:
        """The headings and values of a mapping, by the heading in lower case. An empty section has none."""
        if self.is_null:
            return {}
        if not self.is_mapping:
            self.refuse(f"{what} must hold lines of the form `name: value`, with a space after the colon")
        pairs: dict[str, tuple[Entry, Entry]] = {}
        for nodes in self.node.value:
            heading, value = (Entry(node, self.source, self.has_lines) for node in nodes)
            name = heading.text("a name").lower().replace("-", "_")
            if name.isdigit() and value.is_null:
                heading.refuse(f",{name} {DECIMAL_COMMA}")
            if name in pairs:
                heading.refuse(f"{name} is given twice, here and at {pairs[name][0].place}; remove one")
            pairs[name] = heading, value
        return pairs
