"""Cores that are wrong on purpose: the readings of `Variants.tla`. Never keep data in one."""

from collections.abc import Iterable

from .._trusted import START, PublishedLog, Tampered
from .core import Core, Txn
from .naive import CountThenStore
from .optimistic import Index, Optimistic
from .pessimistic import Pessimistic

# Flaws that fit either protocol.


class WrittenKeys(Core):
    """A reader may share a writer's timestamp. That breaks no other promise."""

    def _indexed(self, txn: Txn) -> Iterable[str]:
        return txn.writes


class NoDigest(Core):
    log_type = PublishedLog


class NoMark(Core):
    def _discard(self) -> None:
        pass


class NoFutureTimestamp(Core):
    def _discard(self) -> None:
        raise Tampered("log wal", "it has a record whose timestamp is not stable")


class MarkNotAwaited(Core):
    def _mark_is_stable(self) -> bool:
        return True


class TimestampIsStable(Core):
    def _is_protected(self, txn: Txn) -> bool:
        return txn.timestamp <= self._stable_timestamp


# Flaws of one protocol.


class Forgiving(CountThenStore):
    """It takes a missing last entry for a crash between the two steps, and fills the gap."""

    def recover(self) -> None:
        try:
            super().recover()
        except Tampered:
            mark = START
            while mark.value < self.clock.stable - 1:
                mark = mark.after(b"")
            self._expect(mark)
            super().recover()
            self._discard()


class EmptiedWhole(Pessimistic):
    def _is_listed(self, key: str) -> bool:
        return key in self._index

    def _cleared_index(self) -> dict[str, int]:
        return {}


class StampThenClaim(Optimistic):
    """Figure 3.5: one Index, which is emptied at each advance."""

    def _epoch_of(self, txn: Txn) -> int:
        return self._epoch


class ClaimThenStamp(StampThenClaim):
    """Figure 3.4."""

    def _commit_internal(self, txn: Txn) -> None:
        txn.timestamp = self._epoch
        super()._commit_internal(txn)


class DeletedIsEmpty(Optimistic):
    def _index_of(self, epoch: int) -> Index:
        return self._indices.setdefault(epoch, Index())


class Unprompted(Optimistic):
    def _prompt(self, epoch: int) -> None:
        pass


class AlwaysValid(Optimistic):
    def _is_valid(self, txn: Txn) -> bool:
        return True


# The readings of C1 to C4 together.


class PublishedPessimistic(NoDigest, NoMark, TimestampIsStable, EmptiedWhole):
    pass


class PublishedOptimistic(NoDigest, NoMark, TimestampIsStable, Optimistic):
    pass
