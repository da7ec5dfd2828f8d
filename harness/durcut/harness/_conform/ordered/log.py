"""Reads a totally ordered log. docs/protocol-log.md has the format."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from durcut.harness._conform.lines import Gap, LogError, entries, require_version, shown
from durcut.harness._conform.log import Step
from durcut.harness._conform.ordered.literals import literal, record
from durcut.model._sim.registry import ROLLBACCINE

_HEADER = '{"durcut_protocol":1,"system":"anchor","constants":{...}}'
_HISTORY = "history.jsonl"  # which `durcut sim -o` writes beside the log


@dataclass
class OrderedLog:
    file: str
    header_line: int = 0  # 0 if there is none
    system: str = ""
    readings: Sequence[str] = ()
    constants: Mapping[str, str] = field(default_factory=dict)  # in TLA+
    promised: int | None = None  # how many steps the header says that there are
    steps: list[Step] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def header_error(self, cause: str) -> LogError:
        return LogError(self.file, self.header_line, cause)


def is_ordered(file: str, text: str) -> bool:
    """Whether it starts with the header of any system but the replicator."""
    try:
        _, _, first = next(entries(file, text, []), (0, "", dict[str, Any]()))
    except LogError:
        return False
    return "durcut_protocol" in first and first.get("system", ROLLBACCINE) != ROLLBACCINE


def only_log(files: Sequence[tuple[str, str]]) -> OrderedLog:
    """Each file is a name and a text."""
    logs = [file for file in files if PurePath(file[0]).name != _HISTORY or is_ordered(*file)]
    if len(logs) > 1:
        raise LogError(logs[1][0], None, f"a run has one log, and {logs[0][0]} is given too")
    return parse_ordered(*(logs or files)[0])


def parse_ordered(file: str, text: str) -> OrderedLog:
    log = OrderedLog(file)
    for number, line, entry in entries(file, text, log.gaps):
        try:
            if log.header_line:
                _add_step(log, entry, number, line)
            else:
                _read_header(log, entry, number)
        except ValueError as error:
            raise LogError(file, number, str(error)) from None
    if not log.steps:
        log.gaps.append(Gap("empty", "the log has no step"))
    elif not log.gaps and len(log.steps) < (log.promised or 0):
        summary = f"the log ends after {len(log.steps):,} of its header's {log.promised:,} steps"
        log.gaps.append(Gap("cut-off", summary, file, log.steps[-1].line))
    return log


def _read_header(log: OrderedLog, entry: Mapping[str, Any], number: int) -> None:
    if "durcut_protocol" not in entry:
        raise ValueError(f"a protocol log starts with a header such as {_HEADER}")
    require_version(entry)
    log.header_line = number
    log.system = _typed(entry, "system", str, "a string")
    log.readings = _typed({"readings": [], **entry}, "readings", list, "a list of strings")
    if not all(isinstance(name, str) for name in log.readings):
        raise ValueError(f"`readings` must be a list of strings, not {shown(log.readings)}")
    constants = _typed({"constants": {}, **entry}, "constants", dict, "an object")
    log.constants = _literals(constants, needed=constants)
    if "steps" in entry:
        log.promised = _typed(entry, "steps", int, "a whole number")
        if entry["steps"] < 0:
            raise ValueError(f"`steps` must be 0 or more, not {shown(log.promised)}")


def _add_step(log: OrderedLog, entry: Mapping[str, Any], number: int, line: str) -> None:
    if "durcut_protocol" in entry:
        raise ValueError("this is a second header; each run needs its own file and its own check")
    if len(log.steps) == log.promised:
        raise ValueError(f"the header says that there are only {log.promised:,} steps")
    action = _typed(entry, "action", str, "a string")
    given = {name: value for name, value in entry.items() if value is not None}
    del given["action"]
    log.steps.append(Step("", len(log.steps) + 1, action, given, log.file, number, line))


def _typed(entry: Mapping[str, Any], name: str, kind: type, wanted: str) -> Any:
    if name not in entry:
        raise ValueError(f"`{name}` is missing")
    if type(entry[name]) is not kind:
        raise ValueError(f"`{name}` must be {wanted}, not {shown(entry[name])}")
    return entry[name]


def as_record(step: Step, read: Collection[str]) -> str:
    """The step in TLA+. A field that is not `read`, such as a time, need have no value there."""
    try:
        return record(_literals({"action": step.action, **step.fields}, {"action", *read}))
    except ValueError as error:
        raise LogError(step.file, step.line, str(error)) from None


def _literals(values: Mapping[str, object], needed: Collection[str]) -> dict[str, str]:
    literals = {}
    for name, value in values.items():
        try:
            literals[name] = literal(value)
        except ValueError as error:
            if name in needed:
                raise ValueError(f"`{name}`: {error}") from None
    return literals
