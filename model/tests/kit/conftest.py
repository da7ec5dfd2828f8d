"""Registers the toy system, for this process only."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut.model._sim import registry

TOY = Path(__file__).with_name("toy")


@pytest.fixture(autouse=True)
def toy(monkeypatch):
    monkeypatch.syspath_prepend(TOY)
    monkeypatch.setitem(registry.MODULES, "toy", "toy_system")
    monkeypatch.setenv("DURCUT_DEBUG", "1")
    return registry.load("toy")


@pytest.fixture
def moves(toy):
    """The toy's module, for its choices and classes."""
    return sys.modules["toy_system"]


@pytest.fixture
def folder(tmp_path):
    """A copy of the toy's files, outside the checkout."""
    return shutil.copytree(TOY, tmp_path / "toy", ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def durcut():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def log_text():
    def text(*steps, **header):
        constants = {"Value": {"#set": ["x", "y"]}, "MaxWrites": 9}
        first = {"durcut_protocol": 1, "system": "toy", "constants": constants} | header
        return "".join(json.dumps(line) + "\n" for line in (first, *steps))

    return text
