"""One synchronous counter, in either order, as `Naive.tla` has it.

Neither order is both safe and able to recover. They are here to show that, and what they cost.
"""

from .._trusted import Counter, Counters, PublishedLog, Storage
from .._trusted.counter import Hardware, Mark
from .core import WAL, LockingCore, Stage, Step, Txn


class Naive(LockingCore):
    """The WAL counter gives the timestamps too, to one transaction at a time."""

    log_type = PublishedLog

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self.clock = self.wal_counter
        self._stable_timestamp = self.clock.stable
        self._turn: Txn | None = None

    def _take_turn(self, txn: Txn) -> bool:
        if self._turn or self.clock.stable < self.clock.value:
            return False
        self._turn, txn.timestamp = txn, self.clock.value + 1
        return True

    def _leave(self, txn: Txn, stage: Stage) -> None:
        if self._turn is txn:
            self._turn = None
        super()._leave(txn, stage)

    def awaited(self, txn: Txn) -> list[tuple[Counter, int]]:
        return [(self.clock, txn.timestamp or self.clock.value)]


class CountThenStore(Naive):
    """The thesis's order (Algorithm 1). A crash between the two looks like an attack."""

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self._expect(self.clock.stable_mark)

    def _expect(self, mark: Mark) -> None:
        """A log counts an entry after storing it. So it gets a copy, which trails the counter."""
        copy = Counters(Hardware({WAL: mark}))[WAL]
        self._wal = self.log_type(self._storage, WAL, copy, self._sealer)

    def _commit_step(self, txn: Txn) -> Step | None:
        if txn.stage is Stage.OPEN and self._take_turn(txn):
            self.clock.increment()
            txn.stage = Stage.COUNTED
            return Step("CountFirst")
        if txn.stage is Stage.COUNTED and txn.timestamp <= self._stable_timestamp:
            self._commit_internal(txn)
            self._leave(txn, Stage.DONE)
            return Step("StoreSecond")
        return None


class StoreThenCount(Naive):
    """A crash between the two frees a value that an entry already carries."""

    def _commit_step(self, txn: Txn) -> Step | None:
        if txn.stage is Stage.OPEN and self._take_turn(txn):
            txn.id = self._wal.write(self._record(txn))
            self._storage.flush(WAL)
            self._apply(txn.id, txn.writes)
            txn.stage = Stage.STORED
            return Step("StoreFirst")
        if txn.stage is Stage.STORED:
            self._wal.flush()
            self._leave(txn, Stage.DONE)
            return Step("CountSecond")
        return None
