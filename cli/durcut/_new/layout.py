"""Fills the templates in, and writes them where nothing is."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2

from durcut._new.names import Names

# Each file's path, template and purpose. The suffix `.jinja` keeps a template from being taken
# for a spec or a claim of ours.
_FILES = (
    ("{}.tla", "Spec.tla.jinja", "the protocol, and what it promises"),
    ("models/MC{}.tla", "MC.tla.jinja", "its broken variants"),
    ("models/MC{}.cfg", "MC.cfg.jinja", "the bounds, and the properties to check"),
    ("trace/Trace{}.tla", "Trace.tla.jinja", "which action each line of a log stands for"),
    ("trace/stale-write.jsonl", "stale-write.jsonl.jinja", "a log that must be refused"),
    ("implementation.py", "implementation.py", "a small program that writes logs"),
    ("claims.toml", "claims.toml.jinja", "what holds, what breaks, and the words for its stories"),
    ("README.md", "README.md.jinja", "how to make it your own"),
)
_HEADER_WIDTH = 77


class InTheWay(Exception):
    """Something is where the protocol would go."""


@dataclass(frozen=True)
class File:
    path: str  # within the protocol's folder
    purpose: str
    text: str


def files(names: Names) -> list[File]:
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["header"] = lambda name: f"---- MODULE {name} ----".center(
        _HEADER_WIDTH, "-"
    )
    made = []
    for path, template, purpose in _FILES:
        text = resources.files(__package__).joinpath("templates", template).read_text("utf-8")
        if template.endswith(".jinja"):
            text = environment.from_string(text).render(module=names.module, prefix=names.prefix)
        made.append(File(path.format(names.module), purpose, text))
    return made


def write(folder: Path, files: list[File]) -> None:
    """Writes all or nothing. Raises `InTheWay` or `OSError`."""
    real = os.path.realpath(folder)
    present = os.listdir(real) if os.path.isdir(real) else []
    # Hidden entries may stay, so that a new git repository will do.
    if visible := [name for name in present if not name.startswith(".")]:
        raise InTheWay(f"{folder} is not empty: it holds {min(visible)}. Name a new folder.")
    with ExitStack() as undo:
        for file in files:
            path = folder / file.path
            _make_folder(path.parent, undo)
            with path.open("x", encoding="utf-8", newline="\n") as stream:
                undo.callback(path.unlink)
                stream.write(file.text)
        undo.pop_all()


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for each in [*reversed(folder.parents), folder]:
        if each.is_dir():
            continue
        if each.exists() or each.is_symlink():
            raise InTheWay(f"{each} exists, and is not a folder")
        each.mkdir()
        undo.callback(each.rmdir)
