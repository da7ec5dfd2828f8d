"""The files of the release record: `review/release.json`, and `review/counterexamples/`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from durcut.harness._review import catalogue
from durcut.harness._review.catalogue import ReviewError
from durcut.harness._review.diagram import Diagram
from durcut.harness._tools import folders

FORMAT = 1
_T = TypeVar("_T")


class Pass(msgspec.Struct, frozen=True, omit_defaults=True):
    """Only passes are recorded."""

    inputs: str  # their fingerprint
    version: str  # durcut's
    date: str  # of the run. `last-run.json` keeps none, so there it is that of the record.
    tool: str
    states: int | None = None
    depth: int | None = None
    found: str = ""
    wording: str = ""  # a digest of the statement and the bounds


class Counterexample(msgspec.Struct, frozen=True):
    inputs: str
    diagram: Diagram


class _Versioned(msgspec.Struct):
    format: int


class _Release(msgspec.Struct):
    passed: dict[str, Pass]


def read_passes() -> dict[str, Pass]:
    release = _read(catalogue.folder() / "release.json", _Release)
    return release.passed if release else {}


def write_passes(passes: Mapping[str, Pass]) -> None:
    entries = _lines(f"{_json(id)}: {_json(passes[id])}" for id in sorted(passes))
    _write(catalogue.folder() / "release.json", f'"passed": {{{entries}}}')


def read_counterexample(id: str) -> Counterexample | None:
    return _read(_counterexamples() / f"{id}.json", Counterexample)


def write_counterexamples(examples: Mapping[str, Counterexample]) -> None:
    for id, example in examples.items():
        drawn = example.diagram
        _write(
            _counterexamples() / f"{id}.json",
            f'"inputs": {_json(example.inputs)}, "diagram": {{\n'
            f'"lanes": {_json(drawn.lanes)},\n"start": {_json(drawn.start)},\n'
            f'"steps": [{_lines(map(_json, drawn.steps))}],\n"ending": {_json(drawn.ending)}}}',
        )
    for file in _counterexamples().glob("*.json"):
        if file.stem not in examples:
            file.unlink()


def _counterexamples() -> Path:
    return catalogue.folder() / "counterexamples"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _lines(items: Iterable[str]) -> str:
    """One item to a line, for the sake of diffs."""
    return "\n" + ",\n".join(items) + "\n"


def _write(file: Path, members: str) -> None:
    folders.write_atomically(file, f'{{"format": {FORMAT}, {members}}}\n'.encode())


def _read(file: Path, kind: type[_T]) -> _T | None:
    try:
        text = file.read_text(encoding="utf-8-sig")
        if (found := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
            raise ReviewError(f"{file}: its format is {found}, and this durcut reads {FORMAT}")
        return msgspec.json.decode(text, type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ReviewError(f"{file}: {error}") from None
