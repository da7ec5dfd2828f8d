"""Turns requests for bytes into the core's jobs for blocks, no faster than it has room.

Part of a block is written by reading it and writing it whole. From the read until the write has its
place in the log, every other write to that block is held back, from whichever connection.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from ..core.effects import Job, Op
from ..core.node import Node
from .device import BLOCK_SIZE

_ZEROES = bytes(BLOCK_SIZE)


@dataclass(slots=True, eq=False)
class Request:
    """A write without `data` is of zeroes. With `blank`, its whole blocks become blank."""

    op: Op
    offset: int
    length: int
    on_done: Callable[["Request"], None]
    cookie: int = 0
    data: bytes | None = None
    fua: bool = False
    blank: bool = False

    unfinished: int = 0
    pages: dict[int, bytes] = field(default_factory=dict)  # of a read, by block

    @property
    def blocks(self) -> range:
        return range(self.offset // BLOCK_SIZE, (self.offset + self.length - 1) // BLOCK_SIZE + 1)

    def bytes_read(self) -> bytes:
        start = self.offset % BLOCK_SIZE
        return b"".join([self.pages[block] for block in self.blocks])[start : start + self.length]

    def covers(self, block: int) -> bool:
        return 0 <= block * BLOCK_SIZE - self.offset <= self.length - BLOCK_SIZE

    def whole(self, block: int) -> bytes | None:
        if self.data is None:
            return None if self.blank else _ZEROES
        at = block * BLOCK_SIZE - self.offset
        return self.data[at : at + BLOCK_SIZE]

    def merged(self, block: int, old: bytes) -> bytes:
        at = block * BLOCK_SIZE - self.offset
        start, end = max(-at, 0), min(self.length - at, BLOCK_SIZE)
        new = _ZEROES[start:end] if self.data is None else self.data[at + start : at + end]
        return old[:start] + new + old[end:]


class Splitter:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._ids = itertools.count(1)
        self._waiting: deque[tuple[Request, Iterator[int]]] = deque()
        self._running: dict[int, Request] = {}
        self._held: dict[int, list[Request]] = {}  # by the block that is being read to be merged
        self._merged: deque[tuple[Request, int, bytes]] = deque()

    @property
    def has_work(self) -> bool:
        return bool(self._merged or self._waiting)

    def add(self, request: Request) -> None:
        if request.op != "flush" and not request.length:
            request.on_done(request)
            return
        blocks = [-1] if request.op == "flush" else request.blocks
        request.unfinished = len(blocks)
        self._waiting.append((request, iter(blocks)))

    def feed(self) -> None:
        node = self._node
        room = node.room()
        while room and node.up and (self._merged or self._waiting):
            if self._merged:
                request, block, data = self._merged.popleft()
                self._run(request, "write", block, data)
                held = self._held.pop(block)
                self._waiting.extendleft((other, iter([block])) for other in reversed(held))
                room -= 1
            elif (next_block := next(self._waiting[0][1], None)) is None:
                self._waiting.popleft()
            else:
                room -= self._start(self._waiting[0][0], next_block)

    def finish(self, job: Job) -> None:
        request = self._running.pop(job.id)
        if job.op == "read":
            assert job.data is not None
            if request.op == "write":
                self._merged.append((request, job.block, request.merged(job.block, job.data)))
                return
            request.pages[job.block] = job.data
        request.unfinished -= 1
        if not request.unfinished:
            request.on_done(request)

    def _start(self, request: Request, block: int) -> bool:
        """Whether the core was given a job."""
        if request.op != "write":
            self._run(request, request.op, block)
        elif block in self._held:
            self._held[block].append(request)
            return False
        elif request.covers(block):
            self._run(request, "write", block, request.whole(block))
        else:
            self._held[block] = []
            self._run(request, "read", block)
        return True

    def _run(self, request: Request, op: Op, block: int, data: bytes | None = None) -> None:
        job = Job(next(self._ids), op, block, data, request.fua and op == "write")
        self._running[job.id] = request
        self._node.request(job)
