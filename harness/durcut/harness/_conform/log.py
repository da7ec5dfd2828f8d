"""Reads protocol logs. docs/protocol-log.md has the format."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.fields import suggestion
from durcut.harness._claims.text import read_text

MATCHMAKER = "matchmaker"
_MATCHMAKER_ACTIONS = ("MatchB", "Collect", "Record")
_HEADER = '{"durcut_protocol":1,"f":1}'
_MOST_FAILURES = 1000


def _number(text: str) -> float:
    """Some JSON libraries have only doubles, and write 1 as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


_DECODER = json.JSONDecoder(parse_float=_number)


class LogError(ValueError):
    """The input is not a protocol log."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(f"{file}: {cause}" if line is None else f"{file}, line {line}: {cause}")
        self.file, self.line, self.cause = file, line, cause


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    node: str
    seq: int
    action: str
    fields: Mapping[str, Any]  # the action's own, with the defaults filled in
    file: str
    line: int
    text: str

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


@dataclass(frozen=True)
class Gap:
    """Something that the logs lack."""

    kind: str
    summary: str
    file: str | None = None
    line: int | None = None


@dataclass
class Log:
    f: int = 0
    steps: dict[str, list[Step]] = field(default_factory=dict)  # by node, in the order of seq
    cut_off: list[Gap] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.steps.values()))


def read_log(paths: Sequence[Path]) -> Log:
    """The files, and the `.jsonl` files of the folders, as the logs of one run."""
    files = {os.path.realpath(file): file for path in paths for file in _files(path)}
    return parse_log((str(file), _text(file)) for file in files.values())


def parse_log(files: Iterable[tuple[str, str]]) -> Log:
    """Each file is a name and a text."""
    reader = _Reader()
    for name, text in files:
        reader.read(name, text)
    return reader.finish()


def _files(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    try:
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    except OSError as error:
        raise LogError(str(path), None, str(error.strerror)) from None
    if found := [path / name for name in names if name.lower().endswith(".jsonl")]:
        return found
    raise LogError(str(path), None, "the folder has no .jsonl file")


def _text(file: Path) -> str:
    try:
        return read_text(file)
    except ClaimError as error:
        raise LogError(str(file), None, str(error).removeprefix(f"{file}: ")) from None


class _Reader:
    def __init__(self) -> None:
        self._log = Log()
        self._first_header = ""
        self._steps: dict[str, dict[int, Step]] = {}

    def read(self, file: str, text: str) -> None:
        lines = text.split("\n")
        has_header = False
        last_seq: dict[str, int] = {}
        for number, line in enumerate(lines, 1):
            # Files that were joined with cat have a header, and perhaps a BOM, in the middle.
            if not (line := line.strip().lstrip("\ufeff")):
                continue
            try:
                entry = _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                if number == len(lines) and line.startswith("{") and _is_unfinished(line):
                    self._log.cut_off.append(
                        Gap("cut-off", "the last line is cut off", file, number)
                    )
                    return
                raise LogError(file, number, _not_json(error)) from None
            try:
                if not isinstance(entry, dict):
                    raise ValueError(f"a line must be a JSON object, not {_shown(entry)}")
                if "durcut_protocol" in entry:
                    self._header(entry, file)
                    has_header, last_seq = True, {}
                elif has_header:
                    self._add(_step(entry, file, number, line), last_seq)
                elif "durcut" in entry or "type" in entry:
                    raise ValueError("this is a block history, for `durcut check`")
                else:
                    raise ValueError(f"a protocol log starts with a header such as {_HEADER}")
            except ValueError as error:
                raise LogError(file, number, str(error)) from None

    def _header(self, entry: Mapping[str, Any], file: str) -> None:
        if (version := _take(entry, "durcut_protocol", _POSITIVE)) != 1:
            raise ValueError(f"this durcut reads version 1 of the format, not {version}")
        f = _take(entry, "f", _NATURAL)
        if f > _MOST_FAILURES:
            raise ValueError(f"`f` must be at most {_MOST_FAILURES}, not {_shown(f)}")
        if self._first_header and f != self._log.f:
            raise ValueError(f"f is {f} here, but {self._log.f} in {self._first_header}")
        self._log.f, self._first_header = f, self._first_header or file

    def _add(self, step: Step, last_seq: dict[str, int]) -> None:
        node = _shown(step.node)
        twin = self._steps.setdefault(step.node, {}).setdefault(step.seq, step)
        if twin is not step:
            raise ValueError(
                f"step {step.seq} of {node} is also in {twin.file}, line {twin.line}; "
                "a node that restarts takes a new name, and each run needs its own check"
            )
        # To sort them would be to guess which of the two orders the node really took.
        if step.seq < last_seq.get(step.node, 0):
            raise ValueError(f"step {step.seq} of {node} follows its step {last_seq[step.node]}")
        last_seq[step.node] = step.seq

    def finish(self) -> Log:
        for node, steps in self._steps.items():
            self._log.steps[node] = [steps[seq] for seq in sorted(steps)]
        return self._log


def _is_unfinished(line: str) -> bool:
    return line.count("{") > line.count("}") or not line.endswith("}")


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = error.msg.removesuffix(" at")
        return f"not JSON ({cause} at column {error.colno}); each line is one JSON object"
    return "not JSON that can be read: it nests too deeply, or a number is too long"


# ---- The fields of each action -------------------------------------------------------------------


class _Kind(NamedTuple):
    wanted: str
    fits: Callable[[Any], bool]
    normal: Callable[[Any], Any] = lambda value: value


def _list_of(wanted: str, item: _Kind) -> _Kind:
    def fits(value: Any) -> bool:
        return type(value) is list and all(map(item.fits, value)) and len({*value}) == len(value)

    return _Kind(f"a list of distinct {wanted}", fits, frozenset)


def _by_node(wanted: str, item: _Kind) -> _Kind:
    return _Kind(
        f"an object with {wanted} for each node",
        lambda v: type(v) is dict and all(map(_NODE.fits, v)) and all(map(item.fits, v.values())),
        lambda value: {node: item.normal(each) for node, each in value.items()},
    )


_NATURAL = _Kind("a whole number, 0 or more", lambda v: type(v) is int and v >= 0)
_POSITIVE = _Kind("a whole number, 1 or more", lambda v: type(v) is int and v >= 1)
_NAME = _Kind("a string that is not empty", lambda v: type(v) is str and v != "")
_NODE = _Kind(f'a name other than "{MATCHMAKER}"', lambda v: _NAME.fits(v) and v != MATCHMAKER)
_LABEL = _Kind("a string or a whole number", lambda v: type(v) in (str, int), str)
_OP = _Kind('"read", "write" or "flush"', lambda v: v in ("read", "write", "flush"))
_FLAG = _Kind("", lambda v: v in ("fua", "preflush"))
_COPY = _Kind(
    "[ballot, index]",
    lambda v: type(v) is list and len(v) == 2 and all(map(_NATURAL.fits, v)),
    tuple,
)

_KINDS = {
    "ballot": _POSITIVE,
    "index": _NATURAL,
    "block": _NATURAL,
    "id": _LABEL,
    "value": _LABEL,
    "op": _OP,
    "copy": _COPY,
    "primary": _NODE,
    "members": _list_of("names of nodes", _NODE),
    "prior": _list_of("ballots", _POSITIVE),
    "flags": _list_of('flags, "fua" or "preflush"', _FLAG),
    "acks": _by_node("an index", _NATURAL),
    "answers": _by_node("[ballot, index]", _COPY),
}

# A field with a `?` may be left out.
FIELDS = {
    "MatchA": "ballot members primary",
    "MatchB": "ballot prior",
    "P1a": "ballot",
    "P1b": "ballot copy",
    "Reconfig": "ballot copy answers?",
    "Join": "ballot index",
    "Serve": "ballot acks?",
    "Collect": "ballot",
    "Invoke": "ballot id index op",
    "Probe": "ballot index",
    "Replicate": "ballot index block? value?",
    "Execute": "id value? acks?",
    "Respond": "id value? acks?",
    "Stop": "ballot index acks?",
    "Record": "ballot",
    "Halt": "ballot",
    "Crash": "",
}
_FIELDS_OF_OP = {"read": ("block",), "write": ("block", "value", "flags"), "flush": ()}


def _step(entry: Mapping[str, Any], file: str, line: int, text: str) -> Step:
    node, seq = _take(entry, "node", _NAME), _take(entry, "seq", _POSITIVE)
    action = _take(entry, "action", _NAME)
    if action not in FIELDS:
        hint = suggestion(action, FIELDS) or suggestion(action.capitalize(), FIELDS)
        raise ValueError(f"there is no action {_shown(action)}{hint}")
    if (node == MATCHMAKER) != (action in _MATCHMAKER_ACTIONS):
        raise ValueError(
            f"{', '.join(_MATCHMAKER_ACTIONS)} and no others are the steps of the node "
            f'"{MATCHMAKER}", but here {_shown(node)} takes {action}'
        )
    fields: dict[str, Any] = {}
    for marked in FIELDS[action].split():
        name = marked.removesuffix("?")
        if name == marked or entry.get(name) is not None:
            fields[name] = _take(entry, name, _KINDS[name])
        else:
            fields[name] = {} if name in ("acks", "answers") else None
    for name in _FIELDS_OF_OP.get(fields.get("op", ""), ()):
        fields[name] = _take(entry, name, _KINDS[name])
    return Step(node, seq, action, fields, file, line, text)


def _take(entry: Mapping[str, Any], name: str, kind: _Kind) -> Any:
    if name not in entry:
        raise ValueError(f"`{name}` is missing")
    if not kind.fits(entry[name]):
        raise ValueError(f"`{name}` must be {kind.wanted}, not {_shown(entry[name])}")
    return kind.normal(entry[name])


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."
