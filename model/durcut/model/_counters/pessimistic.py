"""Algorithm 2, as `Pessimistic.tla` has it.

The Index keeps each key's timestamp. An entry counts, and stays, for as long as that is unstable,
so it does not matter how late the Index is cleared (C3).
"""

from .._trusted import Counters, Storage
from .core import LockingCore, Stage, Step, Txn


class Pessimistic(LockingCore):
    def __init__(self, storage: Storage, counters: Counters, key: bytes) -> None:
        super().__init__(storage, counters, key)
        self._index: dict[str, int] = {}
        self._clearing_is_due = False

    def _commit_step(self, txn: Txn) -> Step | None:
        match txn.stage:
            case Stage.OPEN:
                if any(map(self._is_listed, self._indexed(txn))):
                    txn.until = self._epoch
                txn.stage = Stage.SEARCHED
                return Step("Search")
            case Stage.SEARCHED if txn.until <= self._stable_timestamp:
                txn.timestamp, txn.stage = self._epoch, Stage.STAMPED
                return Step("Stamp")
            case Stage.STAMPED:
                self._commit_internal(txn)
                return Step("Commit")
            case Stage.LOGGED:
                self._index.update(dict.fromkeys(self._indexed(txn), txn.timestamp))
                txn.stage = Stage.INDEXED
                return Step("UpdateIndex")
            case Stage.INDEXED:
                self.clock.increment()
                txn.stage = Stage.INCREASED
                return Step("Increase")
            case Stage.INCREASED:
                self._leave(txn, Stage.DONE)
                return Step("Release")
        return None

    def _is_listed(self, key: str) -> bool:
        return self._index.get(key, 0) > self._stable_timestamp

    def _begin_epoch(self) -> None:
        self._clearing_is_due = True

    def tidy(self) -> Step | None:
        due, self._clearing_is_due = self._clearing_is_due, False
        if not due or min(self._index.values(), default=self._epoch) >= self._epoch:
            return None
        self._index = self._cleared_index()
        return Step("Clear")

    def _cleared_index(self) -> dict[str, int]:
        return {key: stamp for key, stamp in self._index.items() if self._is_listed(key)}
