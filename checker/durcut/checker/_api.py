"""`check`: the typed face of the Rust checker."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from durcut.checker import _native
from durcut.checker._result import Model, Result, Step, Tested, Undecided, Violation

MODELS: tuple[Model, ...] = ("durable-cut", "linux", "strict")


@dataclass(frozen=True)
class InMemory:
    """The bytes of a file, and its name."""

    file: str
    data: bytes = field(repr=False)


History = str | os.PathLike[str] | InMemory | Iterable[Mapping[str, object]]
Progress = Callable[[str, int, int], object]


class HistoryError(ValueError):
    """The input is not a history. `line` is None if the file could not be opened."""

    def __init__(self, file: str, line: int | None, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file = file
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.cause}"


class NotABlockHistory(HistoryError):
    """It is a general one."""


def check(
    history: History,
    model: Model | None = None,
    *,
    timeout: float | None = None,
    memory: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Decide whether a block history is crash consistent.

    `history` is a path, "-" for the standard input, or the events themselves, one for each line.
    `model` defaults to the header's, or else to "durable-cut". A search that would take more than
    `timeout` seconds (60) or `memory` bytes (4 GiB) is undecided. `progress(phase, done, total)`
    is called ten times a second, with a total of 0 where it is unknown.

    Raises `HistoryError` on bad input.
    """
    refuse_bad_limits(timeout, memory)
    return check_source(*source_of(history), model, timeout, memory, progress)


def refuse_bad_limits(timeout: float | None, memory: int | None) -> None:
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, not {timeout}")
    if memory is not None and memory <= 0:
        raise ValueError(f"memory must be a positive number of bytes, not {memory}")


def source_of(history: History) -> tuple[str, str | bytes | None]:
    """The history's name, and its path, its bytes, or None for the standard input."""
    if isinstance(history, InMemory):
        return history.file, history.data
    if isinstance(history, str | os.PathLike):
        file = os.fsdecode(history)
        return file, None if history == "-" else file
    file = "<events>"
    return file, b"".join(_encode(event, file, line) for line, event in enumerate(history, 1))


def check_source(
    file: str,
    source: str | bytes | None,
    model: Model | None,
    timeout: float | None,
    memory: int | None,
    progress: Progress | None,
) -> Result:
    with naming(file):
        report = _native.check(
            source, model, timeout, memory and min(memory, sys.maxsize), progress
        )
    if report is None:
        cause = "this is a Jepsen history, not a block history; check_linearizable takes it"
        raise NotABlockHistory(file, None, cause)
    return block_result(file, json.loads(report))


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Turns the native reader's complaint into a `HistoryError`."""
    try:
        yield
    except _native.Invalid as error:
        line, cause = error.args
        raise HistoryError(file, line or None, re.sub(r" \(os error \d+\)$", "", cause)) from None


def _encode(event: Mapping[str, object], file: str, line: int) -> bytes:
    if not isinstance(event, Mapping):
        raise HistoryError(file, line, f"an event must be a mapping, not {type(event).__name__}")
    try:
        return json.dumps(dict(event)).encode() + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise HistoryError(file, line, f"the event is not JSON: {error}") from None


def block_result(file: str, report: dict[str, Any]) -> Result:
    return Result(
        file=file,
        model=report["model"],
        verdict=report["verdict"],
        violations=tuple(_violation(found) for found in report["violations"]),
        violating_blocks=report["violating_blocks"],
        undecided=report["undecided"] and Undecided(**report["undecided"]),
        tested=Tested(**report["tested"]),
        other_models=dict(report["other_models"]),
        warnings=tuple(report["warnings"]),
        read_seconds=report["read_seconds"],
        check_seconds=report["check_seconds"],
    )


def _violation(found: dict[str, Any]) -> Violation:
    story = tuple(Step(**step) for step in found["story"])
    found.update(lines=tuple(found["lines"]), story=story)
    return Violation(**found)
