"""A Linux block device as the probe's disk: direct, with many requests in flight, and real FUA.

It takes Linux's asynchronous I/O. A blocking write with O_DSYNC is followed by a flush, which
would hide a device that drops FUA.
"""

import asyncio
import ctypes
import itertools
import mmap
import os
from collections import deque
from pathlib import Path
from struct import Struct

from .._nbd.replies import Reply
from .._nbd.wire import Command, Request
from .workload import Shape

_SETUP, _GET_EVENTS, _SUBMIT = {"x86_64": (206, 208, 209), "aarch64": (0, 4, 2)}[os.uname().machine]
# From linux/aio_abi.h.
_OPCODES = {Command.READ: 0, Command.WRITE: 1, Command.FLUSH: 3}
_FLAG_RESFD = 1
_CONTROL_BLOCK = Struct("<QIIHhIQQqQII")
_EVENT = Struct("<QQqq")
_DEPTH = 64


class Device:
    def __init__(self, path: str) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_DIRECT | os.O_EXCL)
        number = os.fstat(self._fd).st_rdev
        self._queue = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}/queue")
        self.shape = Shape(
            size=os.lseek(self._fd, 0, os.SEEK_END),
            unit=int(self._setting("logical_block_size")),
            max_request=1 << 20,
            flush=True,
            fua=True,
            trim=False,
            zeroes=False,
        )
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._context = ctypes.c_ulong()
        self._call(_SETUP, _DEPTH, ctypes.addressof(self._context))
        self._cookies = itertools.count(1)
        self._in_flight: dict[int, tuple[Request, mmap.mmap]] = {}
        self._answered: deque[tuple[int, Reply]] = deque()
        self._news = asyncio.Event()
        self._doorbell = os.eventfd(0, os.EFD_NONBLOCK)
        asyncio.get_running_loop().add_reader(self._doorbell, self._collect)

    def describe(self) -> str:
        fua = "has FUA" if self._setting("fua") == "1" else "has no FUA, so Linux flushes for it"
        return f"the device says that its cache is {self._setting('write_cache')}, and {fua}"

    def send(self, request: Request, data: bytes = b"") -> int:
        cookie = next(self._cookies)
        buffer = mmap.mmap(-1, request.length or 1)  # aligned, as O_DIRECT asks
        buffer.write(data)
        address = ctypes.addressof(ctypes.c_char.from_buffer(buffer)) if request.length else 0
        flags, opcode = os.RWF_DSYNC * request.fua, _OPCODES[request.command]
        what = (cookie, 0, flags, opcode, 0, self._fd, address, request.length, request.offset)
        block = ctypes.create_string_buffer(
            _CONTROL_BLOCK.pack(*what, 0, _FLAG_RESFD, self._doorbell)
        )
        blocks = ctypes.c_void_p(ctypes.addressof(block))
        self._call(_SUBMIT, self._context.value, 1, ctypes.addressof(blocks))
        self._in_flight[cookie] = request, buffer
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

    def _collect(self) -> None:
        ready = os.eventfd_read(self._doorbell)
        events = ctypes.create_string_buffer(ready * _EVENT.size)
        self._call(_GET_EVENTS, self._context.value, ready, ready, ctypes.addressof(events), 0)
        for cookie, _, result, _ in _EVENT.iter_unpack(events.raw):
            request, buffer = self._in_flight.pop(cookie)
            reply = Reply(request, done=True)
            if result != request.length:
                reply.error = -result if result < 0 else 5  # EIO
            elif request.command == Command.READ:
                reply.data = buffer[:]
            self._answered.append((cookie, reply))
        self._news.set()

    def _setting(self, name: str) -> str:
        return (self._queue / name).read_text().strip()

    def _call(self, *arguments: int) -> None:
        if self._libc.syscall(*map(ctypes.c_long, arguments)) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
