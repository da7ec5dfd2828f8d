"""Locks that show who is alive. The kernel drops one when its process dies, and at no other time,
so a slow process is never taken for a dead one."""

import fcntl
import os
from pathlib import Path
from struct import Struct

_FLOCK = Struct("hhqqi4x")  # type, whence, start, length, pid


def open_lock(path: Path) -> int:
    """A process loses its locks on a file when it closes any descriptor of it."""
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)


def take(descriptor: int, byte: int = 0) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        return False
    return True


def holder(descriptor: int, byte: int = 0) -> int | None:
    """The id of the other process that has it, or 0 if that is in another namespace."""
    query = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0)
    kind, _, _, _, pid = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_GETLK, query))
    return None if kind == fcntl.F_UNLCK else int(pid)
