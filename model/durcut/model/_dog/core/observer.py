"""The observer: numbers entries, and has each batch written, committed and only then released.

Each method is an event, and returns effects for the driver to carry out in order. All but `Release`
await an answer, and one is awaited at a time, so a crash leaves at most one batch in doubt.
"""

from collections import deque
from dataclasses import dataclass
from typing import ClassVar, Literal

from .records import ORIGIN, Kind, Record, chain, mark

BATCH_LIMIT = 256


@dataclass(frozen=True, slots=True)
class Write:
    """Append the entries to the trace. Then call `done`."""

    first: int
    entries: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class Trim:
    """Cut the trace down to its first `keep` entries. Then call `done`."""

    keep: int


@dataclass(frozen=True, slots=True)
class Sync:
    """Make the trace durable. Then call `done`."""


@dataclass(frozen=True, slots=True)
class Commit:
    """Offer the record to the trusted store. Then call `committed` or `refused`."""

    record: Record


@dataclass(frozen=True, slots=True)
class Release:
    """Pass on the requests and responses that these entries stand for."""

    first: int
    entries: tuple[bytes, ...]


Effect = Write | Trim | Sync | Commit | Release
Step = Literal["write", "trim", "sync", "commit", "release"]


class Observer:
    # The paper commits first. A crash before the write then looks just like a truncation.
    BATCH_STEPS: ClassVar[tuple[Step, ...]] = ("write", "sync", "commit", "release")
    # The commit shuts out any earlier observer, whose last commit may still be on its way.
    # Only then is it certain that no record will ever cover what is trimmed.
    START_STEPS: ClassVar[tuple[Step, ...]] = ("commit", "trim", "sync")

    def __init__(self, last: Record = ORIGIN, *, limit: int = BATCH_LIMIT) -> None:
        """`last` is the newest record of the store."""
        if limit < 1:
            raise ValueError("a batch holds at least one entry")
        self.last = last
        self.limit = limit
        self.phase: Literal["new", "running", "stopped", "halted"] = "new"
        self.waiting: deque[bytes] = deque()
        self.awaited: Effect | None = None
        self._steps: deque[Step] = deque()
        self._record = last
        self._entries: tuple[bytes, ...] = ()

    @property
    def idle(self) -> bool:
        return self.phase == "running" and self.awaited is None

    def start(self, name: bytes) -> list[Effect]:
        """No two observers may have one name: it keeps their records apart."""
        assert self.phase == "new"
        self.phase = "running"
        return self._begin(self._next_record("start", (name,)), (), self.START_STEPS)

    def observe(self, entry: bytes) -> None:
        """Holds a request or a response back. Entries are released in the order of these calls."""
        if b"\n" in entry:
            raise ValueError("an entry is one line")
        self.waiting.append(entry)

    def cut(self) -> list[Effect]:
        """Makes a batch of the oldest waiting entries, unless one is under way."""
        if not self.idle or not self.waiting:
            return []
        entries = tuple(self.waiting.popleft() for _ in range(min(len(self.waiting), self.limit)))
        return self._begin(self._next_record("batch", entries), entries, self.BATCH_STEPS)

    def stop(self) -> list[Effect]:
        """Tells the store that the trace ends here, so that no later line passes for a crash."""
        assert self.idle
        self.phase = "stopped"
        return self._begin(self._next_record("stop", ()), (), ("commit",))

    def done(self) -> list[Effect]:
        assert isinstance(self.awaited, Write | Trim | Sync)
        return self._advance()

    def committed(self) -> list[Effect]:
        assert isinstance(self.awaited, Commit)
        return self._advance()

    def refused(self) -> list[Effect]:
        """The store said no, or it or the disk failed. Nothing is ever released again."""
        self.phase = "halted"
        self.awaited = None
        return []

    def _next_record(self, kind: Kind, content: tuple[bytes, ...]) -> Record:
        entries = content if kind == "batch" else ()
        return Record(
            self.last.index + 1,
            kind,
            self.last.counter + len(entries),
            chain(self.last, kind, content),
            b"".join(map(mark, entries)),
            self.limit,
        )

    def _begin(
        self, record: Record, entries: tuple[bytes, ...], steps: tuple[Step, ...]
    ) -> list[Effect]:
        self._record, self._entries, self._steps = record, entries, deque(steps)
        return self._advance()

    def _advance(self) -> list[Effect]:
        effects: list[Effect] = []
        self.awaited = None
        while self._steps and self.awaited is None:
            effects.append(effect := self._effect(self._steps.popleft()))
            if not isinstance(effect, Release):
                self.awaited = effect
        if self.awaited is None:
            self.last = self._record
        return effects

    def _effect(self, step: Step) -> Effect:
        match step:
            case "write":
                return Write(self.last.counter + 1, self._entries)
            case "trim":
                return Trim(self.last.counter)
            case "sync":
                return Sync()
            case "commit":
                return Commit(self._record)
            case "release":
                return Release(self.last.counter + 1, self._entries)
