"""Reads the replicator's protocol logs. docs/protocol-log.md has the format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from durcut.harness._claims.fields import suggestion
from durcut.harness._conform.lines import Gap, LogError, entries, read_files, require_version, shown

MATCHMAKER = "matchmaker"
_MATCHMAKER_ACTIONS = ("MatchB", "Collect", "Record")
_HEADER = '{"durcut_protocol":1,"f":1}'
_MOST_FAILURES = 1000


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    node: str  # empty in a totally ordered log
    seq: int
    action: str
    fields: Mapping[str, Any]  # the action's own, with the defaults filled in
    file: str
    line: int
    text: str

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]


@dataclass
class Log:
    f: int = 0
    steps: dict[str, list[Step]] = field(default_factory=dict)  # by node, in the order of seq
    cut_off: list[Gap] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(map(len, self.steps.values()))


def read_log(paths: Sequence[Path]) -> Log:
    """The files, and the `.jsonl` files of the folders, as the logs of one run."""
    return parse_log(read_files(paths))


def parse_log(files: Iterable[tuple[str, str]]) -> Log:
    """Each file is a name and a text."""
    reader = _Reader()
    for name, text in files:
        reader.read(name, text)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self._log = Log()
        self._first_header = ""
        self._steps: dict[str, dict[int, Step]] = {}

    def read(self, file: str, text: str) -> None:
        has_header = False
        last_seq: dict[str, int] = {}
        for number, line, entry in entries(file, text, self._log.cut_off):
            try:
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
        require_version(entry)
        f = _take(entry, "f", _NATURAL)
        if f > _MOST_FAILURES:
            raise ValueError(f"`f` must be at most {_MOST_FAILURES}, not {shown(f)}")
        if self._first_header and f != self._log.f:
            raise ValueError(f"f is {f} here, but {self._log.f} in {self._first_header}")
        self._log.f, self._first_header = f, self._first_header or file

    def _add(self, step: Step, last_seq: dict[str, int]) -> None:
        node = shown(step.node)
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
        raise ValueError(f"there is no action {shown(action)}{hint}")
    if (node == MATCHMAKER) != (action in _MATCHMAKER_ACTIONS):
        raise ValueError(
            f"{', '.join(_MATCHMAKER_ACTIONS)} and no others are the steps of the node "
            f'"{MATCHMAKER}", but here {shown(node)} takes {action}'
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
        raise ValueError(f"`{name}` must be {kind.wanted}, not {shown(entry[name])}")
    return kind.normal(entry[name])
