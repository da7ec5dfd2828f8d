"""The shielded block layer and its keys. Module `Blocks` of the spec.

1. A block is read only if it matches its leaf, and the tree is in trusted memory.
2. A write spares the slot that the last checkpoint names, and a checkpoint spares the last copy
   of the tree. So a crash leaves the last checkpoint whole.
3. After a write that failed, the disk is in doubt, and `failed` is set for good.
"""

import errno
import heapq
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha224
from typing import NamedTuple, Self

from .._rollbaccine.core.cipher import BLANK_HASH, HASH_SIZE, KEY_SIZE, Cipher
from .._rollbaccine.core.table import HashTable, root_of
from .._trusted import Tampered
from .channel import Enclave
from .layout import (
    BLOCK_SIZE,
    LEAF_SIZE,
    LEAVES_PER_PAGE,
    Checkpoint,
    Layout,
    decode_header,
    encode_header,
)
from .storage import RemoteDisk, failure

MAX_KEYS = 8  # as many as fit the checkpoint's sector


class Leaf(NamedTuple):
    """The nonce is the key's number, a bit for the slot, and 87 random bits."""

    seal: bytes  # the nonce and the tag
    digest: bytes

    @property
    def key(self) -> int:
        return self.seal[0]

    @property
    def slot(self) -> int:
        return self.seal[1] & 1


BLANK = Leaf(BLANK_HASH, BLANK_HASH)


class _Tree(HashTable):
    """Leaves in pages, the pages' digests, and a root over those."""

    def __init__(self, leaves: bytes) -> None:
        self.pages: dict[int, bytes] = {}
        super().__init__(layers=1, pages=self.pages, page_size=BLOCK_SIZE)
        self.replace(leaves)

    def root(self) -> bytes:
        return root_of(self._memory)


class Volume:
    """Raises `Tampered`, or `OSError` if the storage node fails."""

    def __init__(
        self, disk: RemoteDisk, enclave: Enclave, checkpoint: Checkpoint, leaves: bytes
    ) -> None:
        self.layout = Layout(checkpoint.blocks)
        self.keys = dict(checkpoint.keys)
        self.failed = False
        self._disk = disk
        self._entropy = enclave.entropy
        self._sealer = enclave.sealer(enclave.sealing_key())
        self._ciphers = {number: Cipher(key, BLOCK_SIZE) for number, key in self.keys.items()}
        self._tree = _Tree(leaves)
        self._copy = checkpoint.copy
        self._copies: list[dict[int, bytes]] = [{}, {}]  # what each is known to hold
        self._committed: dict[int, int] = {}  # the slots to spare, of blocks that have changed
        seals = [leaves[at : at + HASH_SIZE] for at in range(0, len(leaves), LEAF_SIZE)]
        self._free = [at for at in range(checkpoint.blocks) if seals[at] == BLANK_HASH]  # a heap
        self._uses = Counter(seal[0] for seal in seals if seal != BLANK_HASH)

    @classmethod
    def blank(cls, disk: RemoteDisk, enclave: Enclave, size: int) -> Self:
        """Nothing is on the disk until the first checkpoint."""
        layout = Layout.fitting(size)
        start = Checkpoint(layout.blocks, 0, b"", [(1, enclave.entropy(KEY_SIZE))])
        return cls(disk, enclave, start, bytes(layout.tree_pages * LEAVES_PER_PAGE * LEAF_SIZE))

    @classmethod
    def load(cls, disk: RemoteDisk, enclave: Enclave) -> Self:
        disk.flush()  # or a power cut could take back a checkpoint that clients have seen
        checkpoint = decode_header(disk.read(0, BLOCK_SIZE), enclave.sealer(enclave.sealing_key()))
        layout, used = Layout(checkpoint.blocks), LEAVES_PER_PAGE * LEAF_SIZE
        offsets = (layout.tree_page(checkpoint.copy, at) for at in range(layout.tree_pages))
        leaves = b"".join(disk.read(at, BLOCK_SIZE)[:used].ljust(used, b"\0") for at in offsets)
        volume = cls(disk, enclave, checkpoint, leaves)
        if volume._tree.root() != checkpoint.root:
            raise Tampered("the Merkle tree", "it does not match the checkpoint's root")
        volume._copies[checkpoint.copy] = dict(volume._tree.pages)
        return volume

    @property
    def newest_key(self) -> int:
        return next(reversed(self.keys))

    def leaf(self, address: int) -> Leaf:
        both = self._tree.look_up_many(2 * address, 2)
        return Leaf(both[:HASH_SIZE], both[HASH_SIZE:])

    def read(self, address: int) -> bytes:
        leaf = self.leaf(address)
        page = self._disk.read(self.layout.slot(address, leaf.slot), BLOCK_SIZE)
        if (data := self.verified(address, leaf, page)) is None:
            raise Tampered(f"block {address}", "it does not match the Merkle tree")
        return data

    def verified(self, address: int, leaf: Leaf, page: bytes) -> bytes | None:
        # The tag alone would not bind one who has a key that is being rotated out (B3).
        return self.decrypt(address, leaf, page) if sha224(page).digest() == leaf.digest else None

    def decrypt(self, address: int, leaf: Leaf, page: bytes) -> bytes | None:
        cipher = self._ciphers.get(leaf.key)
        return cipher.open(address, leaf.seal, page) if cipher else None

    def write(self, address: int, data: bytes) -> None:
        key, slot, random = self.newest_key, self.slot_for(address), self._entropy(11)
        nonce = bytes([key, random[0] & ~1 | slot]) + random[1:]
        entry = self._ciphers[key].seal(
            address, int.from_bytes(nonce[:4]), int.from_bytes(nonce[4:]), data
        )
        self._set_leaf(address, Leaf(entry.hash, sha224(entry.page).digest()))
        with self._writing():
            self._disk.write(self.layout.slot(address, slot), entry.page)

    def slot_for(self, address: int) -> int:
        return 1 - self._committed.get(address, self.leaf(address).slot)

    def allocate(self) -> int:
        """The caller must write the block, or release it."""
        if not self._free:
            raise failure(errno.ENOSPC)
        return heapq.heappop(self._free)

    def release(self, address: int) -> None:
        self._set_leaf(address, BLANK)
        heapq.heappush(self._free, address)

    def rotate(self) -> None:
        if len(self.keys) == MAX_KEYS:
            raise failure(errno.EBUSY)
        number = min(set(range(1, MAX_KEYS + 1)) - set(self.keys))
        self.keys[number] = self._entropy(KEY_SIZE)
        self._ciphers[number] = Cipher(self.keys[number], BLOCK_SIZE)

    def checkpoint(self) -> None:
        copy, newest = 1 - self._copy, self.newest_key
        keys = [(n, key) for n, key in self.keys.items() if n == newest or self._uses[n]]
        checkpoint = Checkpoint(self.layout.blocks, copy, self._tree.root(), keys)
        with self._writing():
            for number, page in self._tree.pages.items():
                if self._copies[copy].get(number) != page:
                    self._disk.write(self.layout.tree_page(copy, number), page)
            self.barrier()
            self._disk.write(0, encode_header(checkpoint, self._sealer))
            self._disk.flush()
            self._copy, self._copies[copy], self._committed = copy, dict(self._tree.pages), {}
        self.keys = dict(keys)
        self._ciphers = {number: self._ciphers[number] for number in self.keys}

    def barrier(self) -> None:
        """All that a checkpoint names must be durable before it is."""
        self._disk.flush()

    def _set_leaf(self, address: int, leaf: Leaf) -> None:
        old = self.leaf(address)
        self._committed.setdefault(address, old.slot)
        self._uses[old.key] -= 1  # a blank leaf counts under 0, which is no key's number
        self._uses[leaf.key] += 1
        self._tree.store(2 * address, leaf.seal)
        self._tree.store(2 * address + 1, leaf.digest)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.failed = True
            raise
