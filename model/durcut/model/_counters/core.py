"""What the protocols share: the table, the WAL, the two counters, and recovery.

A core has no clock, thread or randomness. Each method is one action of `Store.tla`, and `step`
takes one line of a protocol's algorithm. A step that must wait changes nothing. The rules:

- A transaction's timestamp is the stable value plus one. It raises the counter once it is logged.
- It is reported stable when both its timestamp and its WAL id are (C4).
- Recovery applies the records whose id and timestamp are stable, and voids the others with a mark.
  Nothing is served until that mark is stable (C2).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple

from .._trusted import AuthenticatedLog, Counter, Counters, Sealer, Storage
from . import records
from .records import Committed, Mark, Writes

WAL = "wal"
CLOCK = "timestamp"


class Stage(Enum):
    """The spec's `pc`."""

    OPEN = auto()
    SEARCHED = auto()
    STAMPED = auto()
    CLAIMING = auto()
    WAITING = auto()
    COUNTED = auto()
    STORED = auto()
    LOGGED = auto()
    INDEXED = auto()
    INCREASED = auto()
    DONE = auto()  # committed, and not yet known to be stable
    STABLE = auto()
    ENDED = auto()  # aborted


class Version(NamedTuple):
    id: int  # of the WAL entry that wrote it
    value: bytes | None


UNWRITTEN = Version(0, None)


@dataclass(eq=False)
class Txn:
    stage: Stage = Stage.OPEN
    saw: dict[str, Version] = field(default_factory=dict)  # each key, when it was first touched
    writes: Writes = field(default_factory=dict)
    until: int = 0  # the timestamp that it commit-waits for, or did; 0 if it never had to
    todo: list[str] = field(default_factory=list)  # the keys still to claim, the next one last
    timestamp: int = 0
    id: int = 0  # 0 until it is logged


class Step(NamedTuple):
    """An action of the spec, with the key or the epoch that it concerns."""

    action: str
    key: str | None = None
    epoch: int | None = None


class Core(ABC):
    """One life of the store. Call `recover`, and then `resume` until it agrees."""

    log_type: ClassVar[type[AuthenticatedLog]] = AuthenticatedLog

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        self._storage, self._sealer = storage, Sealer(key, counters.nonce)
        self.clock, self.wal_counter = counters[CLOCK], counters[WAL]
        self._wal = self.log_type(storage, WAL, self.wal_counter, self._sealer)
        self.table: dict[str, Version] = {}
        self.serving = False
        self._recovered = False
        self._stable_timestamp = self.clock.stable

    # Recovery (Algorithm 5).

    def recover(self) -> None:
        """Raises `Tampered`, and then leaves the files as they are."""
        commits = records.standing([records.decode(entry) for entry in self._wal.recover()])
        kept = [(id, c) for id, c in commits if c.timestamp <= self._stable_timestamp]
        for id, commit in kept:
            self._apply(id, commit.writes)
        if len(kept) < len(commits):
            self._discard()
        self._recovered = True

    def _discard(self) -> None:
        self._wal.append(records.encode(Mark(self._stable_timestamp)))

    def resume(self) -> bool:
        """False until the WAL counter is stable."""
        self.serving = self.serving or (self._recovered and self._mark_is_stable())
        return self.serving

    def _mark_is_stable(self) -> bool:
        return self.wal_counter.stable == self.wal_counter.value

    # Epochs.

    def notice(self) -> None:
        """Reads the timestamp counter. No epoch ends elsewhere, so none ends within a step."""
        if (stable := self.clock.stable) > self._stable_timestamp:
            self._stable_timestamp = stable
            self._begin_epoch()

    @property
    def _epoch(self) -> int:
        return self._stable_timestamp + 1

    def _begin_epoch(self) -> None:  # noqa: B027
        """What the Index does at an advance."""

    def tidy(self) -> Step | None:
        """Takes one step to shrink the Index, if one is due. No promise depends on when."""
        return None

    # Transactions.

    def begin(self) -> Txn:
        if not self.serving:
            raise RuntimeError("the store has not recovered")
        return Txn()

    def touch(self, txn: Txn, key: str) -> bool:
        """Comes before any read or write of the key. False while another holds its lock."""
        if txn.stage is not Stage.OPEN:
            raise RuntimeError("the transaction is no longer open")
        if not self._lock(txn, key):
            return False
        txn.saw.setdefault(key, self.table.get(key, UNWRITTEN))
        return True

    def read(self, txn: Txn, key: str) -> bytes | None:
        return txn.writes.get(key, txn.saw[key].value)

    def write(self, txn: Txn, key: str, value: bytes | None) -> None:
        if key not in txn.saw or txn.stage is not Stage.OPEN:
            raise RuntimeError(f"key {key!r} has not been touched by an open transaction")
        txn.writes[key] = value

    def abort(self, txn: Txn) -> None:
        if txn.id:
            raise RuntimeError("the transaction is logged")
        self._leave(txn, Stage.ENDED)

    def step(self, txn: Txn) -> Step | None:
        """The next step from open to stable. None if it must wait, or has none left."""
        self.notice()
        if txn.stage in (Stage.STABLE, Stage.ENDED):
            return None
        if txn.stage is not Stage.DONE:
            return self._commit_step(txn)
        if not self._is_protected(txn):
            return None
        txn.stage = Stage.STABLE
        return Step("Report")

    def awaited(self, txn: Txn) -> list[tuple[Counter, int]]:
        """The counter values that must be stable before its next step."""
        if txn.stage is Stage.DONE:
            return [(self.clock, txn.timestamp), (self.wal_counter, txn.id)]
        return [(self.clock, txn.until)]

    @abstractmethod
    def _commit_step(self, txn: Txn) -> Step | None: ...

    def _is_protected(self, txn: Txn) -> bool:
        return txn.timestamp <= self._stable_timestamp and txn.id <= self.wal_counter.stable

    def _indexed(self, txn: Txn) -> Iterable[str]:
        return txn.saw

    def _lock(self, txn: Txn, key: str) -> bool:
        return True

    def _leave(self, txn: Txn, stage: Stage) -> None:
        txn.stage = stage

    def _commit_internal(self, txn: Txn) -> None:
        txn.id = self._wal.append(self._record(txn))
        self._apply(txn.id, txn.writes)
        txn.stage = Stage.LOGGED

    def _record(self, txn: Txn) -> bytes:
        return records.encode(Committed(txn.timestamp, txn.writes))

    def _apply(self, id: int, writes: Writes) -> None:
        # A deleted key keeps its version, so that validation sees the deletion.
        self.table.update((key, Version(id, value)) for key, value in writes.items())


class LockingCore(Core):
    """A key belongs to one transaction from its first touch to the end."""

    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self._owners: dict[str, Txn] = {}

    def _lock(self, txn: Txn, key: str) -> bool:
        return self._owners.setdefault(key, txn) is txn

    def _leave(self, txn: Txn, stage: Stage) -> None:
        for key in txn.saw:
            if self._owners.get(key) is txn:
                del self._owners[key]
        super()._leave(txn, stage)
