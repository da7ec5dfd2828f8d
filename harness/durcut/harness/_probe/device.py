"""Direct I/O, with many requests in flight and real FUA.

It takes Linux's asynchronous I/O. A blocking write with O_DSYNC is followed by a flush, which
would hide a device that drops FUA.
"""

import ctypes
import errno
import mmap
import os
import threading
from struct import Struct

from .._nbd.wire import Command, Request
from .local import LocalDisk

# The numbers of io_setup, io_destroy, io_submit and io_getevents. All are little-endian machines.
_CALLS = {
    "x86_64": (206, 207, 209, 208),
    "aarch64": (0, 1, 2, 4),
    "riscv64": (0, 1, 2, 4),
    "ppc64le": (227, 228, 230, 229),
}
# From linux/aio_abi.h.
_OPCODES = {Command.READ: 0, Command.WRITE: 1, Command.FLUSH: 3}
_FLAG_RESFD = 1
_CONTROL_BLOCK = Struct("<QIIHhIQQqQII")
_EVENT = Struct("<QQqq")
_DEPTH = 64


class Device(LocalDisk):
    """`fd` must have O_DIRECT."""

    def __init__(self, fd: int, unit: int) -> None:
        calls = _CALLS.get(os.uname().machine)
        if not calls or ctypes.sizeof(ctypes.c_long) != 8:
            raise OSError(errno.ENOSYS, "no asynchronous I/O on this architecture")
        setup, self._destroy, self._submit, self._get_events = calls
        self._libc = ctypes.CDLL(None, use_errno=True)
        context = ctypes.c_ulong()
        self._call(setup, _DEPTH, ctypes.addressof(context))
        self._context = context.value
        self._buffers: dict[int, mmap.mmap] = {}
        self._doorbell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        super().__init__(fd, unit)
        self._loop.add_reader(self._doorbell, self._collect)

    async def release(self, seconds: float) -> bool:
        released = await super().release(seconds)
        if released and self._context:
            self._loop.remove_reader(self._doorbell)
            os.close(self._doorbell)
            # It takes the kernel tens of milliseconds, which nothing need wait for.
            threading.Thread(target=self._call, args=(self._destroy, self._context)).start()
            self._context = 0
        return released

    def _perform(self, cookie: int, request: Request, data: bytes) -> None:
        # Aligned, as O_DIRECT asks. It is shared memory, so it is safe across a fork too.
        buffer = self._buffers[cookie] = mmap.mmap(-1, request.length or 1)
        buffer.write(data)
        address = ctypes.addressof(ctypes.c_char.from_buffer(buffer)) if request.length else 0
        flags, opcode = os.RWF_DSYNC * request.fua, _OPCODES[request.command]
        what = (cookie, 0, flags, opcode, 0, self._fd, address, request.length, request.offset)
        block = ctypes.create_string_buffer(
            _CONTROL_BLOCK.pack(*what, 0, _FLAG_RESFD, self._doorbell)
        )
        blocks = ctypes.c_void_p(ctypes.addressof(block))
        self._call(self._submit, self._context, 1, ctypes.addressof(blocks))

    def _collect(self) -> None:
        ready = os.eventfd_read(self._doorbell)
        events = ctypes.create_string_buffer(ready * _EVENT.size)
        self._call(self._get_events, self._context, ready, ready, ctypes.addressof(events), 0)
        for cookie, _, result, _ in _EVENT.iter_unpack(events.raw):
            self._answer(cookie, result, self._buffers.pop(cookie)[:])

    def _call(self, *arguments: int) -> None:
        if self._libc.syscall(*map(ctypes.c_long, arguments)) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
