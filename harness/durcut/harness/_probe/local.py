"""A device or a file of this machine as the probe's disk.

A system call on a disk without power can block for good, so a thread of its own makes them all.
"""

import asyncio
import errno
import itertools
import os
import queue
import threading
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress

from .._nbd.replies import Reply
from .._nbd.wire import Command, Request
from .workload import Shape

MAX_REQUEST = 1 << 20


class LocalDisk(ABC):
    """Takes the descriptor over. Requests are multiples of `unit`."""

    def __init__(self, fd: int, unit: int) -> None:
        size = os.lseek(fd, 0, os.SEEK_END)
        self.shape = Shape(size, unit, MAX_REQUEST, flush=True, fua=True, trim=False, zeroes=False)
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._cookies = itertools.count(1)
        self._in_flight: dict[int, Request] = {}
        self._answered: deque[tuple[int, Reply]] = deque()
        self._news = asyncio.Event()
        self._orders: queue.SimpleQueue[tuple[int, Request, bytes] | None] = queue.SimpleQueue()
        self._closed = asyncio.Event()
        self._closing = False
        threading.Thread(target=self._work, daemon=True).start()

    def send(self, request: Request, data: bytes = b"") -> int:
        cookie = next(self._cookies)
        self._in_flight[cookie] = request
        self._orders.put((cookie, request, data))
        return cookie

    async def receive(self) -> tuple[int, Reply]:
        while not self._answered:
            self._news.clear()
            await self._news.wait()
        return self._answered.popleft()

    async def abandon(self) -> None:
        """Waits for all requests in flight, and forgets their answers."""
        while self._in_flight or self._answered:
            await self.receive()

    async def release(self, seconds: float) -> bool:
        """Closes the disk. Returns whether it is certain that no request can still take effect."""
        self._closing = True
        self._orders.put(None)
        try:
            async with asyncio.timeout(seconds):
                await self.abandon()
                await self._closed.wait()
        except TimeoutError:
            return False
        return True

    @abstractmethod
    def _perform(self, cookie: int, request: Request, data: bytes) -> None:
        """Runs in the thread. It raises `OSError`, or sees to it that `_answer` is called."""

    def _answer(self, cookie: int, result: int, data: bytes = b"") -> None:
        """`result` is a count of bytes, or an error number below zero."""
        reply = Reply(self._in_flight.pop(cookie), done=True)
        if result != reply.request.length:
            reply.error = -result if result < 0 else errno.EIO
        elif reply.request.command == Command.READ:
            reply.data = data
        self._answered.append((cookie, reply))
        self._news.set()

    def _work(self) -> None:
        with suppress(RuntimeError):  # the event loop has ended
            while order := self._orders.get():
                try:
                    if self._closing:
                        raise OSError(errno.ECANCELED, "the disk is being closed")
                    self._perform(*order)
                except OSError as error:
                    result = -(error.errno or errno.EIO)
                    self._loop.call_soon_threadsafe(self._answer, order[0], result)
            with suppress(OSError):
                os.close(self._fd)
            self._loop.call_soon_threadsafe(self._closed.set)
