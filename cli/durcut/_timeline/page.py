"""What a page shows, for any kind of history.

A *tick* is an event's place in real-time order, from 1. In a block history it is the line.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from typing import Literal

NEVER = 2**32 - 1


# The numbers of these two are shared with `Table` in the Rust crate, and with web/store.js.
class Verb(IntEnum):
    READ = 0
    WRITE = 1
    OTHER = 2
    FLUSH = 3


class Mark(IntFlag):
    FLUSHES = 1
    FAILED = 2
    IN_CUT = 4
    PARTLY_IN_CUT = 8
    UNKNOWN = 16


@dataclass(frozen=True)
class Requests:
    """Columns, in order of invocation."""

    start: memoryview  # 32-bit ticks
    end: memoryview  # 32-bit ticks, or NEVER
    first: memoryview  # 64-bit blocks, or positions in `Page.keys`
    last: memoryview
    verb: memoryview  # a byte each
    marks: memoryview  # a byte each
    labels: bytes  # a line each
    process: memoryview | None = None  # 32-bit positions in `Page.processes`
    rank: memoryview | None = None  # 32-bit places in the order found for the key, or NEVER


@dataclass(frozen=True)
class Step:
    """One with a `label` has a lane to itself, in which the label stands."""

    tick: int
    text: str
    note: str = ""
    label: str = ""


@dataclass(frozen=True)
class Steps:
    """A numbered list beside the plot. `skipped` earlier steps are left out."""

    role: Literal["witness", "order", "rejected"]
    heading: str
    steps: Sequence[Step]
    skipped: int = 0


@dataclass(frozen=True)
class Finding:
    """A violation. The page opens on the ticks of `focus`, which ascend."""

    title: str
    summary: str
    lists: Sequence[Steps]
    focus: Sequence[int]
    filter: str
    hint: str = ""


@dataclass(frozen=True)
class Series:
    """A step function, drawn above the lanes: `values[i]` holds from `lines[i]`, which ascend."""

    name: str
    unit: str
    lines: Sequence[int]
    values: Sequence[float]

    def __post_init__(self) -> None:
        if len(self.lines) != len(self.values):
            raise ValueError(f"{len(self.lines)} lines, but {len(self.values)} values")


@dataclass(frozen=True)
class Page:
    file: str
    verdict: str | None
    model: str | None
    notes: Sequence[str]
    source: bytes  # UTF-8, a line for each tick
    requests: Requests
    findings: Sequence[Finding] = ()
    filter: str = ""  # for a page without findings
    series: Sequence[Series] = ()
    clock: Sequence[tuple[int, int]] = ()  # ticks, with nanoseconds since the first

    # Of block histories.
    crashes: Sequence[int] = ()
    flushed: Sequence[int] = ()  # for each era, where its last complete flush began, or 0

    # Of general histories.
    keys: Sequence[str] | None = None
    processes: Sequence[str] = ()
    faults: Sequence[Step] = ()
    lines: Sequence[int] = field(default=(), repr=False)  # each tick's line, where they differ
