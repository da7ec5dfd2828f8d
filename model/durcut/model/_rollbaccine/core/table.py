"""A node's hashes, one for each block: modules `HashTable` and `Merkle` of the spec.

With no layers on disk they are all in trusted memory. With L layers, they and the L - 1 layers of
digests above them are pages that the attacker can change, and memory holds the digests of the top
pages only.
"""

from collections.abc import Iterator
from hashlib import sha256
from typing import Protocol

from .cipher import HASH_SIZE, IntegrityError

_DIGEST_SIZE = 32


def root_of(hashes: bytes | bytearray) -> bytes:
    """What an orderly stop records. It does not depend on the layers, so they may change."""
    return sha256(hashes).digest()


class Pages(Protocol):
    """Numbered pages of untrusted storage. A dict will do."""

    def __getitem__(self, number: int, /) -> bytes: ...
    def __setitem__(self, number: int, page: bytes, /) -> None: ...


class HashTable:
    """Raises `IntegrityError` rather than return, or build on, a hash that was not stored."""

    def __init__(self, layers: int = 0, pages: Pages | None = None, page_size: int = 4096) -> None:
        self._pages: Pages = {} if pages is None else pages
        self._page_size = page_size
        # The size of an item in each layer, from the hashes up. The last layer is in memory.
        self._sizes = [HASH_SIZE] + [_DIGEST_SIZE] * layers
        self._fanouts = [page_size // size for size in self._sizes[:-1]]
        self._first_pages: list[int] = []
        self._memory = bytearray()

    def replace(self, hashes: bytes | bytearray) -> None:
        self._first_pages = []
        items, number = hashes, 0
        for size, fanout in zip(self._sizes, self._fanouts, strict=False):
            self._first_pages.append(number)
            digests = bytearray()
            for at in range(0, len(items), size * fanout):
                page = bytes(items[at : at + size * fanout]).ljust(self._page_size, b"\0")
                self._pages[number] = page
                digests += sha256(page).digest()
                number += 1
            items = digests
        self._memory = bytearray(items)

    def look_up(self, block: int) -> bytes:
        if not self._fanouts:
            return bytes(self._memory[block * HASH_SIZE : (block + 1) * HASH_SIZE])
        _, page, at = self._descend(block)[0]
        return page[at : at + HASH_SIZE]

    def look_up_many(self, first: int, count: int) -> bytes:
        if not self._fanouts:
            return bytes(self._memory[first * HASH_SIZE : (first + count) * HASH_SIZE])
        return b"".join(self._runs(first, first + count))

    def store(self, block: int, hash: bytes) -> None:
        if not self._fanouts:
            self._memory[block * HASH_SIZE : (block + 1) * HASH_SIZE] = hash
            return
        # The siblings come from the pages just verified. To read them again would be to sign
        # whatever the attacker has put there since.
        item, place = hash, block
        for layer, (number, page, at) in enumerate(self._descend(block)):
            page = page[:at] + item + page[at + len(item) :]
            self._pages[number] = page
            item, place = sha256(page).digest(), place // self._fanouts[layer]
        self._memory[place * len(item) : (place + 1) * len(item)] = item

    def _runs(self, block: int, end: int) -> Iterator[bytes]:
        while block < end:
            _, page, at = self._descend(block)[0]
            count = min(end - block, self._fanouts[0] - block % self._fanouts[0])
            yield page[at : at + count * HASH_SIZE]
            block += count

    def _descend(self, block: int) -> list[tuple[int, bytes, int]]:
        """For each layer on disk, lowest first: a page's number, the page, the item's offset."""
        places = [block]
        for fanout in self._fanouts:
            places.append(places[-1] // fanout)
        trusted = bytes(self._memory[places[-1] * _DIGEST_SIZE : (places[-1] + 1) * _DIGEST_SIZE])
        path = []
        for layer in reversed(range(len(self._fanouts))):
            number = self._first_pages[layer] + places[layer + 1]
            page = self._pages[number]
            if not self.verifies(page, trusted, layer):
                raise IntegrityError(f"page {number} of the Merkle tree fails its integrity check")
            at = places[layer] % self._fanouts[layer] * self._sizes[layer]
            trusted = page[at : at + _DIGEST_SIZE]
            path.append((number, page, at))
        return path[::-1]

    def verifies(self, page: bytes, trusted: bytes, layer: int) -> bool:
        return sha256(page).digest() == trusted
