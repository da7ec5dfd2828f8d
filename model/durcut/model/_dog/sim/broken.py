"""The paper's readings, and cores with a mechanism taken out. Each mirrors DogVariants.tla."""

from dataclasses import replace
from typing import ClassVar

from ..._sim import Core
from ..core.audit import Auditor, Finding
from ..core.observer import Effect, Observer, Step
from ..core.records import MemoryStore, Record
from .messages import Wire
from .parts import Parts


class NoFence(Observer):
    START_STEPS: ClassVar[tuple[Step, ...]] = ("trim", "sync")

    def start(self, name: bytes) -> list[Effect]:
        self.phase = "running"
        return self._begin(self.last, (), self.START_STEPS)


class StoreFirst(NoFence):
    START_STEPS = ()
    BATCH_STEPS = ("commit", "write", "sync", "release")


class NoSync(Observer):
    BATCH_STEPS = ("write", "commit", "release")


class NoTrim(Observer):
    START_STEPS = ("commit", "sync")


class RespondEarly(Observer):
    def _begin(
        self, record: Record, entries: tuple[bytes, ...], steps: tuple[Step, ...]
    ) -> list[Effect]:
        if entries and all(each.startswith(b"response") for each in entries):
            steps = ("release", "write", "sync", "commit")
        return super()._begin(record, entries, steps)


class IgnoresRefusal(Observer):
    def refused(self) -> list[Effect]:
        return self.committed()


class NoTail(Auditor):
    def _judge_tail(self, last: Record, extra: int, limit: int) -> Finding:
        return super()._judge_tail(last, extra, 0)


class IgnoresStop(Auditor):
    def _judge_tail(self, last: Record, extra: int, limit: int) -> Finding:
        return super()._judge_tail(replace(last, kind="batch"), extra, limit)


class ForgiveLastBatch(NoTail):
    def _judge_missing(self, present: int, record: Record, is_newest: bool) -> Finding:
        if is_newest:
            return Finding("intact", present)
        return super()._judge_missing(present, record, is_newest)


class NoCounter(Auditor):
    def _judge_missing(self, present: int, record: Record, is_newest: bool) -> Finding:
        return Finding("intact", present)


class NoHash(Auditor):
    def _matches(self, last: Record, record: Record, batch: list[bytes]) -> bool:
        return len(batch) == record.counter - last.counter


class NamesTheBatch(Auditor):
    def _locate(self, last: Record, *rest: object) -> Finding:
        return Finding("tampered", last.counter, "edited")


class TrustingStore(MemoryStore):
    def append(self, record: Record) -> bool:
        self.records[record.index - 1 :] = [record]
        return True


class PlainWire(Wire):
    def _seal(self, call: int, message: bytes) -> bytes:
        return message + bytes(16)

    def _open(self, call: int, sealed: bytes) -> bytes:
        return sealed[:-16]


PUBLISHED = Parts(observer=StoreFirst, auditor=NoTail)

BROKEN = [
    Core("d1-store-first", PUBLISHED, "The paper's order: the store, then the disk."),
    Core(
        "d1-forgiving",
        replace(PUBLISHED, auditor=ForgiveLastBatch),
        "The paper's order, and an audit that excuses a missing last batch.",
    ),
    Core("d1-no-fence", Parts(observer=NoFence), "A start does not shut out earlier observers."),
    Core("d1-no-sync", Parts(observer=NoSync), "A batch is committed before it is durable."),
    Core("d1-no-trim", Parts(observer=NoTrim), "A start keeps the lines that a crash left."),
    Core(
        "d2-trusting-store",
        replace(PUBLISHED, store=TrustingStore),
        "The paper's order, and a store that takes any index.",
    ),
    Core("d2-ignores-refusal", Parts(observer=IgnoresRefusal), "A refused batch is released."),
    Core("early-response", Parts(observer=RespondEarly), "A response is released unrecorded."),
    Core("plain-requests", Parts(requests=PlainWire), "Requests are not authenticated."),
    Core("plain-responses", Parts(responses=PlainWire), "Responses are not authenticated."),
    Core("no-counter", Parts(auditor=NoCounter), "The audit stops where the file does."),
    Core("ignores-stop", Parts(auditor=IgnoresStop), "The audit takes a stop for a crash."),
    Core("no-hash", Parts(auditor=NoHash), "The audit only counts lines."),
    Core(
        "names-the-batch", Parts(auditor=NamesTheBatch), "The audit blames a batch's first entry."
    ),
]
