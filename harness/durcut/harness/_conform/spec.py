"""Finds the modules of specs/rollbaccine/trace, and reads what they print."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from durcut.harness._claims.text import read_text
from durcut.harness._tla.config import Config, parse_config
from durcut.harness._tla.modules import Module, gather
from durcut.harness._tla.values import Atom, Set, Value, parse_value
from durcut.harness._tools import folders

_REPORT = '"<<\\"durcut\\",'


def _folder() -> Path:
    return folders.suite_root() / "specs" / "rollbaccine" / "trace"


def modules(root: str) -> dict[str, Module]:
    specs = _folder().parent
    library = [specs, specs / "models", specs.parent / "block-device"]
    return gather(_folder() / f"{root}.tla", library, {})


def config(root: str) -> Config:
    file = _folder() / f"{root}.cfg"
    return parse_config(read_text(file), str(file))


def texts(modules: Mapping[str, Module]) -> dict[str, str]:
    return {f"{name}.tla": module.text for name, module in modules.items()}


def printed_values(printed: str) -> Iterator[Value]:
    """Each `<<"durcut", ...>>` that was printed as a string on a line of its own."""
    for line in printed.split("\n")[:-1]:  # the last may be half written
        if line.startswith(_REPORT):
            yield parse_value(json.loads(line))


def reports(printed: str) -> Iterator[list[Any]]:
    return (plain(value)[1:] for value in printed_values(printed))


def plain(value: Value) -> Any:
    """A sequence or a set as a list, and any other function as a dict."""
    if isinstance(value, Atom):
        if value.text.startswith('"'):
            return value.text[1:-1]
        return value.text == "TRUE" if value.text in ("TRUE", "FALSE") else int(value.text)
    if isinstance(value, Set):
        return [plain(member) for member in value.members]
    if value.is_sequence():
        return [plain(item) for _, item in value.entries]
    return {plain(key): plain(item) for key, item in value.entries}
