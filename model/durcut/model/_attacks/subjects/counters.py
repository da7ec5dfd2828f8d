"""The trusted-counter store, with the pessimistic protocol. One client never meets a conflict."""

from ..._counters.broken import PublishedPessimistic
from ..._counters.core import Core, Stage, Txn
from ..._counters.pessimistic import Pessimistic
from ..subject import Design, Refused, Wait
from .counted import SECRET, Counted


class Table(Counted):
    """A write is a transaction: acknowledged when it commits, and promised when it is stable.

    The thesis protects only updates. In `Store` a read is a transaction too, and is logged.
    """

    def __init__(self, kind: type[Core], logs_reads: bool) -> None:
        super().__init__()
        self._kind, self._logs_reads = kind, logs_reads
        self.start()

    def write(self, key: int, value: str, wait: Wait) -> None:
        txn = self._begin(key)
        self._core.write(txn, str(key), value.encode())
        self._commit(txn, wait)

    def read(self, key: int) -> str | None:
        txn = self._begin(key)
        value = self._core.read(txn, str(key))
        if self._logs_reads:
            self._commit(txn, lambda progress: None)
        else:
            self._core.abort(txn)
        return None if value is None else value.decode()

    def start(self) -> None:
        self._counters.crash()  # a new instance reads the hardware
        self._core = self._kind(self._storage, self._counters, SECRET)
        self._core.recover()
        while not self._core.resume():
            self._counters.stabilize()

    def _begin(self, key: int) -> Txn:
        txn = self._core.begin()
        if not self._core.touch(txn, str(key)):
            raise Refused("the key stays locked")
        return txn

    def _commit(self, txn: Txn, wait: Wait) -> None:
        """The counters are written together, after each step that leaves one unstable."""
        while txn.stage is not Stage.STABLE:
            stepped = self._core.step(txn)
            if txn.stage is Stage.INCREASED:  # it releases its locks long before a counter's write
                continue
            if self._counters.unstable():
                wait("acknowledged" if txn.stage is Stage.DONE else "unanswered")
                self._counters.stabilize()
            elif not stepped:
                raise RuntimeError("the transaction waits, and no counter is unstable")
            while self._core.tidy():
                pass


_SYSTEM = "Trusted counters"

DESIGNS = [
    Design(
        "counters-published", _SYSTEM, "as published", lambda: Table(PublishedPessimistic, False)
    ),
    Design("counters", _SYSTEM, "repaired", lambda: Table(Pessimistic, True)),
]
