"""Makes sure that a disk holds nothing before the probe writes on it."""

import asyncio
import errno
import fcntl
import os
import time
from collections.abc import AsyncIterator, Iterator

from .._nbd import wire
from .._nbd.client import Client
from .._nbd.errors import SetupError
from .._nbd.wire import Command, Request
from .workload import Shape, reads_of

_ANYWAY = "pass --destroy-data to have it overwritten"
_READ = 4 << 20
_STATUS = 1 << 30


class _Scan:
    def __init__(self, what: str, size: int, seconds: float) -> None:
        self._what = what
        self._size = size
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds

    def saw(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        if data != bytes(len(data)):
            first = end - len(data.lstrip(b"\0"))
            raise SetupError(f"{self._what} holds data, at byte {first}; {_ANYWAY}")
        if time.monotonic() > self._deadline:
            raise SetupError(
                f"cannot tell whether {self._what} holds data: {self._seconds:g} s reached only "
                f"byte {end} of {self._size}; raise --timeout, or {_ANYWAY}"
            )

    def failure(self, offset: int, error: int | None) -> SetupError:
        return SetupError(
            f"cannot tell whether {self._what} holds data: the read at byte {offset} "
            f"failed with error {error}; {_ANYWAY}"
        )


async def require_empty(client: Client, shape: Shape, seconds: float) -> None:
    """Reads all that the server does not report as zeroes, and writes nothing."""
    scan = _Scan("the export", shape.size, seconds)
    async for window in _possibly_used(client, shape):
        for read in reads_of(shape, window, _READ):
            reply = await client.ask(read)
            if reply.error:
                raise scan.failure(read.offset, reply.error)
            scan.saw(read.offset, reply.data)


async def require_empty_path(path: str, fd: int, size: int, seconds: float) -> None:
    """Reads all of a device, or all of a file but its holes."""
    scan = _Scan(path, size, seconds)
    flags = fcntl.fcntl(fd, fcntl.F_GETFL)
    fcntl.fcntl(fd, fcntl.F_SETFL, flags & ~os.O_DIRECT)  # a file may end in mid-block
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)  # another host may have written since
    for offset in _reads_of_data(fd, size):
        try:
            scan.saw(offset, data := os.pread(fd, _READ, offset))
        except OSError as error:
            raise scan.failure(offset, error.errno) from None
        if len(data) < min(_READ, size - offset):
            raise scan.failure(offset + len(data), errno.EIO)
        os.posix_fadvise(fd, offset, _READ, os.POSIX_FADV_DONTNEED)
        await asyncio.sleep(0)  # for Ctrl-C
    fcntl.fcntl(fd, fcntl.F_SETFL, flags)


def _reads_of_data(fd: int, size: int) -> Iterator[int]:
    offset = 0
    while offset < size:
        try:
            offset = os.lseek(fd, offset, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:  # else it has no notion of holes
                return
        yield offset
        offset += _READ


async def _possibly_used(client: Client, shape: Shape) -> AsyncIterator[range]:
    offset, granule = 0, client.export.min_block
    end = shape.size - shape.size % granule
    while client.export.has_extents and offset < end:
        status = Request(Command.BLOCK_STATUS, offset, min(_STATUS, end - offset))
        reply = await client.ask(status)
        lengths = [length for length, _ in reply.extents]
        if reply.error or not lengths or any(not n or n % granule for n in lengths):
            break
        for length, state in reply.extents:
            if not state & wire.STATE_ZERO:
                yield range(offset, min(end, offset + length))
            offset += length
    yield range(offset, end)
