"""I/O through the page cache: a flush is fsync, and a FUA write is one with RWF_DSYNC.

One call at a time. A page that changes while fsync writes it out may tear anywhere, and of two
calls of fsync at once only one hears of an error. An honest file system may do both.
"""

import os
from contextlib import suppress

from .._nbd.wire import Command, Request
from .._record.journal import SECTOR
from .local import LocalDisk


class Buffered(LocalDisk):
    def __init__(self, fd: int) -> None:
        self._is_fresh = True
        super().__init__(fd, SECTOR)

    def _perform(self, cookie: int, request: Request, data: bytes) -> None:
        if self._is_fresh:
            self._is_fresh = False
            self._empty_page_cache()
        if request.command == Command.READ:
            data = os.pread(self._fd, request.length, request.offset)
            result = len(data)
        elif request.command == Command.WRITE:
            result = os.pwritev(self._fd, [data], request.offset, os.RWF_DSYNC * request.fua)
        else:
            os.fsync(self._fd)
            result = 0
        self._loop.call_soon_threadsafe(self._answer, cookie, result, data)

    def _empty_page_cache(self) -> None:
        """If only the disk has crashed, the cache would answer for it. Only clean pages go."""
        with suppress(OSError):  # an error from before the crash, which is told once
            os.fsync(self._fd)
        os.posix_fadvise(self._fd, 0, 0, os.POSIX_FADV_DONTNEED)
