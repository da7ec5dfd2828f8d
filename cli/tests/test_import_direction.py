"""Imports point one way: cli, then harness, then model, then checker."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_USE = {
    "checker": ["durcut.checker"],
    "model": ["durcut.checker", "durcut.model"],
    "harness": ["durcut.checker", "durcut.model", "durcut.harness"],
}


def forbidden_imports(source, package):
    allowed = MAY_USE[package.split(".")[1]]
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{base}.{alias.name}" for alias in node.names]
    ours = [name for name in names if name.split(".")[0] == "durcut"]
    return [name for name in ours if ".".join(name.split(".")[:2]) not in allowed]


@pytest.mark.parametrize("part", MAY_USE)
def test_a_part_imports_only_those_below_it(part):
    files = list((ROOT / part / "durcut").rglob("*.py"))
    assert files
    for file in files:
        package = ".".join(file.parent.relative_to(ROOT / part).parts)
        assert forbidden_imports(file.read_text(), package) == [], file


@pytest.mark.parametrize(
    "source", ["import durcut.harness", "from durcut import _cli", "from ..harness import x"]
)
def test_an_upward_import_is_noticed(source):
    assert forbidden_imports(source, "durcut.checker")
