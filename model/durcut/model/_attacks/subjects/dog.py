"""The trusted observer. What it protects is its trace, so a client reads by auditing that."""

import copy
from typing import Self

from ..._dog.core.audit import Auditor
from ..._dog.core.observer import Commit, Effect, Observer, Release, Trim, Write
from ..._dog.core.records import MemoryStore
from ..subject import Design, Disk, Progress, Refused, Subject


class _CommitsFirst(Observer):
    """Section 2.2 of the paper (D1)."""

    BATCH_STEPS = ("commit", "write", "sync", "release")


class Trace(Subject):
    """A write is an entry. It is acknowledged, and promised, when the observer releases it."""

    def __init__(self, kind: type[Observer]) -> None:
        self._kind, self._store = kind, MemoryStore()
        self._trace: list[bytes] = []
        self.start()

    def write(self, key: int, value: str, stop_at: int | None = None) -> Progress:
        self._observer.observe(f"{key}={value}".encode())
        return self._carry_out(self._observer.cut(), stop_at)

    def read(self, key: int) -> str | None:
        finding = Auditor().audit(self._trace, self._store.records)
        if finding.verdict == "tampered":
            raise Refused(f"the audit finds the trace {finding.fault} at entry {finding.first_bad}")
        entries = (entry.decode().partition("=") for entry in self._trace[: finding.verified])
        return {name: value for name, _, value in entries}.get(str(key))

    def crash(self) -> None:
        del self._observer

    def start(self) -> None:
        self._observer = self._kind(self._store.last)
        self._carry_out(self._observer.start(b"observer %d" % len(self._store.records)), None)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.overwrite(self.disk())
        return twin

    def disk(self) -> Disk:
        return {"the trace": list(self._trace)}

    def overwrite(self, disk: Disk) -> None:
        self._trace = list(disk["the trace"])

    def _carry_out(self, effects: list[Effect], stop_at: int | None) -> Progress:
        progress: Progress = "unanswered"
        waits = 0
        while effects:
            effect = effects.pop(0)
            if isinstance(effect, Release):
                progress = "promised"
                continue
            if waits == stop_at:
                break
            waits += 1
            effects += self._perform(effect)
        return progress

    def _perform(self, effect: Effect) -> list[Effect]:
        if isinstance(effect, Commit):
            if self._store.append(effect.record):
                return self._observer.committed()
            self._observer.refused()
            raise Refused("the trusted store refuses the observer's record")
        if isinstance(effect, Write):
            self._trace += effect.entries
        elif isinstance(effect, Trim):
            del self._trace[effect.keep :]
        return self._observer.done()


DESIGNS = [
    Design("dog-published", "DOG", "as published", lambda: Trace(_CommitsFirst)),
    Design("dog", "DOG", "repaired", lambda: Trace(Observer)),
]
