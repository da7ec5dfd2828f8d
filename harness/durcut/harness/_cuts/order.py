"""What a log proves about the order and the durability of its writes, and what it only suggests."""

import itertools
from collections.abc import Sequence

from .log import FLUSH, FUA, MARK, Entry, Log, stretches


class Order:
    """Of the first `end` entries. With `is_exact`, each request ended before the next began."""

    def __init__(self, log: Log, end: int, is_exact: bool, preflush_is_durable: bool) -> None:
        self._is_exact = is_exact
        self._durable_flags = FUA | (FLUSH if preflush_is_durable else 0)
        self._flushes, self._marks = [0], [0]  # how many there are, up to each entry
        self._last_flush = 0
        for entry in log.entries[:end]:
            self._flushes.append(self._flushes[-1] + bool(entry.flags & FLUSH))
            self._marks.append(self._marks[-1] + bool(entry.flags & MARK))
            if entry.flags & FLUSH:
                self._last_flush = entry.number
        is_sure = is_exact or log.is_from_linux
        self._racing = set() if is_sure else _racing_the_last_flush(log.entries[:end])

    def seems_durable(self, write: Entry) -> bool:
        return write.number < self._last_flush or bool(write.flags & self._durable_flags)

    def is_durable(self, write: Entry) -> bool:
        return self.seems_durable(write) and write.number not in self._racing

    def precedes(self, earlier: Entry, later: Entry) -> bool:
        """Writes that were in flight together can reach the disk in either order."""
        if self._is_exact or self._flushes[earlier.number] < self._flushes[later.number]:
            return True
        # Linux logs a FUA write and a mark at once, ahead of plain writes that await a flush.
        overtakes = earlier.flags & FUA and not later.flags & FUA
        return self._marks[earlier.number] < self._marks[later.number] and not overtakes


def order_warnings(log: Log) -> list[str]:
    """Where the log's order may be wrong although no two requests were in flight together."""
    if not log.is_from_linux:
        return []
    order = Order(log, len(log.entries), is_exact=False, preflush_is_durable=False)
    for _, _, writes in stretches(log.entries, log.reach):
        for first, second in itertools.pairwise(writes):
            if first.flags & FUA and not second.flags & FUA and not order.precedes(first, second):
                return [
                    f"entries {first.number} and {second.number} overlap, and are applied in that "
                    "order; but the first has FUA, so it may have been logged ahead of its turn"
                ]
    return []


def _racing_the_last_flush(entries: Sequence[Entry]) -> set[int]:
    """QEMU logs a write that ends during a flush before that flush, which need not cover it.

    It runs one flush at a time, so the next flush does cover it. And it logs a flush only if a
    write has ended since the last one began, so some write is always known to be covered.
    """
    racing: list[int] = []
    since: list[int] = []
    for entry in entries:
        if entry.flags & FLUSH:
            racing, since = since if racing else since[1:], []
        if entry.writes:
            since.append(entry.number)
    return set(racing)
