"""Write caches over a file, honest and faulty, for `mock_server.py`. `n` is each one's parameter.

Every method but `flush` runs under the lock.
"""

import os
import random
import threading
import time

SECTOR = 512
HONEST = {}
FAULTY = {}


def honest(name):
    return lambda cls: HONEST.setdefault(name, cls)


def faulty(name):
    return lambda cls: FAULTY.setdefault(name, cls)


def one_in(n):
    return random.randrange(n) == 0


@honest("write-back")
class Disk:
    def __init__(self, fd, n):
        self.fd = fd
        self.n = n
        self.lock = threading.Lock()
        self.dirty = {}
        self.count = 0

    def persist(self, sectors):
        for sector, data in sectors.items():
            os.pwrite(self.fd, data, sector * SECTOR)

    def write_back(self, sectors):
        self.persist({s: self.dirty.pop(s) for s in list(sectors) if s in self.dirty})

    def read(self, sectors):
        media = os.pread(self.fd, len(sectors) * SECTOR, sectors.start * SECTOR)
        return [
            self.dirty.get(s) or media[i * SECTOR : (i + 1) * SECTOR] for i, s in enumerate(sectors)
        ]

    def write(self, sectors, fua):
        self.dirty.update(sectors)
        if fua:
            self.force(list(sectors))

    def force(self, sectors):
        self.write_back(sectors)

    def zero(self, sectors, fua):
        self.write(dict.fromkeys(sectors, bytes(SECTOR)), fua)

    def trim(self, sectors):
        self.write({s: os.urandom(SECTOR) for s in sectors}, False)

    def flush(self):
        with self.lock:
            self.write_back(self.dirty)

    def nth(self):
        self.count += 1
        return self.count % self.n == 0


@honest("evicting")
class Evicting(Disk):
    def write(self, sectors, fua):
        super().write(sectors, fua)
        self.write_back(random.sample(list(self.dirty), random.randint(0, len(self.dirty) // 3)))


@honest("write-through")
class WriteThrough(Disk):
    """Sector by sector in any order, so that a kill tears a write."""

    def write(self, sectors, fua):
        self.persist(dict(random.sample(list(sectors.items()), len(sectors))))


@honest("slow-flush")
class SlowFlush(Disk):
    """Covers only what was dirty when it began, and takes other requests meanwhile."""

    def flush(self):
        with self.lock:
            covered = list(self.dirty)
        time.sleep(0.002)
        with self.lock:
            self.write_back(covered)


@faulty("nth-flush-ignored")
class NthFlushIgnored(Disk):
    def flush(self):
        if not self.nth():
            super().flush()


@faulty("random-flush-ignored")
class RandomFlushIgnored(Disk):
    def flush(self):
        if not one_in(self.n):
            super().flush()


@faulty("flush-misses-newest")
class FlushMissesNewest(Disk):
    newest = ()

    def write(self, sectors, fua):
        super().write(sectors, fua)
        self.newest = (*self.newest, set(sectors))[-self.n :]

    def flush(self):
        with self.lock:
            self.write_back(set(self.dirty).difference(*self.newest))
            self.newest = ()


@faulty("flush-stops-early")
class FlushStopsEarly(Disk):
    def flush(self):
        with self.lock:
            self.write_back(list(self.dirty)[: self.n])


@faulty("flush-answers-early")
class FlushAnswersEarly(Disk):
    def flush(self):
        threading.Timer(self.n / 1000, super().flush).start()


@faulty("drains-when-idle")
class DrainsWhenIdle(Disk):
    """Ignores flush, and writes all back once no write has come for n milliseconds."""

    def __init__(self, fd, n):
        super().__init__(fd, n)
        threading.Thread(target=self.drain, daemon=True).start()

    def write(self, sectors, fua):
        self.count += 1
        super().write(sectors, fua)

    def flush(self):
        pass

    def drain(self):
        while True:
            before = self.count
            time.sleep(self.n / 1000)
            if self.count == before:
                super().flush()


@faulty("flush-joins-flush")
class FlushJoinsFlush(SlowFlush):
    gate = threading.Lock()

    def flush(self):
        joins = self.gate.locked()
        with self.gate:
            if not joins:
                super().flush()


@faulty("rewrite-marked-clean")
class RewriteMarkedClean(Disk):
    def flush(self):
        with self.lock:
            snapshot = dict(self.dirty)
        time.sleep(0.002)
        with self.lock:
            self.persist(snapshot)
            for sector in snapshot:
                self.dirty.pop(sector, None)


@faulty("zeroes-need-no-flush")
class ZeroesNeedNoFlush(Disk):
    needs_flush = False

    def write(self, sectors, fua):
        super().write(sectors, fua)
        self.needs_flush = self.needs_flush or any(map(any, sectors.values()))

    def flush(self):
        with self.lock:
            if self.needs_flush:
                self.write_back(self.dirty)
            self.needs_flush = False


@faulty("nth-fua-ignored")
class NthFuaIgnored(Disk):
    def force(self, sectors):
        if not self.nth():
            self.write_back(sectors)


@faulty("fua-only-first")
class FuaOnlyFirst(Disk):
    def force(self, sectors):
        self.write_back(sectors[: self.n])


@faulty("fua-only-last")
class FuaOnlyLast(Disk):
    def force(self, sectors):
        self.write_back(sectors[-self.n :])


@faulty("stale-lands-over-fua")
class StaleLandsOverFua(Disk):
    """Reads are right until the crash; only the media gets the old copy, at the next flush."""

    def __init__(self, fd, n):
        super().__init__(fd, n)
        self.stale = {}
        self.clean = {}

    def write(self, sectors, fua):
        for sector in sectors:
            self.stale.pop(sector, None)
        if fua:
            self.stale.update({s: self.dirty[s] for s in sectors if s in self.dirty})
        self.clean.update(sectors)
        super().write(sectors, fua)

    def read(self, sectors):
        below = super().read(sectors)
        return [self.clean.get(s, data) for s, data in zip(sectors, below, strict=True)]

    def flush(self):
        with self.lock:
            self.write_back(self.dirty)
            self.persist(self.stale)
            self.stale = {}


@faulty("stale-lands-on-eviction")
class StaleLandsOnEviction(StaleLandsOverFua):
    """The old copy lands only once the cache has seen n sectors, and never at a flush."""

    def write(self, sectors, fua):
        super().write(sectors, fua)
        if len(self.clean) > self.n:
            self.persist(self.stale)
            self.stale = {}

    def flush(self):
        Disk.flush(self)


@faulty("fua-bypasses-read-cache")
class FuaBypassesReadCache(Disk):
    def __init__(self, fd, n):
        super().__init__(fd, n)
        self.clean = {}

    def write(self, sectors, fua):
        super().write(sectors, fua)
        if not fua:
            self.clean.update(sectors)

    def read(self, sectors):
        below = super().read(sectors)
        return [self.clean.setdefault(s, data) for s, data in zip(sectors, below, strict=True)]


@faulty("metadata-before-data")
class MetadataBeforeData(Disk):
    """A cluster is mapped at once, but cleared only in the cache, around the write."""

    def write(self, sectors, fua):
        first = min(sectors) // 128 * 128
        cluster = range(first, first + 128)
        if not any(map(any, self.read(cluster))):
            neighbours = [s for s in cluster if s not in sectors]
            self.persist({s: os.urandom(SECTOR) for s in neighbours})
            self.dirty.update(dict.fromkeys(neighbours, bytes(SECTOR)))
        super().write(sectors, fua)


@faulty("write-back-out-of-order")
class WriteBackOutOfOrder(Disk):
    """Orders writes of the same range, but not those that overlap in part."""

    def __init__(self, fd, n):
        super().__init__(fd, n)
        self.extents = {}

    def write(self, sectors, fua):
        super().write(sectors, fua)
        if fua:
            for extent in self.extents.values():
                extent.update({s: sectors[s] for s in extent if s in sectors})
        else:
            self.extents[len(sectors), min(sectors)] = dict(sectors)

    def flush(self):
        with self.lock:
            for key in sorted(self.extents):
                self.persist(self.extents[key])
            self.extents, self.dirty = {}, {}


@faulty("stalled-write-lands")
class StalledWriteLands(Disk):
    """One write in n is applied again after the next."""

    stalled = None

    def write(self, sectors, fua):
        super().write(sectors, fua)
        if self.stalled:
            self.dirty.update(self.stalled)
        self.stalled = sectors if one_in(self.n) else None
