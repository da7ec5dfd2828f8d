"""Anchor's pool. A key is an object, and a record of the pool's file is a cache line."""

from collections.abc import Iterable

from ..._anchor import broken
from ..._anchor.core import Enclave, Geometry, Phase, Step
from ..._anchor.core.heap import FILE
from ..._trusted import LINE_SIZE, Counter
from ..subject import KEYS, Design, Progress, Refused, Wait
from .counted import SECRET, Counted


class _AsPublished(broken.ReusedValue, broken.UnstableFinish, broken.OutcomeNotFinal):
    """With `LatestHashes` too, each undo would raise an alarm, and so hide what these lose."""


def _no_cut(progress: Progress) -> None:
    pass


class Objects(Counted):
    """A write is a transaction. It is acknowledged, and promised, when its commit returns."""

    def __init__(self, kind: type[Enclave]) -> None:
        super().__init__()
        self._kind = kind
        self._enclave = kind(self._storage, self._counters, SECRET)
        self._enclave.create(Geometry(objects=len(KEYS), object_size=8), root=b"")
        self._begin(_no_cut)
        for _ in KEYS[1:]:
            self._enclave.allocate(b"")
        self._commit(_no_cut)

    def write(self, key: int, value: str, wait: Wait) -> None:
        self._begin(wait)
        self._enclave.write(key, value.encode())
        self._commit(wait)

    def read(self, key: int) -> str | None:
        self._check_serving()
        return (self._enclave.read(key).decode() or None) if self._enclave.exists(key) else None

    def start(self) -> None:
        self._counters.crash()  # a new instance reads the hardware
        self._enclave = self._kind(self._storage, self._counters, SECRET)
        self._take_steps(_no_cut)

    def _begin(self, wait: Wait) -> None:
        self._check_serving()
        self._take(self._enclave.begin(), wait)
        self._take_steps(wait)

    def _commit(self, wait: Wait) -> None:
        self._enclave.commit()
        self._take_steps(wait)
        self._await(self._counters.unstable(), "promised", wait)

    def _take_steps(self, wait: Wait) -> None:
        while step := self._enclave.next_step():
            self._take(step, wait)

    def _take(self, step: Step, wait: Wait) -> None:
        self._await(step.awaits, "unanswered", wait)
        step.run()

    def _await(self, counters: Iterable[Counter], progress: Progress, wait: Wait) -> None:
        """The logs become stable one by one."""
        for counter in counters:
            if counter.stable < counter.value:
                wait(progress)
                counter.stabilize()

    def _check_serving(self) -> None:
        if self._enclave.phase != Phase.IDLE:
            raise Refused("the pool has halted")

    def _records(self, name: str) -> list[bytes]:
        if name != FILE:
            return super()._records(name)
        file = self._storage.read(name)
        lines = (file[at : at + LINE_SIZE] for at in range(0, len(file), LINE_SIZE))
        return [line.ljust(LINE_SIZE, b"\0") for line in lines]


DESIGNS = [
    Design("anchor-published", "Anchor", "as published", lambda: Objects(_AsPublished)),
    Design("anchor", "Anchor", "repaired", lambda: Objects(Enclave)),
]
