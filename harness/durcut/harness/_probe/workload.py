"""What the probe asks of a disk: a pure function of the seed and the disk's shape.

A run is a series of rounds, each ended by a crash. Since any later flush repairs an ignored flush
or FUA, only the last moments of a round can show a fault. So a round is a random body followed by
one of the endings below, each aimed at one family of faults.
"""

import itertools
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from .._nbd.wire import Command, Request

KIB = 1024
# Every round writes in the two home windows, and in one that is new, which a thin or
# copy-on-write disk must allocate. The whole run touches little enough to be read back often.
FIRST_WINDOW = 512 * KIB
WINDOW = 128 * KIB
# The windows fit in almost any cache, so some rounds also fill this area, to force evictions.
FILLER_AREA = range(FIRST_WINDOW, FIRST_WINDOW + 16 * KIB * KIB)
# A server that ignores every nth flush counts from its start, so rounds end on each count in
# turn. The first five hold a multiple of every n up to 12, and the first twelve up to 24.
FLUSH_COUNTS = (24, 20, 18, 14, 22, 16, 15, 13, 17, 19, 21, 23, *range(1, 13), *range(25, 33))


@dataclass(frozen=True)
class Shape:
    """A disk's size and abilities. Requests are multiples of `unit`, up to `max_request`."""

    size: int
    unit: int
    max_request: int
    flush: bool
    fua: bool
    trim: bool
    zeroes: bool


class Wait(Enum):
    """What must be answered before the step after this one is sent."""

    NOTHING = auto()
    THIS = auto()
    ALL = auto()


@dataclass(frozen=True)
class Step:
    """A `racing` read may overlap writes in flight; what it returns is not judged.

    A `filler` write repeats one sector, which is cheap to make and to log, and is not read back.
    """

    request: Request
    wait: Wait = Wait.NOTHING
    pause: float = 0.0
    racing: bool = False
    filler: bool = False


@dataclass(frozen=True)
class Round:
    """The crash comes as soon as at most `in_flight` of the steps are unanswered."""

    windows: tuple[range, ...]
    steps: tuple[Step, ...]
    in_flight: int


def home_windows(shape: Shape) -> tuple[range, ...]:
    end = shape.size - shape.size % shape.unit
    first = range(min(end, FIRST_WINDOW))
    last = range(max(first.stop, end - WINDOW), end)
    return (first, last) if last else (first,)


def reads_of(shape: Shape, window: range, size: int = 64 * KIB) -> Iterator[Request]:
    size = min(size, shape.max_request)
    for offset in range(window.start, window.stop, size):
        yield Request(Command.READ, offset, min(size, window.stop - offset))


def rounds(seed: int, shape: Shape) -> Iterator[Round]:
    rng = random.Random(seed)
    flush_counts = itertools.cycle(FLUSH_COUNTS)
    endings = [
        (_Script.fua_over_cached, shape.fua),
        (_Script.unflushed_tail, True),
        (_Script.fua_long, shape.fua),
        (_Script.flush_beside_flush, shape.flush),
        (_Script.fua_burst, shape.fua),
        (_Script.flush_after_rewrite, shape.flush),
        (_Script.flush_after_zeroes, shape.flush),
        (_Script.mid_flight, True),
        (_Script.fua_then_eviction, shape.fua),
        (_Script.flush_beside_flush, shape.flush),
    ]
    others = itertools.cycle(ending for ending, possible in endings if possible)
    for number in itertools.count():
        script = _Script(rng, shape)
        if shape.flush and number % 3 == 0:
            script.counted_flushes(next(flush_counts))
        else:
            script.body()
            next(others)(script)
        yield Round(script.windows, tuple(script.steps), script.in_flight)


class _Script:
    """One round, as it is written."""

    def __init__(self, rng: random.Random, shape: Shape) -> None:
        self.rng = rng
        self.shape = shape
        self.steps: list[Step] = []
        self.in_flight = 0
        self.written: list[Request] = []
        self.windows = home_windows(shape)
        between = range(FIRST_WINDOW, self.windows[-1].start - WINDOW + 1, WINDOW)
        if between:
            start = rng.choice(between)
            self.windows += (range(start, start + WINDOW),)

    def body(self) -> None:
        """A bit of everything, several requests at a time."""
        for _ in range(self.rng.choice((0, 4, 12, 40))):
            wait = self.rng.choice((Wait.NOTHING, Wait.NOTHING, Wait.THIS))
            dice = self.rng.random()
            if dice < 0.55:
                self.write(self.place(), wait, fua=self.chance(0.2))
            elif dice < 0.78:
                self.read(self.place(again=0.8), wait)
            elif dice < 0.83:
                # A cache that fills from the disk during a write can keep the old data.
                place = self.place(again=0)
                self.steps.append(Step(replace(place, command=Command.READ), racing=True))
                self.write(place, Wait.ALL)
                self.read(place, wait)
            elif dice < 0.86 and self.shape.trim:
                trim = replace(self.place(), command=Command.TRIM)
                self.steps.append(Step(trim, wait))
            else:
                self.flush(wait)
        self.settle()

    def counted_flushes(self, count: int) -> None:
        """A last flush that is ignored, misses the newest writes, stops early or answers early.

        No FUA here: a server may turn it into a flush, and count that.
        """
        for _ in range(count - 1):
            self.write(self.place(), Wait.ALL)
            self.flush(Wait.ALL)
        self.burst(self.rng.choice((0, 1, 3, 8, 60)))
        self.write(self.place(), Wait.ALL, zeroes=0)
        self.flush(Wait.ALL)

    def flush_after_zeroes(self) -> None:
        """A flush that is skipped because write-zeroes did not mark the cache dirty."""
        place = self.place()
        for zeroes in (0, 1):
            self.write(place, Wait.ALL, zeroes=zeroes)
            self.flush(Wait.ALL)

    def flush_beside_flush(self) -> None:
        """A flush that takes one already under way for its own."""
        self.burst(12)
        self.flush(Wait.NOTHING)
        self.write(replace(self.place(), length=self.shape.unit), Wait.THIS, zeroes=0)
        self.flush(Wait.THIS)
        self.in_flight = 1

    def flush_after_rewrite(self) -> None:
        """A block that is written during its write-back, and then marked clean."""
        self.burst(6)
        dirty = self.written[-6:]
        self.flush(Wait.NOTHING)
        for place in dirty:
            self.write(place, Wait.NOTHING)
        self.settle()
        self.flush(Wait.ALL)

    def fua_burst(self) -> None:
        """FUA that is ignored, always or now and then."""
        for _ in range(self.rng.randint(16, 40)):
            self.write(self.place(again=0), Wait.NOTHING, fua=True)
        self.settle()

    def fua_long(self) -> None:
        """FUA that is honoured for only one part of a request that the server splits."""
        self.write(self.place(longest=True), Wait.ALL, fua=True, zeroes=0.15)

    def fua_over_cached(self) -> None:
        """An older copy, dirty or clean, that outlives a FUA write and is written back or read."""
        self.overwrite_cached()
        if self.chance(0.7):
            self.flush(Wait.ALL)

    def fua_then_eviction(self) -> None:
        """An older copy that lands over a FUA write only when the cache needs its room."""
        self.overwrite_cached()
        size = min(WINDOW, self.shape.max_request)
        last = min(FILLER_AREA.stop, self.shape.size) - size
        for offset in range(FILLER_AREA.start, last + 1, size):
            if all(w.stop <= offset or offset + size <= w.start for w in self.windows):
                self.steps.append(Step(Request(Command.WRITE, offset, size), filler=True))
        self.settle()

    def overwrite_cached(self) -> None:
        self.burst(4)
        cached = self.written[-4:]
        self.read(clean := self.place(again=0), Wait.ALL)
        for place in (*cached, clean):
            self.write(self.near(place), Wait.ALL, fua=True)
            if self.chance(0.3):
                self.read(place, Wait.ALL)
        if self.chance(0.3):  # for write-back on a timer
            self.steps[-1] = replace(self.steps[-1], pause=0.1)
        if self.chance(0.4):  # for write-back under pressure
            self.burst(30, again=0)

    def unflushed_tail(self) -> None:
        """Shows whether the kill loses anything, and that losing it harms no older data."""
        self.flush(Wait.ALL)
        self.burst(10)

    def mid_flight(self) -> None:
        """A crash with writes and flushes under way."""
        for _ in range(12):
            self.write(self.place(again=0), Wait.NOTHING, fua=self.chance(0.3))
            if self.chance(0.2):
                self.flush(Wait.NOTHING)
        self.in_flight = self.rng.randint(1, 10)

    def burst(self, writes: int, again: float = 0.3) -> None:
        for _ in range(writes):
            self.write(self.place(again=again), Wait.NOTHING)
        self.settle()

    def write(self, place: Request, wait: Wait, *, fua: bool = False, zeroes: float = 0.08) -> None:
        as_zeroes = self.chance(zeroes) and self.shape.zeroes
        command = Command.WRITE_ZEROES if as_zeroes else Command.WRITE
        self.steps.append(Step(replace(place, command=command, fua=fua and self.shape.fua), wait))
        self.written.append(place)

    def read(self, place: Request, wait: Wait) -> None:
        self.steps.append(Step(replace(place, command=Command.READ), wait))

    def flush(self, wait: Wait) -> None:
        if self.shape.flush:
            self.steps.append(Step(Request(Command.FLUSH), wait))

    def settle(self) -> None:
        if self.steps:
            self.steps[-1] = replace(self.steps[-1], wait=Wait.ALL)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def place(self, *, again: float = 0.3, longest: bool = False) -> Request:
        """Where to write. With probability `again`, over one of the last few writes."""
        if self.written and not longest and self.chance(again):
            return self.near(self.rng.choice(self.written[-6:]))
        window = self.windows[0] if longest else self.rng.choice(self.windows)
        sizes = (512, 1536, 4 * KIB, 4 * KIB, 4 * KIB, 8 * KIB, 12 * KIB, 16 * KIB, 68 * KIB)
        length = self.rng.choice((160 * KIB, 320 * KIB, FIRST_WINDOW) if longest else sizes)
        offset = self.rng.randrange(window.start, window.stop)
        if self.chance(0.7):
            offset -= offset % (4 * KIB)
        return self.fit(window, offset, length)

    def near(self, place: Request) -> Request:
        """The same range, or one that overlaps it in part."""
        if self.chance(0.5):
            return place
        window = next(window for window in self.windows if place.offset in window)
        length = self.rng.choice((512, 4 * KIB, 8 * KIB))
        return self.fit(window, self.rng.randrange(place.offset - length + 512, place.end), length)

    def fit(self, window: range, offset: int, length: int) -> Request:
        unit = self.shape.unit
        length = min(length + -length % unit, self.shape.max_request, len(window))
        offset = max(window.start, min(offset - offset % unit, window.stop - length))
        return Request(Command.WRITE, offset, length)
