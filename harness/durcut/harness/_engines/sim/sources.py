"""Finds the code that a module depends on, so that a change to any of it voids a cached pass."""

import ast
import hashlib
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

_PARSING = threading.Lock()  # in Python 3.11, `ast.parse` fails if two threads are in it


@cache
def digests(*roots: str) -> dict[str, str]:
    """By module: `roots`, all within them, and all of ours that their imports lead to."""
    ours = {root.partition(".")[0] for root in roots}
    wanted = [name for root in roots for name in _within(root)]
    seen: set[str] = set()
    found: dict[str, str] = {}
    while wanted:
        name = wanted.pop()
        if name in seen or name.partition(".")[0] not in ours:
            continue
        seen.add(name)
        if file := _file(name):
            found[name], imported = _read(name, file)
            wanted += imported
    return found


def _within(root: str) -> Iterator[str]:
    yield root
    if (file := _file(root)) and file.stem == "__init__":
        for inner in file.parent.rglob("*.py"):
            parts = inner.relative_to(file.parent).with_suffix("").parts
            yield ".".join([root, *parts]).removesuffix(".__init__")


def _file(name: str) -> Path | None:
    """None for a name that is no module. Nothing is imported but a top-level part."""
    parent, _, own = name.rpartition(".")
    if parent in ("", "durcut"):  # in a checkout, each part has a folder of its own
        spec = find_spec(name)
        return Path(spec.origin) if spec and spec.origin else None
    package = _file(parent)
    if package is None or package.stem != "__init__":
        return None
    folder = package.parent
    files = [folder / own / "__init__.py", folder / f"{own}.py", *folder.glob(f"{own}.*so")]
    return next((file for file in files if file.is_file()), None)


@cache
def _read(name: str, file: Path) -> tuple[str, list[str]]:
    """The file's digest, and each name that it imports that may be a module."""
    content = file.read_bytes()
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    with _PARSING:
        tree = ast.parse(content if file.suffix == ".py" else "")
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            imported += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(content).hexdigest(), imported
