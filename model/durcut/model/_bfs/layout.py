"""Where things are on the device: a header, two copies of the tree, two slots for each block."""

from dataclasses import dataclass

import msgspec

from .._rollbaccine.core.cipher import HASH_SIZE
from .._trusted import Sealer, StorageError, Tampered

BLOCK_SIZE = 4096
SECTOR_SIZE = 512
VERSION = 1
MAGIC = b"durcut bfs "

# A leaf is two items of the replicator's hash table: GCM's nonce and tag, and the page's SHA-224.
LEAF_SIZE = 2 * HASH_SIZE
LEAVES_PER_PAGE = BLOCK_SIZE // LEAF_SIZE
MIN_SIZE = 16 * BLOCK_SIZE

_TITLE = b"%s%d\n" % (MAGIC, VERSION)
_LENGTH_SIZE = 2


@dataclass(frozen=True)
class Layout:
    blocks: int

    @classmethod
    def fitting(cls, size: int) -> "Layout":
        if size < MIN_SIZE:
            raise StorageError(f"the device has {size} bytes, and BFS needs at least {MIN_SIZE}")
        per_copy = (size // BLOCK_SIZE - 1) // 2
        return cls(per_copy * LEAVES_PER_PAGE // (LEAVES_PER_PAGE + 1))

    @property
    def tree_pages(self) -> int:
        return -(-self.blocks // LEAVES_PER_PAGE)

    @property
    def size(self) -> int:
        return self.slot(self.blocks, 0)

    def tree_page(self, copy: int, number: int) -> int:
        return (1 + copy * self.tree_pages + number) * BLOCK_SIZE

    def slot(self, address: int, slot: int) -> int:
        return (1 + 2 * self.tree_pages + 2 * address + slot) * BLOCK_SIZE


class Checkpoint(msgspec.Struct, array_like=True, frozen=True):
    """It fits one sector, so a crash leaves the old one or the new one."""

    blocks: int
    copy: int  # of the tree
    root: bytes
    keys: list[tuple[int, bytes]]  # by number, the newest last


def encode_header(checkpoint: Checkpoint, sealer: Sealer) -> bytes:
    sealed = sealer.seal(msgspec.msgpack.encode(checkpoint), _TITLE)
    sector = _TITLE + len(sealed).to_bytes(_LENGTH_SIZE) + sealed
    assert len(sector) <= SECTOR_SIZE
    return sector.ljust(BLOCK_SIZE, b"\0")


def decode_header(header: bytes, sealer: Sealer) -> Checkpoint:
    title, _, rest = header.partition(b"\n")
    version = title.removeprefix(MAGIC)
    if not title.startswith(MAGIC) or not version.isdigit() or len(version) > 9:
        raise StorageError("the device holds no BFS file system")
    if int(version) != VERSION:
        raise StorageError(
            f"the device has format version {int(version)}, and this durcut reads only {VERSION}; "
            "it was left alone"
        )
    sealed = rest[_LENGTH_SIZE:][: int.from_bytes(rest[:_LENGTH_SIZE])]
    try:
        plain = sealer.open(sealed, _TITLE, "the checkpoint")
    except Tampered:
        raise Tampered("the checkpoint", "it was not sealed with this trusted folder") from None
    return msgspec.msgpack.decode(plain, type=Checkpoint)
