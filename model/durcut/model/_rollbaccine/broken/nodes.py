"""Nodes with one rule changed. Each has the name of the spec's variant, where there is one."""

from typing import Any

from ..core.effects import DiskRead, Job
from ..core.messages import MATCHMAKER, Collect, Config, Copy, Entry, Message
from ..core.node import Node
from ..core.queue import ConflictQueue, Operation
from ..core.state import Proposal, Term

# ---- Readings of the paper's text ----------------------------------------------------------------


class FenceOnBallot(Node):
    def fence(self, ballot: int) -> bool:
        return self.up and self.ballot == ballot


class CoversWithOne(Node):
    def covers(self, quorum: set[str], earlier: Config) -> bool:
        return not quorum.isdisjoint(earlier.members)


class EstablishedAlone(Node):
    def established(self, term: Term) -> bool:
        return True

    def send(self, receiver: str, message: Message) -> None:
        """It still waits before it has old configurations collected, or this would be R7."""
        if not isinstance(message, Collect) or (self.term and super().established(self.term)):
            super().send(receiver, message)


class LocalRead(Node):
    def confirmed(self, write_index: int) -> bool:
        return True


class CompleteWhenStarted(Node):
    def reconfig(self) -> bool:
        if started := super().reconfig():
            self.send(MATCHMAKER, Collect(self.ballot))
        return started


class NonceFromAddress(Node):
    def seal(self, job: Job) -> Entry:
        return self.cipher.seal(job.block, 1, job.block, job.data)


class ReleasedAtOnce(Node):
    def released(self, job: Job) -> bool:
        return True


class PrimaryOptional(Node):
    def has_primary(self, quorum: set[str], proposal: Proposal) -> bool:
        return True


# ---- Mechanisms taken out, to show that each is needed. Nobody has proposed these. ---------------


class ByIndexAlone(Node):
    def as_fresh(self, copy: Copy, other: Copy) -> bool:
        return copy.write_index >= other.write_index


class AnyLaterIndex(Node):
    def is_next(self, write_index: int) -> bool:
        return write_index > self.write_index


class PersistedLocally(Node):
    def persisted(self, job: Job) -> bool:
        return True


class NoProbe(Node):
    def probe(self) -> bool:
        return False


class _NoQueue(ConflictQueue):
    def enqueue(self, operation: Operation) -> None:
        super().enqueue(operation)
        self.ready[operation] = None

    def retire(self, operation: Operation) -> None:
        ready = dict(self.ready)
        super().retire(operation)
        self.ready = ready


class NoConflict(Node):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.queue = _NoQueue()


class Unchecked(Node):
    def intact(self, read: DiskRead, page: bytes) -> bytes | None:
        return super().intact(read, page) or page


class AnyPage(Node):
    def scan(self) -> bool:
        if (transfer := self.transfer()) and transfer.has_hashes:
            transfer.scanned = self.settings.blocks
        return False


class NoBackPressure(Node):
    def room(self) -> int:
        return self.settings.window if self.serving() and not self.unmounting else 0
