"""Algorithms 3 and 4, as `Optimistic.tla` has them.

Each epoch has its own Index, which is deleted once a whole epoch has passed without its use. A
deleted Index counts as a conflict, and whoever commit-waits makes sure that the epoch ends (C5).
"""

from dataclasses import dataclass, field

from .._trusted import Counters, Storage
from .core import UNWRITTEN, Core, Stage, Step, Txn

MAX_AGE = 2


@dataclass
class Index:
    keys: set[str] = field(default_factory=set)
    age: int = 0  # how often the counter has advanced since it was last used


class Optimistic(Core):
    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self._indices = {self._epoch: Index()}

    def _commit_step(self, txn: Txn) -> Step | None:
        match txn.stage:
            case Stage.OPEN | Stage.WAITING if txn.until <= self._stable_timestamp:
                txn.timestamp, txn.stage = self._epoch, Stage.CLAIMING
                txn.todo = sorted(self._indexed(txn), reverse=True)
                return Step("TakeTimestamp")
            case Stage.CLAIMING if txn.todo:
                return self._claim(txn, txn.todo.pop())
            case Stage.CLAIMING if self._is_valid(txn):
                self._commit_internal(txn)
                return Step("PassValidation")
            case Stage.CLAIMING:
                self.abort(txn)
                return Step("FailValidation")
            case Stage.LOGGED:
                self.clock.increment()
                self._leave(txn, Stage.DONE)
                return Step("Finish")
        return None

    def _claim(self, txn: Txn, key: str) -> Step:
        epoch = self._epoch_of(txn)
        if index := self._index_of(epoch):
            index.age = 0
            if key not in index.keys:
                index.keys.add(key)
                return Step("Claim", key)
        if txn.until:
            self.abort(txn)
            return Step("Busy", key)
        self._prompt(epoch)
        txn.until, txn.stage = epoch, Stage.WAITING
        return Step("CommitWait", key)

    def _epoch_of(self, txn: Txn) -> int:
        return txn.timestamp

    def _index_of(self, epoch: int) -> Index | None:
        return self._indices.get(epoch)

    def _prompt(self, epoch: int) -> None:
        if self.clock.value < epoch:
            self.clock.increment()

    def _is_valid(self, txn: Txn) -> bool:
        return all(self.table.get(key, UNWRITTEN).id == seen.id for key, seen in txn.saw.items())

    def _begin_epoch(self) -> None:
        for index in self._indices.values():
            index.age += 1
        self._indices[self._epoch] = Index()

    def tidy(self) -> Step | None:
        for epoch, index in self._indices.items():
            if index.age >= MAX_AGE:
                del self._indices[epoch]
                return Step("Delete", epoch=epoch)
        return None
