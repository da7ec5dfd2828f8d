"""Finds the code that a module depends on, so that a change to any of it voids a cached pass."""

import ast
import hashlib
import threading
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from durcut.harness._claims import code
from durcut.harness._claims.cache import derived

_PARSING = threading.Lock()  # in Python 3.11, `ast.parse` fails if two threads are in it


def digests(*roots: str) -> dict[str, str]:
    """By name: `roots`, all files within them, and all of ours that their imports lead to."""
    with _PARSING:
        files = _closure(roots, code.origin("durcut"))
    return {name: code.digest(file) for name, file in files.items()}


@cache
def _closure(roots: tuple[str, ...], tree: Path | None) -> dict[str, Path]:
    ours = {root.partition(".")[0] for root in roots}
    found: dict[str, Path] = {}
    for root in roots:
        if (file := _file(root, tree)) and file.stem == "__init__":
            found |= code.files(root, file.parent)
    wanted = [*roots, *(name for name in found if "/" not in name)]
    seen: set[str] = set()
    while wanted:
        name = wanted.pop()
        if name in seen or name.partition(".")[0] not in ours:
            continue
        seen.add(name)
        if file := _file(name, tree):
            found[name] = file
            wanted += _imports(name, file)
        else:  # a name that is taken from a module
            wanted.append(name.rpartition(".")[0])
    # A package's `__init__` runs before any module within it, but lends it nothing.
    for name in list(found):
        while (name := name.rpartition(".")[0]) and "/" not in name and name not in found:
            if file := _file(name, tree):
                found[name] = file
    return found


@cache
def _file(name: str, tree: Path | None) -> Path | None:
    """None for a name that is no module. Nothing is imported but a top-level part."""
    parent, _, own = name.rpartition(".")
    if not own.isidentifier():
        return None
    if parent in ("", "durcut"):  # in a checkout, each part has a folder of its own
        return code.origin(name)
    package = _file(parent, tree)
    if package is None or package.stem != "__init__":
        return None
    folder = package.parent
    files = [folder / own / "__init__.py", folder / f"{own}.py", *folder.glob(f"{own}.*so")]
    return next((file for file in files if file.is_file()), None)


@cache
def _imports(name: str, file: Path) -> list[str]:
    """Each name that the file imports that may be a module."""
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    try:
        source = file.read_bytes() if file.suffix == ".py" else b""
    except OSError:
        return []
    content = {"imports in": package, "source": hashlib.sha256(source).hexdigest()}
    return derived(content, lambda: _parse_imports(source, package))


def _parse_imports(source: bytes, package: str) -> list[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # its digest counts all the same, and a run names the error
        return []
    imported = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            imported += [f"{base}.{alias.name}" for alias in node.names]
    return imported


def _statements(node: ast.AST) -> Iterable[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # most of a tree, and no import is in one
            yield child
            yield from _statements(child)
