"""Algorithms 1 and 2: reads, the changes of a transaction, and its commit."""

from collections import deque
from typing import NamedTuple

from ..._trusted import Counter, Counters, Storage, Tampered
from .entries import HeaderChanges, Snapshot, TxCommit, TxFinish, TxObject, TxStart
from .state import ROOT, Changes, Phase, State, Step, apply, hash_of


class PoolFull(Exception):
    """Each of the pool's blocks is in use."""


class Version(NamedTuple):
    data: bytes
    image: bytes


class Transactions(State):
    """A change needs a transaction that is active, and has no step left to take."""

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self.buffer: dict[int, Version | None] = {}  # None frees the object
        self._changes: Changes = {}
        self._to_log: deque[int] = deque()
        self._headers = HeaderChanges([], [])
        self._taken_below = 0  # this transaction can allocate no lower block

    def exists(self, oid: int) -> bool:
        return self.buffer[oid] is not None if oid in self.buffer else oid in self.index

    def read(self, oid: int) -> bytes:
        self._check_exists(oid)
        own = self.buffer.get(oid)
        return own.data if own else self._load_or_halt(oid)[1]

    def begin(self) -> Step:
        """The lane's logs are emptied, so no recovery may still want them."""
        return Step("Begin", self._begin, self._settled() + self._counters("undo", "redo"))

    def write(self, oid: int, data: bytes) -> None:
        self._check_exists(oid)
        version = Version(data, self._seal(oid, data))
        if oid not in self.buffer:
            self._log("undo", Snapshot(oid, self._load_or_halt(oid)[0]))
        self.buffer[oid] = version

    def allocate(self, data: bytes) -> int:
        """A block that this transaction frees has no snapshot, and so is not used again yet."""
        for oid in range(self._taken_below, self.heap.geometry.objects):
            if oid not in self.index and oid not in self.buffer:
                self.buffer[oid] = Version(data, self._seal(oid, data))
                self._taken_below = oid + 1
                return oid
        raise PoolFull(f"all {self.heap.geometry.objects} objects of the pool are in use")

    def free(self, oid: int) -> None:
        self._check_exists(oid)
        if oid == ROOT:
            raise ValueError("the root object cannot be freed")
        if oid in self.index:
            self.buffer[oid] = None
        else:
            del self.buffer[oid]
            self._taken_below = min(self._taken_below, oid)

    def abort(self) -> None:
        self.buffer, self.phase = {}, Phase.IDLE

    def commit(self) -> None:
        """Persists the redo log. The rest follows in steps."""
        changes = sorted(self.buffer.items())
        self._changes = {oid: new and hash_of(new.image) for oid, new in changes}
        self._to_log = deque(self._changes)
        self._headers = HeaderChanges(
            allocated=[oid for oid, _ in changes if oid not in self.index],
            freed=[oid for oid, new in changes if new is None],
        )
        self.phase = Phase.LOGGING
        self._log("redo", self._headers)

    def _transaction_step(self) -> Step | None:
        match self.phase:
            case Phase.ACTIVE if not self.heap.flushed:
                return self.flush()
            case Phase.LOGGING if self._to_log:
                return Step("LogObject", self._log_object, object=self._to_log[0])
            case Phase.LOGGING:
                return Step("LogCommit", self._log_commit)
            case Phase.COMMITTED:
                logs = self._counters(self.current, "undo", "redo")
                return Step("StoreObjects", self._store_objects, logs)
            case Phase.STORED:
                return self._objects_persisted(Step("MarkRedo", self._mark_redo))
            case Phase.MARKED:
                return self._after_flush(Step("ApplyRedo", self._apply_redo))
            case Phase.APPLIED:
                return self._after_flush(Step("LogFinish", self._log_finish))
            case Phase.FINISHED:
                return Step("Acknowledge", self._acknowledge, self._irrevocable())
        return None

    def _objects_persisted(self, step: Step) -> Step:
        return self._after_flush(step)

    def _irrevocable(self) -> tuple[Counter, ...]:
        """Until TX_FINISH is stable, the host can have recovery undo the transaction (C6)."""
        return self._settled()

    def _copy_again(self, changes: Changes) -> None:
        """A compaction may already have copied their old hashes (C7)."""
        if self.compacting:
            self.to_copy = deque(sorted({*self.to_copy, *changes}))

    def _begin(self) -> None:
        self.phase, self._taken_below = Phase.ACTIVE, 0
        self.heap.store_redoing(False)
        self._log(self.current, TxStart(self.logs["undo"].restart(), self.logs["redo"].restart()))

    def _log_object(self) -> None:
        oid = self._to_log.popleft()
        self._log(self.current, TxObject(oid, self._changes[oid]))

    def _log_commit(self) -> None:
        self._log(self.current, TxCommit())
        self.phase = Phase.COMMITTED

    def _store_objects(self) -> None:
        apply(self.index, self._changes)
        self._copy_again(self._changes)
        for oid, new in self.buffer.items():
            if new:
                self.heap.store_image(oid, new.image)
        self.phase = Phase.STORED

    def _mark_redo(self) -> None:
        self.heap.store_redoing(True)
        self.phase = Phase.MARKED

    def _apply_redo(self) -> None:
        self._change_headers([self._headers])
        self.phase = Phase.APPLIED

    def _log_finish(self) -> None:
        self._log(self.current, TxFinish())
        self.phase = Phase.FINISHED

    def _acknowledge(self) -> None:
        self.buffer, self.phase = {}, Phase.IDLE

    def _check_exists(self, oid: int) -> None:
        if not self.exists(oid):
            raise KeyError(f"the pool has no object {oid!r}")

    def _load_or_halt(self, oid: int) -> tuple[bytes, bytes]:
        try:
            return self._load(oid)
        except Tampered:
            self.phase = Phase.HALTED
            raise
