"""BFS's server, over a plain disk or over the replicator. A key is a file."""

import copy
import errno
from collections.abc import Callable
from typing import Self

from ..._bfs.broken import AS_PUBLISHED, Parts
from ..._bfs.channel import Message, Op
from ..._bfs.layout import BLOCK_SIZE, MIN_SIZE
from ..._bfs.sim.platform import fixed_enclave
from ..._rollbaccine.broken import REPAIRED, Core
from ..._trusted import StorageError
from ..subject import KEYS, Design, Disk, Refused, Subject, Wait
from .rollbaccine import ReplicatedDisk

_BLOCKS = MIN_SIZE // BLOCK_SIZE
_USER = 1


class Plain:
    """A `BlockDevice` that the attacker can reach. BFS reads and writes a block at a time."""

    size = MIN_SIZE

    def __init__(self) -> None:
        self.before_flush: Callable[[], None] = lambda: None
        self._pages = [bytes(BLOCK_SIZE)] * _BLOCKS

    def read(self, offset: int, length: int) -> bytes:
        return self._pages[offset // BLOCK_SIZE]

    def write(self, offset: int, data: bytes) -> None:
        self._pages[offset // BLOCK_SIZE] = data

    def flush(self) -> None:
        self.before_flush()

    def crash(self) -> None:
        pass

    def start(self) -> None:
        pass

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.overwrite(self.pages())
        return twin

    def pages(self) -> list[bytes]:
        return list(self._pages)

    def overwrite(self, pages: list[bytes]) -> None:
        self._pages = (pages + [bytes(BLOCK_SIZE)] * _BLOCKS)[:_BLOCKS]


class Replicated(Plain):
    """The primary is on the server's machine, and crashes with it."""

    def __init__(self, core: Core = REPAIRED) -> None:
        super().__init__()
        self._disk, self._up = ReplicatedDisk(core, _BLOCKS, BLOCK_SIZE), True

    def read(self, offset: int, length: int) -> bytes:
        return self._disk.request("read", offset // BLOCK_SIZE)

    def write(self, offset: int, data: bytes) -> None:
        self._disk.request("write", offset // BLOCK_SIZE, data)

    def flush(self) -> None:
        self.before_flush()
        self._disk.replicate()
        self.before_flush()
        self._disk.request("flush")

    def crash(self) -> None:
        self._disk.crash()
        self._up = False

    def start(self) -> None:
        if not self._up:
            self._disk.start()
            self._up = True

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._disk, twin._up = self._disk.fork(same_disk=False), False
        return twin

    def pages(self) -> list[bytes]:
        return self._disk.pages()

    def overwrite(self, pages: list[bytes]) -> None:
        self._disk.overwrite(pages)


class Files(Subject):
    """A write is acknowledged by the server, and promised by an fsync."""

    def __init__(self, parts: Parts, device: Plain) -> None:
        self._parts, self._device, self._enclave = parts, device, fixed_enclave()
        parts.format(device, self._enclave)
        self.start()
        for key in KEYS:
            self._call(Message(Op.CREATE, f"/{key}", mode=0o600))
        self._call(Message(Op.FSYNC))

    def write(self, key: int, value: str, wait: Wait) -> None:
        self._call(Message(Op.WRITE, f"/{key}", data=value.encode()))
        self._device.before_flush = lambda: wait("acknowledged")
        try:
            self._call(Message(Op.FSYNC))
        finally:
            self._device.before_flush = lambda: None

    def read(self, key: int) -> str | None:
        return self._call(Message(Op.READ, f"/{key}", length=BLOCK_SIZE)).decode() or None

    def crash(self) -> None:
        del self._core
        self._device.crash()

    def start(self) -> None:
        self._device.start()
        try:
            self._core = self._parts.core(self._parts.load(self._device, self._enclave))
        except StorageError as error:
            raise Refused(str(error)) from None

    def fork(self, same_disk: bool) -> Self:
        twin = copy.copy(self)
        twin._device = self._device if same_disk else self._device.copy()
        return twin

    def disk(self) -> Disk:
        return {"the device": self._device.pages()}

    def overwrite(self, disk: Disk) -> None:
        self._device.overwrite(disk["the device"])

    def _call(self, request: Message) -> bytes:
        """Only EIO is a warning. A file that has gone missing is a wrong answer."""
        reply = self._core.execute(_USER, request)
        if reply.status == errno.EIO:
            raise Refused("EIO")
        if reply.status and (request.op, reply.status) != (Op.READ, errno.ENOENT):
            raise OSError(reply.status, f"{request.op.name} fails")
        return reply.data


DESIGNS = [
    Design("bfs-published", "BFS", "as published", lambda: Files(AS_PUBLISHED, Plain())),
    Design("bfs-replicated", "BFS", "over the replicator", lambda: Files(Parts(), Replicated())),
]
