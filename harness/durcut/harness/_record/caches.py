"""Keeps a history fair to a server that does not advertise CAN_MULTI_CONN.

Such a server may keep one cache per connection, while a history knows one cache. Where the two
differ, the history is made to promise less:

- A flush covers its own connection, so what others have not flushed is forgotten first.
- What a connection has not flushed may end with it, so it is forgotten before the next request.
- A connection may hold a stale copy of a block that another writes. Its reads of that block say
  nothing, and if it writes there too, either copy may land last.

With one client at a time, each flushing before it leaves, none of this costs anything.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .._nbd.wire import Command, Request
from .journal import Journal
from .ranges import RangeSet

WHY = "no CAN_MULTI_CONN"


@dataclass
class Dirty:
    """Blocks written between two flushes. `promised` are those not forgotten yet."""

    blocks: RangeSet = field(default_factory=RangeSet)
    promised: RangeSet = field(default_factory=RangeSet)


@dataclass(eq=False)
class Cache:
    """What one connection may hold. The dictionaries are keyed by a request in flight."""

    stale: RangeSet = field(default_factory=RangeSet)
    dirty: Dirty = field(default_factory=Dirty)
    flushing: dict[int, Dirty] = field(default_factory=dict)
    writing: dict[int, range] = field(default_factory=dict)

    def unflushed(self) -> list[Dirty]:
        return [self.dirty, *self.flushing.values()]

    def unsettled(self) -> Iterator[range]:
        yield from self.writing.values()
        for dirty in self.unflushed():
            yield from dirty.blocks


class Caches:
    """The caches of one era. `on_doubt` is called whenever the history is weakened."""

    def __init__(self, journal: Journal, on_doubt: Callable[[], None]) -> None:
        self._journal = journal
        self._on_doubt = on_doubt
        self._open: set[Cache] = set()
        self._abandoned = RangeSet()

    def open(self) -> Cache:
        cache = Cache()
        for other in self._open:
            cache.stale.update(other.unsettled())
        self._open.add(cache)
        return cache

    def close(self, cache: Cache) -> None:
        # Not forgotten yet: if a crash comes next, the history can stay exact.
        self._open.remove(cache)
        self._abandoned.update(cache.unsettled())

    def before_request(self, cache: Cache, key: int, request: Request) -> None:
        if self._abandoned:
            self._forget(self._abandoned)
            self._abandoned = RangeSet()
        others = self._open - {cache}
        if request.command == Command.FLUSH:
            for dirty in (dirty for other in others for dirty in other.unflushed()):
                self._forget(dirty.promised)
                dirty.promised = RangeSet()
            cache.flushing[key], cache.dirty = cache.dirty, Dirty()
        elif request.modifies:
            blocks = cache.writing[key] = self._journal.touched(request)
            for other in others:
                other.stale.add(blocks)
            if cache.stale.overlaps(blocks):
                self._on_doubt()
                self._journal.forget([blocks], WHY, lasting=True)

    def after_reply(self, cache: Cache, key: int, request: Request, *, failed: bool) -> None:
        if request.command == Command.FLUSH:
            covered = cache.flushing.pop(key)
            if failed:
                cache.dirty.blocks.update(covered.blocks)
                cache.dirty.promised.update(covered.promised)
        elif request.modifies:
            blocks = cache.writing.pop(key)
            if failed or not request.fua:
                cache.dirty.blocks.add(blocks)
                cache.dirty.promised.add(blocks)

    def can_trust(self, cache: Cache, read: Request) -> bool:
        if cache.stale.overlaps(self._journal.whole(read)):
            self._on_doubt()
            return False
        return True

    def _forget(self, blocks: RangeSet) -> None:
        if blocks:
            self._on_doubt()
            self._journal.forget(blocks, WHY)
