"""Reads a module's source: what it imports, what it defines, and a digest that every version of Python agrees on."""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import resolve_name


@dataclass(frozen=True)
class Syntax:
    text: str
    digest: str  # of its syntax tree, so comments, docstrings and layout do not count
    imports: list[str]
    names: set[str]  # that it defines at its top level


def read_syntax(source: str, filename: str = "", package: str = "") -> Syntax:
    """`package` is where its relative imports start.

    >>> read_syntax("x = f'{y}'  # why").digest == read_syntax('"What."\\nx = (f"{y}")').digest
    True
    """
    tree, imports = ast.parse(source, filename), []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports += [alias.name for alias in node.names]
            case ast.ImportFrom() if package or not node.level:
                origin = resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{origin}.{alias.name}" for alias in node.names]
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if not name.startswith("."):
                imports.append(name)
            case ast.Module() | ast.ClassDef() | ast.FunctionDef() if ast.get_docstring(node) is not None:
                del node.body[0]
    return Syntax(source, hashlib.sha256(_spelt(tree).encode()).hexdigest(), imports, set(_names_defined(tree)))


def _spelt(node: object) -> str:
    """Not `ast.dump` or `ast.unparse`, whose text changes with Python. A field that a version adds is empty here."""
    match node:
        case ast.JoinedStr():  # versions differ in where they cut an f-string's text
            return f"f<{''.join(_text(p.value) if isinstance(p, ast.Constant) else _spelt(p) for p in node.values)}>"
        case ast.Constant():
            return ascii(node.value)
        case ast.AST():
            fields = sorted((name, value) for name, value in ast.iter_fields(node) if value not in (None, []))
            return f"{type(node).__name__}({','.join(f'{name}={_spelt(value)}' for name, value in fields)})"
        case list():
            return f"[{','.join(map(_spelt, node))}]"
    return ascii(node)


def _text(literal: object) -> str:
    return str(literal).encode(errors="surrogatepass").hex()


def _names_defined(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
        case ast.alias():
            yield node.asname or node.name
        case ast.Name(ctx=ast.Store()):
            yield node.id
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names_defined(child)
