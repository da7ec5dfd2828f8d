"""The moments at which a crash is worth trying, and the writes that each may lose.

A plain write only adds to what a crash can leave. So it is enough to crash just before each flush
and each mark, during each FUA write, and at the end.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .log import END_MARK, FLUSH, FUA, Entry, Loss


@dataclass(frozen=True, eq=False)
class Window:
    settled: int  # this many entries have been flushed
    first: int  # the earliest crash with the same flushes and marks behind it
    end: int  # the latest: this many entries have been sent
    mark: str | None
    is_newly_marked: bool  # if not, losing everything repeats an image of the window before
    in_flight: Entry | None  # a FUA write, which is entry `end`
    _plain: Sequence[Entry]  # shared by all the windows between two flushes
    _plain_count: int

    def __len__(self) -> int:
        return self._plain_count + (self.in_flight is not None)

    @property
    def at_risk(self) -> list[Entry]:
        return [*self._plain[: self._plain_count], *([self.in_flight] if self.in_flight else [])]


class Cut(NamedTuple):
    """A crash image: the first `end` entries, less what was lost."""

    window: Window
    end: int
    lost: tuple[Loss, ...]


def windows(entries: Sequence[Entry], start: int) -> Iterator[Window]:
    """For crashes once the first `start` entries are complete."""
    plain: list[Entry] = []
    settled, first, mark = 0, start, None
    is_newly_marked = has_changed = True

    def close(end: int, in_flight: Entry | None = None) -> Iterator[Window]:
        nonlocal is_newly_marked, has_changed
        if has_changed and end - (in_flight is not None) >= start:
            yield Window(settled, first, end, mark, is_newly_marked, in_flight, plain, len(plain))
            is_newly_marked = has_changed = False

    for entry in entries:
        is_mark = entry.mark not in (None, END_MARK)
        if is_mark or entry.flags & FLUSH:
            yield from close(entry.number - 1)
            first = max(start, entry.number)
        if is_mark:
            mark, is_newly_marked, has_changed = entry.mark, True, True
        if entry.flags & FLUSH:
            settled, plain = entry.number - 1, []
        if entry.writes:
            has_changed = True
            if entry.flags & FUA:
                yield from close(entry.number, entry)
            else:
                plain.append(entry)
    yield from close(len(entries))
