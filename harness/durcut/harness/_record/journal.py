"""Turns requests on bytes into the lines of a history on blocks.

Callers keep one rule: `invoke` before the request leaves, `complete` after the reply has come.
An interval in the history is then never narrower than the real one.
"""

import hashlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from .._nbd.wire import Command, Request
from .logfile import Line

SECTOR = 512
ZERO = "0"
# A longer read or write becomes several operations, so that no line is huge.
MAX_VALUES = 4096


def digest(block: bytes) -> str:
    return hashlib.blake2b(block, digest_size=8).hexdigest()


class Log(Protocol):
    def append(self, lines: Iterable[Line]) -> None: ...


@dataclass(frozen=True, slots=True)
class Entry:
    """A request in flight, and the id and the blocks of each operation that stands for it."""

    request: Request
    parts: list[tuple[int, range]]


class Journal:
    """`name` gives the value of a block that is not all zeroes.

    `resumed_at` is the last time in a history that is continued, and so has its header.
    """

    def __init__(
        self,
        file: Log,
        *,
        block_size: int = SECTOR,
        name: Callable[[bytes], str] = digest,
        header: Line | None = None,
        resumed_at: int | None = None,
    ) -> None:
        self.requests = 0
        self.crashes = 0
        self._file = file
        self._block_size = block_size
        self._name = name
        self._zeroes = bytes(block_size)
        self._ids = itertools.count(1)
        self._start = time.monotonic_ns() - (resumed_at or 0)
        if resumed_at is None:
            file.append(
                [{"durcut": 1, "block_size": block_size, "model": "linux", **(header or {})}]
            )

    def touched(self, request: Request) -> range:
        """The blocks that the request covers, in whole or in part."""
        if not request.length:
            return range(0)
        return range(request.offset // self._block_size, -(-request.end // self._block_size))

    def whole(self, request: Request) -> range:
        return range(-(-request.offset // self._block_size), request.end // self._block_size)

    def invoke(self, request: Request, data: bytes = b"", **labels: object) -> Entry:
        self.requests += 1
        if request.fua and request.modifies:
            labels = {"flags": ["fua"], **labels}
        entry = Entry(request, [])
        lines = []
        for blocks, operation in self._operations(request, data):
            entry.parts.append((number := next(self._ids), blocks))
            lines.append({"type": "invoke", "id": number, **operation, **labels})
        self._append(lines)
        return entry

    def complete(self, entry: Entry, data: bytes | None = None) -> None:
        """Log a success. A read without `data` says nothing."""
        told = entry.request.command == Command.READ
        self._append(
            {"type": "ok", "id": number}
            | (self._values(entry.request, data, blocks) if told and data else {})
            for number, blocks in entry.parts
        )

    def fail(self, entry: Entry, error: int) -> None:
        self._append({"type": "fail", "id": number, "error": error} for number, _ in entry.parts)
        if entry.request.command in (Command.WRITE, Command.WRITE_ZEROES):
            self.forget([self.touched(entry.request)], "a failed write", lasting=True)

    def forget(self, ranges: Iterable[range], why: str, *, lasting: bool = False) -> None:
        """Let blocks hold anything: until their next write, or if `lasting` until the crash."""
        lines: list[dict[str, object]] = []
        for blocks in filter(None, ranges):
            number = next(self._ids)
            lines.append({"type": "invoke", "id": number, **_on("discard", blocks), "why": why})
            lines.append({"type": "fail" if lasting else "ok", "id": number})
        self._append(lines)

    def crash(self) -> None:
        self.crashes += 1
        self._append([{"type": "crash"}])

    def gap(self, why: str) -> None:
        """End the era, although no crash was seen."""
        self._append([{"type": "crash", "why": why}])

    def _operations(self, request: Request, data: bytes) -> Iterator[tuple[range, Line]]:
        touched, whole = self.touched(request), self.whole(request)
        match request.command:
            case Command.FLUSH:
                yield range(0), {"op": "flush"}
            case Command.READ:
                yield from ((blocks, _on("read", blocks)) for blocks in _slices(whole))
            case Command.TRIM if touched:
                yield touched, _on("discard", touched)
            case Command.WRITE_ZEROES if whole:
                yield whole, _on("write", whole) | {"value": ZERO}
            case Command.WRITE:
                for blocks in _slices(whole):
                    yield blocks, _on("write", blocks) | self._values(request, data, blocks)
        if request.command in (Command.WRITE, Command.WRITE_ZEROES) and touched:
            # The rest of a partly written block is not known, so neither is its digest.
            for edge in sorted({touched[0], touched[-1]}):
                if edge not in whole:
                    blocks = range(edge, edge + 1)
                    yield blocks, _on("discard", blocks) | {"why": "part of a block"}

    def _values(self, request: Request, data: bytes, blocks: range) -> dict[str, object]:
        size, zeroes, name = self._block_size, self._zeroes, self._name
        first = blocks.start * size - request.offset
        values = [
            ZERO if (block := data[at : at + size]) == zeroes else name(block)
            for at in range(first, first + len(blocks) * size, size)
        ]
        return {"value": values[0]} if len(set(values)) == 1 else {"values": values}

    def _append(self, lines: Iterable[dict[str, object]]) -> None:
        now = {"time": time.monotonic_ns() - self._start}
        self._file.append(line | now for line in lines)


def _on(op: str, blocks: range) -> dict[str, object]:
    return {"op": op, "block": blocks.start, "count": len(blocks)}


def _slices(blocks: range) -> Iterator[range]:
    return (blocks[at : at + MAX_VALUES] for at in range(0, len(blocks), MAX_VALUES))
