"""Runs file-system workloads on a disk, and says what the tree looks like.

`tree.py DEVICE FILESYSTEM` answers each line of JSON, which names a method of `Volume`, with one.
"""

import ctypes
import hashlib
import json
import mmap
import os
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

MOUNT = "/mnt"
TOOLS = {
    "ext4": (["mkfs.ext4", "-q", "-F", "-E", "lazy_itable_init=0"], ["e2fsck", "-fn"]),
    "xfs": (["mkfs.xfs", "-q", "-f"], ["xfs_repair", "-n"]),
}
KEEP_SIZE, PUNCH_HOLE, ZERO_RANGE = 0x01, 0x02, 0x10
libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def opened(path: str, flags: int = os.O_RDWR) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o644)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def creat(path: str) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o644))


def write(flags: int, path: str, offset: int, length: int) -> None:
    with opened(path, os.O_RDWR | flags) as file, mmap.mmap(-1, length) as aligned:
        aligned.write(os.urandom(length))
        if os.pwrite(file, aligned, offset) != length:
            raise OSError("a short write")


def write_mapped(path: str, offset: int, length: int) -> None:
    with opened(path) as file:
        if os.fstat(file).st_size < offset + length:
            os.ftruncate(file, offset + length)
        with mmap.mmap(file, 0) as mapped:
            mapped[offset : offset + length] = os.urandom(length)


def fallocate(mode: int, path: str, offset: int, length: int) -> None:
    with opened(path) as file:
        checked(libc.fallocate(file, mode, ctypes.c_int64(offset), ctypes.c_int64(length)))


def persist(call: Callable[[int], None], path: str) -> None:
    with opened(path, os.O_RDONLY) as file:
        call(file)


OPERATIONS: dict[str, Callable[..., None]] = {
    "creat": creat,
    "write": partial(write, 0),
    "write-direct": partial(write, os.O_DIRECT),
    "write-mapped": write_mapped,
    "allocate": partial(fallocate, 0),
    "allocate-keep-size": partial(fallocate, KEEP_SIZE),
    "zero": partial(fallocate, ZERO_RANGE),
    "zero-keep-size": partial(fallocate, ZERO_RANGE | KEEP_SIZE),
    "punch": partial(fallocate, PUNCH_HOLE | KEEP_SIZE),
    "setxattr": lambda path, name: os.setxattr(path, f"user.{name}", os.urandom(8)),
    "removexattr": lambda path, name: os.removexattr(path, f"user.{name}"),
    "fsync": partial(persist, os.fsync),
    "fdatasync": partial(persist, os.fdatasync),
    **{
        n: getattr(os, n)
        for n in ("mkdir", "rmdir", "link", "unlink", "rename", "truncate", "sync")
    },
}


def look(path: str = ".") -> dict[str, dict[str, object]]:
    status = os.lstat(path)
    attributes = {name: os.getxattr(path, name).hex() for name in os.listxattr(path)}
    seen = {"inode": status.st_ino, "links": status.st_nlink, "attributes": attributes}
    if not stat.S_ISDIR(status.st_mode):
        with open(path, "rb") as file:
            digest = hashlib.blake2b(file.read(), digest_size=8).hexdigest()
        data = {"size": status.st_size, "digest": digest, "allocated": status.st_blocks * 512}
        return {path: seen | data}
    tree = {path: seen}
    for name in sorted({*os.listdir(path)} - {"lost+found"}):
        tree |= look(f"{path}/{name}".removeprefix("./"))
    return tree


class Volume:
    def __init__(self, device: str, filesystem: str) -> None:
        self.device = device
        self.filesystem = filesystem

    def format(self, base: list[list[Any]]) -> object:
        """Leaves the base on the disk itself, and mounted."""
        self.tool(TOOLS[self.filesystem][0])
        self.mount()
        self.perform(base)
        self.unmount()
        self.mount()
        os.sync()
        return look()

    def perform(self, steps: list[list[Any]]) -> object:
        trees = []
        for name, *arguments in steps:
            OPERATIONS[name](*arguments)
            trees.append(look())
        return trees

    def recover(self) -> object:
        self.mount()
        try:
            tree = look()
        finally:
            self.unmount()
        self.tool(TOOLS[self.filesystem][1])
        return tree

    def mount(self) -> None:
        names = (name.encode() for name in (self.device, MOUNT, self.filesystem))
        checked(libc.mount(*names, ctypes.c_ulong(os.ST_NOATIME), None))
        os.chdir(MOUNT)

    def unmount(self) -> None:
        """With that, Linux forgets all that it had cached of the disk."""
        os.chdir("/")
        checked(libc.umount(MOUNT.encode()))

    def tool(self, command: list[str]) -> None:
        done = subprocess.run([*command, self.device], capture_output=True, text=True)
        if done.returncode:
            raise OSError(f"{command[0]} says: {(done.stdout + done.stderr).strip()[-600:]}")


if __name__ == "__main__":
    volume = Volume(*sys.argv[1:])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            answer = {"result": getattr(volume, method)(*arguments)}
        except OSError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)
