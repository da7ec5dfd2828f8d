"""The trusted observer. What it protects is its trace, so a client reads by auditing that."""

import copy
from dataclasses import replace
from typing import Self

from ..._dog.core.observer import Commit, Effect, Release, Trim, Write
from ..._dog.sim.broken import PUBLISHED, TrustingStore
from ..._dog.sim.parts import Parts
from ..subject import Design, Disk, Refused, Subject, Wait


class Trace(Subject):
    """A write is an entry. It is acknowledged, and promised, when the observer releases it."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._store = parts, parts.store()
        self._trace: list[bytes] = []
        self.start()

    def write(self, key: int, value: str, wait: Wait) -> None:
        self._observer.observe(f"{key}={value}".encode())
        if not self._carry_out(self._observer.cut(), wait):
            raise Refused("the observer releases nothing")

    def read(self, key: int) -> str | None:
        finding = self._parts.auditor().audit(self._trace, self._store.records)
        if finding.verdict == "tampered":
            raise Refused(f"the audit finds the trace {finding.fault} at entry {finding.first_bad}")
        entries = (entry.decode().partition("=") for entry in self._trace[: finding.verified])
        return {name: value for name, _, value in entries}.get(str(key))

    def crash(self) -> None:
        del self._observer

    def start(self) -> None:
        self._observer = self._parts.observer(self._store.last)
        name = b"observer %d" % len(self._store.records)
        self._carry_out(self._observer.start(name), lambda progress: None)

    def fork(self, same_disk: bool) -> Self:
        twin = copy.copy(self)
        twin._trace = self._trace if same_disk else list(self._trace)
        return twin

    def disk(self) -> Disk:
        return {"the trace": list(self._trace)}

    def overwrite(self, disk: Disk) -> None:
        self._trace[:] = disk["the trace"]

    def _carry_out(self, effects: list[Effect], wait: Wait) -> bool:
        """Whether anything was released."""
        released = False
        while effects:
            effect = effects.pop(0)
            if isinstance(effect, Release):
                released = True
            else:
                wait("promised" if released else "unanswered")
                effects += self._perform(effect)
        return released

    def _perform(self, effect: Effect) -> list[Effect]:
        if isinstance(effect, Commit):
            if self._store.append(effect.record):
                return self._observer.committed()
            return self._observer.refused()
        if isinstance(effect, Write):
            self._trace += effect.entries
        elif isinstance(effect, Trim):
            del self._trace[effect.keep :]
        return self._observer.done()


_AS_PUBLISHED = replace(PUBLISHED, store=TrustingStore)  # readings D1 and D2

DESIGNS = [
    Design("dog-published", "DOG", "as published", lambda: Trace(_AS_PUBLISHED)),
    Design("dog", "DOG", "repaired", lambda: Trace(Parts())),
]
