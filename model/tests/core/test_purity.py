"""The core has no I/O, clock or randomness, and no broken core can come near real data."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from durcut.model import _rollbaccine

PACKAGE = _rollbaccine.__name__
FOLDER = Path(_rollbaccine.__file__).parent
PURE = (
    *("collections", "dataclasses", "functools", "hashlib", "itertools", "struct", "typing"),
    "cryptography.exceptions.InvalidTag",
    "cryptography.hazmat.primitives.ciphers.aead.AESGCM",
    f"{PACKAGE}.core",
)
# `id` and `hash` differ from one process to the next.
IMPURE_CALLS = {"open", "print", "input", "eval", "exec", "__import__", "breakpoint", "id", "hash"}


def imports(source, package):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def impurities(source):
    found = [name for name in imports(source, f"{PACKAGE}.core") if not within(name, PURE)]
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Name(name)) if name in IMPURE_CALLS:
                found.append(name)
            case ast.Attribute(attr="generate_key") | ast.Global() | ast.AsyncFunctionDef():
                found.append(ast.unparse(node))
    return found


def test_the_core_is_pure():
    files = list((FOLDER / "core").rglob("*.py"))
    assert len(files) > 5
    assert [(file.name, name) for file in files for name in impurities(file.read_text())] == []


@pytest.mark.parametrize(
    "source",
    [
        "import time",
        "from os import urandom",
        "def f():\n import random",
        "from ..runtime import disk",
        "open('f')",
        "AESGCM.generate_key(256)",
    ],
)
def test_an_impurity_is_noticed(source):
    assert impurities(source)


def test_no_source_of_the_real_disk_names_a_broken_core():
    files = [*(FOLDER / "core").rglob("*.py"), *(FOLDER / "runtime").rglob("*.py")]
    assert len(files) > 20
    for file in files:
        package = ".".join([PACKAGE, *file.parent.relative_to(FOLDER).parts])
        names = imports(file.read_text(), package)
        assert [n for n in names if within(n, [f"{PACKAGE}.broken", f"{PACKAGE}.sim"])] == [], file


def loads_broken_cores(*commands):
    modules = ", ".join(f"durcut._cli.{command}" for command in commands)
    script = f"import sys, {modules}; print('{PACKAGE}.broken' in sys.modules)"
    return subprocess.check_output([sys.executable, "-c", script], text=True) == "True\n"


def test_no_command_that_serves_data_loads_a_broken_core():
    assert not loads_broken_cores("serve", "ctl", "cluster", "demo")
    assert loads_broken_cores("sim")
