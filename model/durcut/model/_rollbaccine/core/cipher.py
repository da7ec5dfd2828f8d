"""Turns a block into a page for the untrusted disk, and a hash for trusted memory.

The hash is AES-GCM's nonce and tag. The nonce is the write's ballot and index, which no other write
ever has: a ballot has one primary, and its index only rises (R10). The block's address is the
associated data, so a page is good nowhere else.
"""

import hashlib
from struct import Struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .messages import Entry

_NONCE = Struct(">IQ")
_ADDRESS = Struct(">Q")
_TAG_SIZE = 16

KEY_SIZE = 32
NONCE_SIZE = _NONCE.size
HASH_SIZE = NONCE_SIZE + _TAG_SIZE
# That of a block never written, or trimmed: its page must be all zeroes. No write has ballot 0.
BLANK_HASH = bytes(HASH_SIZE)


class IntegrityError(Exception):
    """Something read from the untrusted disk is not what was written there."""


class Cipher:
    def __init__(self, key: bytes, block_size: int) -> None:
        self._gcm = AESGCM(key)
        self._label_key = hashlib.blake2b(key=key, person=b"durcut label").digest()
        self.zeroes = bytes(block_size)

    def seal(self, block: int, ballot: int, write_index: int, data: bytes | None) -> Entry:
        """None makes the block blank again."""
        if data is None:
            return Entry(block, BLANK_HASH, self.zeroes)
        nonce = _NONCE.pack(ballot, write_index)
        sealed = self._gcm.encrypt(nonce, data, _ADDRESS.pack(block))
        return Entry(block, nonce + sealed[-_TAG_SIZE:], sealed[:-_TAG_SIZE])

    def open(self, block: int, hash: bytes, page: bytes) -> bytes | None:
        """The block's data, or None if this is not the page that the hash stands for."""
        if hash == BLANK_HASH:
            return page if page == self.zeroes else None
        nonce, tag = hash[:NONCE_SIZE], hash[NONCE_SIZE:]
        try:
            return self._gcm.decrypt(nonce, page + tag, _ADDRESS.pack(block))
        except InvalidTag:
            return None

    def label(self, data: bytes | None) -> str:
        """Names data in a protocol log. Without the key it shows only which blocks are equal."""
        if data is None or data == self.zeroes:
            return "0"
        return hashlib.blake2b(data, key=self._label_key, digest_size=8).hexdigest()
