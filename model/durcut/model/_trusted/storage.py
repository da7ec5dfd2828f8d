"""The host's files, with explicit persistence points, at each of which power can fail.

A change reaches the medium at once, as it would reach a cache. `Storage` remembers what it
replaced until it is flushed, so that `crash` can take back any part that real hardware might lose:

- of appended bytes, any tail;
- of bytes written in place, as on persistent memory, each cache line on its own. A line may be
  evicted at any time, so it is left at any of the versions that it had since its last flush.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from .errors import Crash
from .media import Medium, Memory

LINE_SIZE = 64

# Picks one of n outcomes, from 0, which loses most, to n - 1, which loses nothing.
Choose = Callable[[int], int]
LOSE_ALL: Final[Choose] = lambda n: 0  # noqa: E731
KEEP_ALL: Final[Choose] = lambda n: n - 1  # noqa: E731


class Point(NamedTuple):
    """The moment before an operation changes a file, or flushes it."""

    number: int
    operation: str
    name: str


@dataclass
class _Unflushed:
    tail: int | None = None  # where the appended bytes start
    lines: dict[int, list[bytes]] = field(default_factory=dict)  # their earlier versions


class Storage:
    def __init__(self, medium: Medium | None = None) -> None:
        self.medium: Medium = Memory() if medium is None else medium
        self.points = 0
        self.on_point: Callable[[Point], None] | None = None
        self.on_append: list[Callable[[str, bytes], None]] = []
        self._unflushed: dict[str, _Unflushed] = {}
        self._fatal_point: int | None = None
        self._powered = True

    def names(self) -> list[str]:
        self._check_power()
        return self.medium.names()

    def exists(self, name: str) -> bool:
        return name in self.names()

    def size(self, name: str) -> int:
        self._check_power()
        return self.medium.size(name)

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        self._check_power()
        _check_range(name, offset, size)
        return self.medium.read(name, offset, size)

    def append(self, name: str, data: bytes) -> None:
        self._point("append", name)
        end = self.medium.size(name)
        self.medium.write(name, end, data)
        unflushed = self._unflushed.setdefault(name, _Unflushed())
        if unflushed.tail is None:
            unflushed.tail = end
        for watcher in self.on_append:
            watcher(name, data)

    def write(self, name: str, offset: int, data: bytes) -> None:
        """If this lengthens the file, a crash keeps the length, with zeroes in the lost lines."""
        _check_range(name, offset)
        self._point("write", name)
        lines = _lines(offset, len(data))
        old = self.medium.read(name, lines.start * LINE_SIZE, len(lines) * LINE_SIZE)
        self.medium.write(name, offset, data)
        versions = self._unflushed.setdefault(name, _Unflushed()).lines
        for i, line in enumerate(lines):
            versions.setdefault(line, []).append(old[i * LINE_SIZE : (i + 1) * LINE_SIZE])

    def flush(self, name: str, offset: int = 0, size: int | None = None) -> None:
        """Makes a range durable, and the rest of each line that it touches."""
        _check_range(name, offset, size)
        self._point("flush", name)
        self.medium.sync(name)
        if unflushed := self._unflushed.get(name):
            length = self.medium.size(name)
            end = length if size is None else min(offset + size, length)
            flushed = _lines(offset, end - offset)
            unflushed.lines = {n: old for n, old in unflushed.lines.items() if n not in flushed}
            if unflushed.tail is not None and offset <= unflushed.tail <= end:
                unflushed.tail = end if end < length else None

    def replace(self, name: str, data: bytes) -> None:
        """Atomic and durable."""
        self._point("replace", name)
        self.medium.replace(name, data)
        self.settle(name)

    def truncate(self, name: str, size: int) -> None:
        """Sets the length, and flushes the file."""
        _check_range(name, size)
        self._point("truncate", name)
        self.medium.truncate(name, size)
        self.medium.sync(name)
        self.settle(name)

    def delete(self, name: str) -> None:
        """Durable."""
        self._point("delete", name)
        self.medium.delete(name)
        self.settle(name)

    def settle(self, name: str) -> None:
        """No crash will change the file from what it now is."""
        self._unflushed.pop(name, None)

    def crash_after(self, points: int | None) -> None:
        """Lets so many points pass, and raises `Crash` at the next. None calls that off."""
        self._fatal_point = None if points is None else self.points + points

    def crash(self, choose: Choose = LOSE_ALL) -> None:
        """Loses or tears what was not flushed, and turns the power on again."""
        for name, unflushed in sorted(self._unflushed.items()):
            length = self.medium.size(name)
            for line, versions in sorted(unflushed.lines.items()):
                start, version = line * LINE_SIZE, choose(len(versions) + 1)
                if version < len(versions) and start < length:
                    old = versions[version].ljust(LINE_SIZE, b"\0")
                    self.medium.write(name, start, old[: length - start])
            if unflushed.tail is not None and unflushed.tail < length:
                self.medium.truncate(name, unflushed.tail + choose(length - unflushed.tail + 1))
        self._unflushed.clear()
        self._fatal_point, self._powered = None, True

    def copy(self) -> "Storage":
        """What reads see now, in memory, and all of it durable."""
        return Storage(Memory({name: self.medium.read(name) for name in self.medium.names()}))

    def _point(self, operation: str, name: str) -> None:
        self._check_power()
        point = Point(self.points, operation, name)
        self.points += 1
        try:
            if point.number == self._fatal_point:
                raise Crash(f"before the {operation} of {name}")
            if self.on_point:
                self.on_point(point)
        except Crash:
            self._powered = False  # so that no `finally` can still write
            raise

    def _check_power(self) -> None:
        if not self._powered:
            raise Crash("the power is off")


def _lines(offset: int, size: int) -> range:
    return range(offset // LINE_SIZE, -(-(offset + size) // LINE_SIZE)) if size > 0 else range(0)


def _check_range(name: str, offset: int, size: int | None = None) -> None:
    if offset < 0 or (size or 0) < 0:
        raise ValueError(f"a negative offset or size in {name}")
