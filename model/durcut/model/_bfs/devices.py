"""The block devices that a storage node can serve."""

import errno
import fcntl
import os
from pathlib import Path
from typing import Protocol, Self

from .. import _nbd as nbd
from .._cause import cause
from .._files import sync, write_all_at
from .._nbd_uri import parse_uri
from .._rollbaccine.runtime.client import Client
from .._trusted import StorageError


class BlockDevice(Protocol):
    """Offsets and lengths are multiples of 4096. Each method may raise `OSError`.

    A crash must keep all that was written before a `flush`, and never tear a 512-byte sector.
    """

    @property
    def size(self) -> int: ...
    def read(self, offset: int, length: int) -> bytes: ...
    def write(self, offset: int, data: bytes) -> None: ...
    def flush(self) -> None: ...


class MemoryDevice:
    """`data` is the whole disk, to copy, damage or put back."""

    def __init__(self, size: int) -> None:
        self.data = bytearray(size)

    @property
    def size(self) -> int:
        return len(self.data)

    def read(self, offset: int, length: int) -> bytes:
        return bytes(self.data[offset : offset + length])

    def write(self, offset: int, data: bytes) -> None:
        if offset + len(data) > self.size:
            raise OSError(errno.ENOSPC, "the write ends past the device")
        self.data[offset : offset + len(data)] = data

    def flush(self) -> None:
        pass


class _Closing:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FileDevice(_Closing):
    """A file or a drive, locked while it is open. With `size`, a missing file is made."""

    def __init__(self, path: str | os.PathLike[str], size: int | None = None) -> None:
        if not isinstance(size, int | None):
            raise TypeError(f"the size of {path} must be an int, in bytes, not {size!r}")
        if size is not None and size < 0:
            raise ValueError(f"the size of {path} cannot be {size}")
        flags = os.O_RDWR | (0 if size is None else os.O_CREAT)
        try:
            self._file = open(os.open(path, flags, 0o600), "r+b", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise StorageError(f"cannot open {path}: {cause(error)}") from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if size and not self.size:
                self._file.truncate(size)
                sync(Path(path).parent)
        except OSError as error:
            self.close()
            reason = "it is open elsewhere" if isinstance(error, BlockingIOError) else cause(error)
            raise StorageError(f"cannot use {path}: {reason}") from None

    @property
    def size(self) -> int:
        return os.lseek(self._descriptor(), 0, os.SEEK_END)

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self._descriptor(), length, offset)

    def write(self, offset: int, data: bytes) -> None:
        write_all_at(self._descriptor(), data, offset)

    def flush(self) -> None:
        os.fsync(self._descriptor())

    def close(self) -> None:
        self._file.close()

    def _descriptor(self) -> int:
        if self._file.closed:
            raise OSError(errno.EBADF, "the device is closed")
        return self._file.fileno()


class NbdDevice(_Closing):
    """An NBD export, such as the replicator's.

    It never connects again: a lost connection is a crash, which may have taken unflushed writes.
    """

    def __init__(self, uri: str, timeout: float = 120) -> None:
        parsed = parse_uri(uri)
        address = Path(parsed.address) if isinstance(parsed.address, str) else parsed.address
        try:
            self._client = Client(address, timeout, parsed.export)
        except OSError as error:
            raise StorageError(f"cannot connect to {uri}: {cause(error)}") from None
        self.size: int = self._client.size
        flags = self._client.flags
        if flags & nbd.READ_ONLY or not flags & nbd.SEND_FLUSH:
            self.close()
            lack = "is read-only" if flags & nbd.READ_ONLY else "has no flush"
            raise StorageError(f"cannot use {uri}: it {lack}")

    def read(self, offset: int, length: int) -> bytes:
        return self._ask(nbd.Command.READ, offset, length)

    def write(self, offset: int, data: bytes) -> None:
        self._ask(nbd.Command.WRITE, offset, len(data), data)

    def flush(self) -> None:
        self._ask(nbd.Command.FLUSH, 0, 0)

    def close(self) -> None:
        self._client.socket.close()

    def _ask(self, command: int, offset: int, length: int, data: bytes = b"") -> bytes:
        try:
            return self._client.ask(command, offset, length, data=data)
        except BaseException as error:
            # After a time-out or Ctrl-C, the late reply would pass for the next one.
            if isinstance(error, TimeoutError) or not isinstance(error, OSError):
                self.close()
            raise
