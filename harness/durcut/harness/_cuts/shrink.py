"""From a failing crash image to the few lost writes that matter."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from .log import FLUSH, FUA, Log, Loss
from .windows import Cut

T = TypeVar("T")
Fails = Callable[[Cut], bool]


def shrink(log: Log, cut: Cut, fails: Fails) -> Cut:
    """Each step only restores a write or crashes sooner, so the image stays legal."""
    whole = tuple(Loss.of(log.entries[n - 1]) for n in sorted({loss.entry for loss in cut.lost}))
    if whole != cut.lost and fails(cut._replace(lost=whole)):
        cut = cut._replace(lost=whole)
    while (smaller := _sooner(_fewer(cut, fails), fails)) != cut:
        cut = smaller
    return cut


def logged_late(log: Log, cut: Cut, fails: Fails) -> tuple[Loss, ...]:
    """For a failure with nothing lost: the few later writes that the command had counted on.

    Linux logs a mark at once, but a plain write only with the next flush. So a write that came
    before the mark, and was never flushed, stands after it in the log.
    """
    if cut.lost or cut.window.mark is None:
        return ()
    later = log.entries[cut.end :]
    count = next((at for at, entry in enumerate(later) if entry.flags & FLUSH), len(later))
    unflushed = tuple(Loss.of(e) for e in later[:count] if e.writes and not e.flags & FUA)
    complete = cut._replace(end=cut.end + count)
    if not unflushed or fails(complete) or not fails(complete._replace(lost=unflushed)):
        return ()
    return _fewer(complete._replace(lost=unflushed), fails).lost


def _fewer(cut: Cut, fails: Fails) -> Cut:
    lost = _minimal(cut.lost, lambda some: fails(cut._replace(lost=tuple(some))))
    return cut._replace(lost=tuple(lost))


def _minimal(items: Sequence[T], fails: Callable[[Sequence[T]], bool]) -> Sequence[T]:
    """Drops ever shorter runs of items, until no single one can go."""
    length = len(items)
    while length:
        before, at = len(items), 0
        while at < len(items):
            if fails(rest := [*items[:at], *items[at + length :]]):
                items = rest
            else:
                at += length
        if length > 1 or len(items) == before:
            length //= 2
    return items


def _sooner(cut: Cut, fails: Fails) -> Cut:
    low = max([cut.window.first, *(loss.entry for loss in cut.lost)])
    while low < cut.end:
        middle = (low + cut.end) // 2
        if fails(cut._replace(end=middle)):
            cut = cut._replace(end=middle)
        else:
            low = middle + 1
    return cut
