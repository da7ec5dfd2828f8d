"""Opens a device or a file only if nothing else is using it. No option overrides that."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from .._nbd.errors import SetupError, cause
from . import sysfs
from .sysfs import Block


def open_exclusively(path: str, flags: int) -> int:
    """While the descriptor is open, Linux lets nobody mount the device."""
    try:
        status = os.stat(path)
        is_device = stat.S_ISBLK(status.st_mode)
        if not is_device and not stat.S_ISREG(status.st_mode):
            raise SetupError(f"{path} is neither a block device nor a regular file")
        _refuse_hidden_users(path, status)
        fd = os.open(path, flags | os.O_EXCL * is_device)
    except OSError as error:
        raise SetupError(_why_not(path, error, flags)) from None
    try:
        if not os.path.samestat(status, os.fstat(fd)):
            raise SetupError(f"{path} was replaced while it was being opened")
        if not is_device:
            _lock(path, fd, flags)
    except SetupError:
        os.close(fd)
        raise
    return fd


def _why_not(path: str, error: OSError, flags: int) -> str:
    if error.errno == errno.EBUSY:
        with suppress(OSError):
            if block := Block.numbered(os.stat(path).st_rdev):
                for use in _uses(block):
                    return _in_use(path, use)
        return _in_use(path, "it is mounted elsewhere, or a program holds it")
    if error.errno == errno.EINVAL and flags & os.O_DIRECT:
        return f"the file system of {path} has no O_DIRECT; pass --buffered"
    advice = "; without root, name a folder on its file system" * path.startswith("/dev/")
    return f"cannot open {path}: {cause(error)}{advice * (error.errno == errno.EACCES)}"


def _in_use(path: str, use: str) -> str:
    return f"{path} is in use: {use}. The probe never touches a disk that is in use"


def _uses(block: Block) -> Iterator[str]:
    parts = block.overlapping
    for mount in sysfs.mounts():
        if mount.device and mount.device in parts:
            yield f"{mount.device.name} is mounted on {mount.point}"
    for part in parts:
        for holder in part.holders:
            yield from _uses(holder)
            yield f"{part.name} is part of {holder.name}"


def _refuse_hidden_users(path: str, status: os.stat_result, through: Block | None = None) -> None:
    """O_EXCL means nothing on a file, and a loop device lays no claim to what backs it."""
    for swap in sysfs.swaps():
        if _overlaps(status, swap):
            raise SetupError(_in_use(path, f"{swap} is swap space"))
    block = Block.numbered(status.st_rdev) if stat.S_ISBLK(status.st_mode) else None
    for loop, backing in sysfs.loops().items():
        if loop != through and _overlaps(status, backing):
            raise SetupError(_in_use(path, next(_uses(loop), f"{backing} backs {loop.name}")))
        if block and loop == block.whole:
            with suppress(OSError):  # deleted, or out of our sight
                _refuse_hidden_users(path, os.stat(backing), loop)
    if block and through:
        for use in _uses(block):
            raise SetupError(_in_use(path, use))


def _overlaps(status: os.stat_result, path: str) -> bool:
    try:
        other = os.stat(path)
    except OSError:
        return False
    if not (stat.S_ISBLK(status.st_mode) and stat.S_ISBLK(other.st_mode)):
        return os.path.samestat(status, other)
    block = Block.numbered(status.st_rdev)
    return block is not None and Block.numbered(other.st_rdev) in block.overlapping


def _lock(path: str, fd: int, flags: int) -> None:
    """QEMU and another probe use `lockf`, which does not see another program's `flock`."""
    how = fcntl.LOCK_NB | (fcntl.LOCK_EX if flags & os.O_RDWR else fcntl.LOCK_SH)
    # On NFS the two are one, so our own `flock` must go first.
    for lock, operation in ((fcntl.flock, how), (fcntl.flock, fcntl.LOCK_UN), (fcntl.lockf, how)):
        try:
            lock(fd, operation)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):  # else a file system without locks
                raise SetupError(_in_use(path, "another process has locked it")) from None
