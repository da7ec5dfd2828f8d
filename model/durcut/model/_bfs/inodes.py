"""Inodes and their bytes. One request's changes are held back until it can no longer be refused."""

import errno

import msgspec

from .layout import BLOCK_SIZE
from .storage import failure
from .volume import Volume

ROOT = 0
HOLE = ROOT  # no file's data is at the root's address
# An inode with this many addresses and entries, or this much data inside it, fits one block.
MAX_FILE_SIZE = 512 * BLOCK_SIZE
MAX_ACL = 64
_MAX_INLINE = 2048
_LENGTH_SIZE = 2


class Inode(msgspec.Struct, array_like=True):
    is_directory: bool
    owner: int
    mode: int
    acl: dict[int, int] = {}
    size: int = 0
    inline: bytes = b""  # all the data, unless there are blocks
    blocks: list[int] = []

    def encode(self) -> bytes:
        packed = msgspec.msgpack.encode(self)
        return (len(packed).to_bytes(_LENGTH_SIZE) + packed).ljust(BLOCK_SIZE, b"\0")

    @staticmethod
    def decode(block: bytes) -> "Inode":
        end = _LENGTH_SIZE + int.from_bytes(block[:_LENGTH_SIZE])
        return msgspec.msgpack.decode(block[_LENGTH_SIZE:end], type=Inode)


class Change:
    """As a context manager, it is applied unless an error ends it."""

    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._inodes: dict[int, Inode] = {}
        self._written: dict[int, bytes] = {}
        self._allocated: list[int] = []
        self._released: list[int] = []

    def __enter__(self) -> "Change":
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is None:
            try:
                for address, data in self._written.items():
                    self._volume.write(address, data)
            except BaseException:  # such as Ctrl-C: half a change must never reach a checkpoint
                self._volume.failed = True
                raise
        for address in self._released if kind is None else self._allocated:
            self._volume.release(address)

    def inode(self, address: int) -> Inode:
        if address not in self._inodes:
            self._inodes[address] = Inode.decode(self._block(address))
        return self._inodes[address]

    def save(self, address: int) -> None:
        self._written[address] = self._inodes[address].encode()

    def add(self, inode: Inode) -> int:
        address = self._allocate()
        self._inodes[address] = inode
        self.save(address)
        return address

    def remove(self, address: int) -> None:
        self.resize(self.inode(address), 0)
        self._released.append(address)

    def read(self, inode: Inode, offset: int, length: int) -> bytes:
        end = min(inode.size, offset + length)
        if offset >= end or not inode.blocks:
            return inode.inline[offset:end]
        first = offset // BLOCK_SIZE
        data = b"".join(map(self._data, inode.blocks[first : _blocks_for(end)]))
        return data[offset - first * BLOCK_SIZE : end - first * BLOCK_SIZE]

    def write(self, inode: Inode, offset: int, data: bytes) -> None:
        end = offset + len(data)
        self.resize(inode, max(inode.size, end))
        if not inode.blocks:
            inode.inline = inode.inline[:offset] + data + inode.inline[end:]
            return
        while offset < end:
            index, at = divmod(offset, BLOCK_SIZE)
            part, data = data[: BLOCK_SIZE - at], data[BLOCK_SIZE - at :]
            old = self._data(inode.blocks[index]) if len(part) < BLOCK_SIZE else b""
            self._put(inode, index, old[:at] + part + old[at + len(part) :])
            offset += len(part)

    def resize(self, inode: Inode, size: int) -> None:
        if size > MAX_FILE_SIZE:
            raise failure(errno.ENOSPC if inode.is_directory else errno.EFBIG)
        if not inode.blocks and size <= _MAX_INLINE:
            inode.inline = inode.inline[:size].ljust(size, b"\0")
        else:
            count = _blocks_for(size)
            self._released += [address for address in inode.blocks[count:] if address != HOLE]
            inode.blocks = inode.blocks[:count] + [HOLE] * (count - len(inode.blocks))
            if inode.inline:
                self._put(inode, 0, inode.inline)
                inode.inline = b""
            if size < inode.size and size % BLOCK_SIZE and inode.blocks[-1] != HOLE:
                self.clear_tail(inode, size % BLOCK_SIZE)
        inode.size = size

    def clear_tail(self, inode: Inode, keep: int) -> None:
        """What was cut off must read as zeroes if the file grows again."""
        self._put(inode, len(inode.blocks) - 1, self._data(inode.blocks[-1])[:keep])

    def _put(self, inode: Inode, index: int, data: bytes) -> None:
        if inode.blocks[index] == HOLE:
            inode.blocks[index] = self._allocate()
        self._written[inode.blocks[index]] = data.ljust(BLOCK_SIZE, b"\0")

    def _data(self, address: int) -> bytes:
        return bytes(BLOCK_SIZE) if address == HOLE else self._block(address)

    def _block(self, address: int) -> bytes:
        return self._written.get(address) or self._volume.read(address)

    def _allocate(self) -> int:
        self._allocated.append(self._volume.allocate())
        return self._allocated[-1]


def _blocks_for(size: int) -> int:
    return -(-size // BLOCK_SIZE)
