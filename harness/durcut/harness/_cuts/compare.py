"""Finds, for each block of a disk, the logged write that it holds."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .disk import CHUNK, Disk, split
from .log import DISCARD, Entry, Log, stretches
from .order import Order

Kind = Literal[
    "rolled-back",
    "unknown-content",
    "overlapping-writes",
    "racing-flush",
    "perhaps-rewritten",
]


@dataclass(frozen=True)
class Run:
    """Adjacent blocks that differ from the log in the same way."""

    start: int
    end: int
    kind: Kind
    held: int = 0  # the entry whose data is there; 0 for the base
    replaced: int = 0  # the first entry after that one to write there
    lost: int = 0  # the latest durable entry that is missing


@dataclass
class Comparison:
    runs: list[Run] = field(default_factory=list)
    has_new_data_after_discard: bool = False  # legal, but a sign of writes that the log lacks
    # In bytes:
    durable: int = 0  # held a durable write, or something later
    unflushed_lost: int = 0
    discarded: int = 0

    def add(self, run: Run) -> None:
        last = self.runs[-1] if self.runs else None
        if last and replace(last, start=last.end, end=run.end) == run:
            self.runs[-1] = replace(last, end=run.end)
        else:
            self.runs.append(run)


def compare(log: Log, end: int, order: Order, image: Disk) -> Comparison:
    """With the first `end` entries."""
    found = Comparison()
    for start, stop, writes in stretches(log.entries[:end], image.size):
        durable = next((w for w in reversed(writes) if order.seems_durable(w)), None)
        allowed = writes[writes.index(durable) :] if durable else writes
        if any(write.flags & DISCARD for write in allowed):
            found.discarded += stop - start
            found.has_new_data_after_discard = found.has_new_data_after_discard or any(
                _is_new(log, writes, at, data) for at, data in image.filled(start, stop)
            )
            continue
        for low, high in split(start, stop) if writes else _filled(image, log.base, start, stop):
            held = image.read(low, high)
            if held == _content(log, writes[-1] if writes else None, low, high):
                found.durable += len(held) if durable else 0
                continue
            for run in _trace(log, order, writes, low, held, found):
                found.add(run)
    return found


def _filled(image: Disk, base: Disk | None, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The chunks in which either holds data."""
    starts = [(at for at, _ in disk.filled(start, end)) for disk in (image, base) if disk]
    done = start
    for at in heapq.merge(*starts):
        if at >= done:
            done = min(end, at - at % CHUNK + CHUNK)
            yield at, done


def _content(log: Log, write: Entry | None, start: int, end: int) -> bytes:
    if write:
        return log.data(write, start, end)
    return log.base.read(start, end) if log.base else bytes(end - start)


def _is_new(log: Log, writes: Sequence[Entry], start: int, held: bytes) -> bool:
    """Does a block hold what it never held in the log? Many disks ignore a discard."""
    blocks = [slice(*block) for block in split(0, len(held), log.sector)]
    for write in [*reversed(writes), None]:
        content = _content(log, write, start, start + len(held))
        if not (blocks := [block for block in blocks if held[block] != content[block]]):
            return False
    return True


def _trace(
    log: Log, order: Order, writes: Sequence[Entry], start: int, held: bytes, found: Comparison
) -> list[Run]:
    """Goes back through the writes to a chunk until each block is accounted for."""
    blocks = {
        (low, high): held[low - start : high - start]
        for low, high in split(start, start + len(held), log.sector)
    }
    runs = []
    missing: list[Entry] = []  # the durable writes that are later than the one in hand
    later = if_discarded = None
    is_durable = any(map(order.seems_durable, writes))
    for write in [*reversed(writes), None]:
        content = _content(log, write, start, start + len(held))
        kind, lost = _blame(order, write, missing)
        if write and write.flags & DISCARD and kind != "rolled-back":
            if_discarded = if_discarded or kind  # it may be in effect, and leave any older content
        kind = if_discarded or kind
        for (low, high), block in list(blocks.items()):
            if block == content[low - start : high - start]:
                del blocks[low, high]
                if kind and later:
                    number = write.number if write else 0
                    runs.append(Run(low, high, kind, number, later.number, lost))
                else:
                    found.durable += high - low if is_durable else 0
                    found.unflushed_lost += high - low if later else 0
        if not blocks:
            break
        if write and order.seems_durable(write):
            missing.append(write)
        later = write
    runs += [Run(low, high, "unknown-content") for low, high in blocks]
    return sorted(runs, key=lambda run: run.start)


def _blame(order: Order, held: Entry | None, missing: Sequence[Entry]) -> tuple[Kind | None, int]:
    """What it means if a block holds this write and not those, and the write to name."""
    kind: Kind | None = "overlapping-writes" if missing else None
    for write in missing:
        if held is None or order.precedes(held, write):
            if order.is_durable(write):
                return "rolled-back", write.number
            kind = "racing-flush"
    return kind, missing[0].number if missing else 0
