"""Sparse files, so that the work grows with a disk's data and not with its size."""

import errno
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from durcut.checker import HistoryError, _native

CHUNK = 1 << 16
_COMPRESSED = (b"\x1f\x8b\x08", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_ARCHIVES = (b"PK\3\4", b"BZh9", b"\4\x22\x4d\x18")  # the decompressor refuses these by name


def split(start: int, end: int, unit: int = CHUNK) -> Iterator[tuple[int, int]]:
    """The range, divided at each multiple of `unit`."""
    while start < end:
        stop = min(end, start - start % unit + unit)
        yield start, stop
        start = stop


def is_zero(data: bytes) -> bool:
    return data == bytes(len(data))


class Disk:
    """An open file or device. Past its end, it reads as zeros."""

    def __init__(self, fd: int, path: str, name: str | None = None) -> None:
        self._fd = fd
        self.path = path
        self.name = name or path
        self.size = os.lseek(fd, 0, os.SEEK_END)
        self.damage: str | None = None  # why decompression stopped short

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._fd, end - start, start).ljust(end - start, b"\0")

    def filled(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """The chunks of the range that are not all zeros, each with its offset."""
        end = min(end, self.size)
        while (found := self._next_data(start)) < end:
            start, stop = next(split(max(start, found - found % CHUNK), end))
            if not is_zero(data := self.read(start, stop)):
                yield start, data
            start = stop

    def write(self, start: int, data: bytes) -> None:
        if is_zero(data):
            self.zero(start, start + len(data))
        else:
            self._write(start, data)

    def zero(self, start: int, end: int) -> None:
        for at, data in self.filled(start, end):
            self._write(at, bytes(len(data)))

    def resize(self, size: int) -> None:
        os.ftruncate(self._fd, size)
        self.size = size

    def _write(self, start: int, data: bytes) -> None:
        while data:
            written = os.pwrite(self._fd, data, start)
            start, data = start + written, data[written:]

    def _next_data(self, start: int) -> int:
        try:
            return os.lseek(self._fd, start, os.SEEK_DATA)
        except OSError as error:
            if error.errno not in (errno.ENXIO, errno.EINVAL):
                raise
            return self.size if error.errno == errno.ENXIO else start  # a device has no holes


@contextmanager
def created(path: Path, size: int, like: Disk | None = None) -> Iterator[Disk]:
    """A new file that holds a copy of `like`, or else zeros."""
    with path.open("x+b", buffering=0) as file:
        disk = Disk(file.fileno(), str(path))
        disk.resize(size)
        for start, data in like.filled(0, size) if like else ():
            disk.write(start, data)
        yield disk


@contextmanager
def opened(name: str) -> Iterator[Disk]:
    """A user's file, read-only. A pipe or a compressed file is unpacked into a scratch file."""
    path = "/dev/stdin" if name == "-" else name
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISCHR(mode):
            raise HistoryError(name, None, "this is neither a file, a disk nor a pipe")
        file = None if stat.S_ISFIFO(mode) else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise HistoryError(name, None, str(error.strerror)) from None
    if file:
        with file:
            if stat.S_ISBLK(mode) or not file.read(6).startswith(_COMPRESSED + _ARCHIVES):
                yield Disk(file.fileno(), path, name)
                return
    with tempfile.NamedTemporaryFile(prefix="durcut-") as scratch:
        disk = Disk(scratch.fileno(), scratch.name, name)

        def append(data: bytes) -> None:
            disk.resize(disk.size + len(data))
            disk.write(disk.size - len(data), data)

        try:
            _native.decompress(path, append)
        except OSError as error:
            if error.errno:  # the scratch file's trouble, not the input's
                raise
            disk.damage = re.sub(r"; unpack it to check.*| \(os error \d+\)$", "", str(error))
        yield disk
