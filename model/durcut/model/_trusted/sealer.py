"""AES-GCM for what leaves the enclave. Sealed data is the nonce, the ciphertext and the tag."""

import hashlib
from collections.abc import Callable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .errors import Tampered

NONCE_SIZE = 12
OVERHEAD = NONCE_SIZE + 16


class Sealer:
    def __init__(self, key: bytes, nonce: Callable[[], bytes]) -> None:
        if len(key) not in (16, 24, 32):
            raise ValueError(f"a key has 16, 24 or 32 bytes, not {len(key)}")
        self._gcm = AESGCM(key)
        self._nonce = nonce
        self._fingerprint_key = hashlib.blake2b(key=key, person=b"durcut digest").digest()

    def seal(self, data: bytes, context: bytes) -> bytes:
        """The result opens only with the same context, which should say where it belongs."""
        nonce = self._nonce()
        return nonce + self._gcm.encrypt(nonce, data, context)

    def open(self, sealed: bytes, context: bytes, place: str) -> bytes:
        """`place` names the data in the error."""
        if len(sealed) < OVERHEAD:
            raise Tampered(place, "it is cut short")
        try:
            return self._gcm.decrypt(sealed[:NONCE_SIZE], sealed[NONCE_SIZE:], context)
        except InvalidTag:
            raise Tampered(place, "it was not sealed for this place with this key") from None

    def fingerprint(self, data: bytes) -> bytes:
        """A hash that tells nothing of the data to one who lacks the key."""
        return hashlib.blake2b(data, key=self._fingerprint_key, digest_size=16).digest()
