"""All the crash images of a log, if they are few."""

import itertools
import math
from collections.abc import Iterator, Sequence

from .disk import CHUNK, Disk, split
from .log import DISCARD, FUA, Entry, Log, Loss
from .windows import Cut, Window

# For each atom that is in doubt, by its offset: all that it may hold, and what is lost if it does.
Choices = dict[int, dict[bytes, tuple[Loss, ...]]]


def every_cut(
    log: Log, windows: Sequence[Window], scratch: Disk, atom: int, limit: int
) -> list[Cut] | None:
    """None if there are more than `limit`. `scratch` starts as the base, and is written on."""
    cuts: list[Cut] = []
    choices: Choices = {}
    done = 0
    for window in windows:
        if window.settled >= done:
            log.apply(scratch, log.entries[done : window.settled])
            done, choices = window.settled, {}
        limit += not window.is_newly_marked
        at_crash = None
        for entry in log.entries[done : window.end]:
            if not entry.writes:
                continue
            if entry is window.in_flight or not entry.flags & FUA:
                # Each atom in doubt doubles the count at the least.
                doubted = [*itertools.islice(_changed(log, scratch, entry, atom), 64)]
                choices |= {
                    at: {scratch.read(at, at + atom): ()} for at in doubted if at not in choices
                }
                if len(choices) > limit.bit_length():
                    return None
            if entry is window.in_flight:
                at_crash = _after(log, choices, entry, atom, may_be_lost=True)
            choices = _after(log, choices, entry, atom, may_be_lost=not entry.flags & FUA)
            if _count(choices) > limit:
                return None
            log.apply(scratch, [entry])
        done = window.end
        at_crash = choices if at_crash is None else at_crash
        if len(cuts) + _count(at_crash) > limit:
            return None
        for chosen in itertools.product(*(each.values() for each in at_crash.values())):
            cuts.append(Cut(window, window.end, tuple(sorted(itertools.chain(*chosen)))))
        choices = {at: each for at, each in choices.items() if len(each) > 1}
    return cuts


def _count(choices: Choices) -> int:
    return math.prod(map(len, choices.values()))


def _changed(log: Log, disk: Disk, entry: Entry, atom: int) -> Iterator[int]:
    """The atoms to which the entry gives new content."""
    if entry.flags & DISCARD:
        chunks = disk.filled(entry.start, entry.end)
    else:
        chunks = ((low, disk.read(low, high)) for low, high in split(entry.start, entry.end, CHUNK))
    for start, old in chunks:
        new = log.data(entry, start, start + len(old))
        for low, high in split(start, start + len(old), atom) if new != old else ():
            if new[low - start : high - start] != old[low - start : high - start]:
                yield low - low % atom


def _after(log: Log, choices: Choices, entry: Entry, atom: int, may_be_lost: bool) -> Choices:
    after = dict(choices)
    for at, before in choices.items():
        start, end = max(at, entry.start), min(at + atom, entry.end)
        if start < end:
            data = log.data(entry, start, end)
            after[at] = {}
            for content, lost in before.items():
                after[at].setdefault(content[: start - at] + data + content[end - at :], lost)
            for content, lost in before.items() if may_be_lost else ():
                after[at].setdefault(content, (*lost, Loss(entry.number, start, end)))
    return after
