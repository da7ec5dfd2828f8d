"""Audits a file against a store, and puts the finding into words."""

import io
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from .core.audit import Auditor, Fault, Finding, Verdict
from .core.records import ORIGIN, Record
from .entries import Entries
from .errors import ObserverError, failing_to
from .stores import Store

_BUFFER = 1 << 16


@dataclass(frozen=True)
class Report:
    """docs/audit.md gives the meaning of each field."""

    verdict: Verdict
    fault: Fault | None
    first_bad_line: int | None
    verified: int
    committed: int
    starts: int
    stopped: bool
    resaved: tuple[str, ...]
    explanation: str


def audit(path: str | os.PathLike[str], store: Store) -> Report:
    """Raises `ObserverError` if either cannot be read, or they do not belong together."""
    with closing(store), failing_to(f"read {path}"), io.FileIO(path) as raw:
        return Inspection(io.BufferedReader(raw, _BUFFER), path, store).report()


class Inspection:
    def __init__(self, file: io.BufferedReader, name: object, store: Store) -> None:
        self.last = ORIGIN
        self.entries = Entries(file, name)
        self._name = name
        self._store = store
        self._starts = 0
        records = self._watch(store.records())
        self.finding = Auditor().audit(self.entries, records)
        for _ in records:  # for the totals, and so that a damaged store accuses nobody
            pass
        # An observer that restarts meanwhile may fit any number of lines into a trimmed tail.
        if self.finding.fault == "extended" and self._store_has_grown():
            self.finding = replace(self.finding, verdict="unconfirmed", fault=None)

    def report(self) -> Report:
        finding = self.finding
        if not self.last.counter:
            state = "holds no entry" if self.last.index else "is empty or does not exist"
            raise ObserverError(f"{self._store} {state}, so it cannot vouch for {self._name}")
        if finding.first_bad == self.entries.open_end and finding.fault in ("edited", "unrelated"):
            finding = replace(finding, fault="truncated")
        if finding.fault == "unrelated":
            raise ObserverError(
                f"{self._name} has no line in the place that {self._store} gives it. Either "
                "the store is another history's, or the file was replaced or rewritten as a whole"
            )
        resaved = list(self.entries.resaved)
        if finding.verdict == "intact" and self.entries.open_end:
            resaved.append("no line end on the last line")
        return Report(
            finding.verdict,
            finding.fault,
            finding.first_bad,
            finding.verified,
            self.last.counter,
            self._starts,
            self.last.kind == "stop",
            tuple(resaved),
            self._explain(finding),
        )

    def _store_has_grown(self) -> bool:
        return any(record.index > self.last.index for record in self._store.records())

    def _watch(self, records: Iterator[Record]) -> Iterator[Record]:
        for record in records:
            self.last, self.entries.committed = record, record.counter
            self._starts += record.kind == "start"
            yield record

    def _explain(self, finding: Finding) -> str:
        line, stopped = finding.verified + 1, self.last.kind == "stop"
        surplus = (
            f"The store ends at line {finding.verified}, and the file has {finding.extra} more."
        )
        match finding.fault:
            case None if finding.extra:
                return (
                    f"{surplus} An observer that crashed or is still running leaves that, and so "
                    "does someone who appends to its file: no audit can tell which. What follows "
                    f"line {finding.verified} is no evidence. Nothing is released before it is "
                    "committed."
                )
            case None if stopped:
                return "The observer stopped in good order, and nothing is missing."
            case None:
                return (
                    "The observer is still running, or it crashed or was killed. "
                    "Nothing that it had released is missing."
                )
            case "extended":
                why = "The observer had stopped" if stopped else "That is more than one batch"
                return (
                    f"{surplus} {why}, so no crash explains it. "
                    "Lines were appended, or the store is an old copy."
                )
            case "truncated":
                return (
                    f"The file ends before line {line} does, and {self.last.counter} lines were "
                    "committed. It was cut, rolled back, or copied while the observer still ran. "
                    "No crash explains it, unless the disk loses what it has synced."
                )
            case "deleted":
                return f"Line {line} was removed: line {finding.belongs_at} stands in its place."
            case "reordered":
                return f"Line {line} was recorded as line {finding.belongs_at}."
            case "inserted":
                return f"Line {line} was put in: the line recorded there comes later."
            case _ if line == 1:
                return (
                    "Line 1 is not the line that was recorded. Check that the store is this "
                    "history's: two histories can have later lines in common."
                )
            case _:
                return f"Line {line} is not the line that was recorded."
