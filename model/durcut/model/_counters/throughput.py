"""What a core costs under contention, in simulated time, on the thesis's workload A (section 5.2).

Each client puts 10 random keys in a transaction, and begins the next once that is committed. The
waits and aborts are the core's own. Only the costs of a put, a log write and the counter are given.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from random import Random

from .._trusted import Counters, Storage
from .core import Core, Stage, Txn

PUTS = 10
# In microseconds. The log has one writer, and takes a 240th of 60 ms, as section 5.3.2 implies.
PUT_TIME = 10
LOG_TIME = 250

# Yields how long it sleeps, or None to wait until another process has done something.
_Process = Iterator[int | None]


@dataclass
class Throughput:
    seconds: float
    commits: int = 0
    commit_waits: int = 0  # commits that waited for an epoch to end
    aborts: int = 0
    exposures: list[float] = field(default_factory=list)  # seconds from a commit until it is stable

    @property
    def rate(self) -> float:
        return self.commits / self.seconds


def simulate(
    core: type[Core], *, keys: int, clients: int, delay: float, seconds: float, seed: int = 0
) -> Throughput:
    """`delay` is the unstable period. With 0 the counters cost nothing."""
    return _Run(core, keys, round(delay * 1e6), Random(seed)).measure(clients, seconds)


class _Run:
    def __init__(self, core: type[Core], keys: int, delay: int, random: Random) -> None:
        self._keys, self._delay, self._random = range(keys), delay, random
        self._counters = Counters()
        self._core = core(Storage(), self._counters, bytes(16))
        self._core.recover()
        self._core.resume()
        self._now = self._log_is_free = 0
        self._exposed: dict[Txn, int] = {}

    def measure(self, clients: int, seconds: float) -> Throughput:
        result, order = Throughput(seconds), count()
        processes = [self._hardware(result), *(self._client(result) for _ in range(clients))]
        due = [(0, next(order), process) for process in processes]
        blocked: list[_Process] = []
        while due and due[0][0] <= seconds * 1e6:
            self._now, _, process = heapq.heappop(due)
            if (sleep := next(process)) is None:
                blocked.append(process)
                continue
            for waiter in blocked:
                heapq.heappush(due, (self._now, next(order), waiter))
            blocked.clear()
            heapq.heappush(due, (self._now + sleep, next(order), process))
        if not due:
            raise RuntimeError(f"every client waits for ever from {self._now / 1e6} s")
        return result

    def _hardware(self, result: Throughput) -> _Process:
        """As in section 2.5: at the end of each unstable period, all counters are stable."""
        while True:
            while not self._counters.unstable():
                yield None
            yield self._delay
            self._counters.stabilize()
            self._core.notice()
            while self._core.tidy():
                pass
            for txn in [txn for txn in self._exposed if self._core.step(txn)]:
                result.exposures.append((self._now - self._exposed.pop(txn)) / 1e6)
            yield 0

    def _client(self, result: Throughput) -> _Process:
        while True:
            txn = self._core.begin()
            # In one order, so that no two deadlock.
            for key in map(str, sorted(self._random.sample(self._keys, PUTS))):
                while not self._core.touch(txn, key):
                    yield None
                self._core.write(txn, key, b"")
            yield PUTS * PUT_TIME
            yield from self._commit(txn)
            if txn.stage is Stage.ENDED:
                result.aborts += 1
                continue
            result.commits += 1
            result.commit_waits += txn.until > 0
            if self._core.step(txn):
                result.exposures.append(0)
            else:
                self._exposed[txn] = self._now

    def _commit(self, txn: Txn) -> _Process:
        while txn.stage not in (Stage.DONE, Stage.ENDED):
            was_logged = txn.id
            if not self._core.step(txn):
                yield None
            elif txn.id and not was_logged:
                self._log_is_free = max(self._log_is_free, self._now) + LOG_TIME
                yield self._log_is_free - self._now
            else:
                yield 0
