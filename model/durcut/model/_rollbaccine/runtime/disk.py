"""A node's untrusted disk: a folder of three files, each a header page and then raw bytes.

    pages     one encrypted page for each block
    hashes    what the last orderly stop saved
    tree      the Merkle layers on disk, if there are any

Nothing read here is believed until the core has checked it. So whatever is missing or unreadable
is given as zeroes.
"""

import fcntl
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from ..._cause import cause
from ..._files import sync, write_all_at
from ..core.cipher import HASH_SIZE
from ..core.effects import DiskRead, DiskScan, DiskWrite
from . import stored
from .device import BLOCK_SIZE, Device
from .errors import SetupError

HEADER_SIZE = BLOCK_SIZE
FILES = ("pages", "hashes", "tree")
_COPY_SIZE = 1 << 20
_OPEN = os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK

Operation = DiskWrite | DiskRead | DiskScan


class DiskFile:
    def __init__(self, path: Path, device: Device, length: int) -> None:
        """Opens the file if it is there, and changes nothing."""
        self.path = path
        self._length = length
        self._header = f"durcut {path.name} {stored.VERSION} {device.id}\n".encode()
        self._descriptor = -1
        try:
            self._descriptor = os.open(path, _OPEN)
        except FileNotFoundError:
            return
        except OSError as error:
            raise SetupError(f"cannot open {path}: {cause(error)}") from None
        if not stat.S_ISREG(os.fstat(self._descriptor).st_mode):
            raise SetupError(f"{path} is not a regular file")
        # Any other header is damage, which is repaired like damage anywhere else.
        if header := re.match(rb"durcut [a-z]+ (\d{1,9}) (\w*)", self.read(-HEADER_SIZE, 64)):
            stored.check_version(int(header[1]), path)
            if len(header[2]) == len(device.id) and header[2].decode() != device.id:
                raise SetupError(f"{path} belongs to another device; it was left alone")

    @property
    def exists(self) -> bool:
        return self._descriptor >= 0

    def allocate(self) -> None:
        """Takes all the space now, so that a full file system is met before a ballot is."""
        if not self.exists:
            self._descriptor = os.open(self.path, _OPEN | os.O_CREAT, 0o600)
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(self._descriptor, 0, HEADER_SIZE + self._length)
        else:  # on macOS the space is taken as it is written
            os.ftruncate(self._descriptor, HEADER_SIZE + self._length)
        self.write(-HEADER_SIZE, self._header.ljust(HEADER_SIZE, b"\0"))

    def remove(self) -> None:
        if self.exists:
            os.close(self._descriptor)
            self._descriptor = -1
            with suppress(OSError):
                self.path.unlink()

    def read(self, offset: int, length: int) -> bytes:
        data = b""
        try:
            while len(data) < length:
                at = HEADER_SIZE + offset + len(data)
                if not (more := os.pread(self._descriptor, length - len(data), at)):
                    break
                data += more
        except OSError:
            pass
        return data.ljust(length, b"\0")

    def write(self, offset: int, data: bytes) -> None:
        write_all_at(self._descriptor, data, HEADER_SIZE + offset)

    def sync(self) -> None:
        """Makes it durable under its own name, even if it was deleted or replaced while open."""
        if not self._is_in_place():
            self._put_back()
        self.write(-HEADER_SIZE, self._header)
        os.fsync(self._descriptor)

    def _is_in_place(self) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(self.path.lstat(), os.fstat(self._descriptor))
        return False

    def _put_back(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        copy = os.open(draft, _OPEN | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            for at in range(0, self._length, _COPY_SIZE):
                data = self.read(at, min(_COPY_SIZE, self._length - at))
                write_all_at(copy, data, HEADER_SIZE + at)
            draft.replace(self.path)
            os.dup2(copy, self._descriptor, inheritable=False)
        finally:
            os.close(copy)


class TreePages:
    """The core's `Pages`. One that cannot be written stays in memory, as with no layers on disk."""

    def __init__(self, file: DiskFile) -> None:
        self._file = file
        self._unwritten: dict[int, bytes] = {}

    def __getitem__(self, number: int) -> bytes:
        return self._unwritten.get(number) or self._file.read(number * BLOCK_SIZE, BLOCK_SIZE)

    def __setitem__(self, number: int, page: bytes) -> None:
        try:
            self._file.write(number * BLOCK_SIZE, page)
            self._unwritten.pop(number, None)
        except OSError:
            self._unwritten[number] = page


class Disk:
    def __init__(self, folder: Path, device: Device, layers: int) -> None:
        self.folder = folder
        self.prepared = False
        self._hashes_size = device.blocks * HASH_SIZE
        self._lock: int | None = None
        if folder.is_dir():
            self._take_folder()
        self._pages = DiskFile(folder / "pages", device, device.size)
        self._hashes = DiskFile(folder / "hashes", device, self._hashes_size)
        tree_size = self._hashes_size * 65 // 64 + layers * BLOCK_SIZE
        self._tree = DiskFile(folder / "tree", device, tree_size) if layers else None
        self.tree_pages = TreePages(self._tree) if self._tree else None

    def saved(self) -> bytes:
        return self._hashes.read(0, self._hashes_size) if self._hashes.exists else b""

    def prepare(self) -> None:
        if self.prepared:
            return
        files = [file for file in (self._pages, self._hashes, self._tree) if file]
        new = [file for file in files if not os.path.lexists(file.path) and not file.exists]
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._take_folder()
            for file in files:
                file.allocate()
        except OSError as error:
            for file in new:  # what they did get may be the last of the space
                file.remove()
            raise SetupError(f"cannot prepare the disk {self.folder}: {cause(error)}") from None
        self.prepared = True

    def read(self, block: int, count: int = 1) -> bytes:
        return self._pages.read(block * BLOCK_SIZE, count * BLOCK_SIZE)

    def perform(self, operations: list[Operation]) -> list[bytes | OSError]:
        """For each operation what was read, or why it could not be written."""
        results: list[bytes | OSError] = []
        for operation in operations:
            if isinstance(operation, DiskWrite):
                try:
                    self._pages.write(operation.block * BLOCK_SIZE, operation.page)
                    results.append(b"")
                except OSError as error:
                    results.append(error)
            else:
                count = operation.count if isinstance(operation, DiskScan) else 1
                results.append(self.read(operation.block, count))
        return results

    def save(self, hashes: bytes) -> None:
        """Makes the pages durable, and the hashes with them. Raises `OSError`."""
        self._pages.sync()
        self._hashes.write(0, hashes)
        self._hashes.sync()
        for folder in (self.folder, self.folder.parent):
            sync(folder)

    def _take_folder(self) -> None:
        if self._lock is None:
            try:
                lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SetupError(f"another node is using the disk {self.folder}") from None
            except OSError as error:
                raise SetupError(f"cannot open the disk {self.folder}: {cause(error)}") from None
            self._lock = lock
