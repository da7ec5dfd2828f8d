"""Whoever has a GCM key can change a ciphertext and keep its tag, since GHASH is linear."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_WIDTH = 16
_POLYNOMIAL = 0xE1 << 120


def with_same_tag(key: bytes, page: bytes, old: bytes, new: bytes) -> bytes:
    """`page` encrypts `old`. The result starts with `new`, and then has 16 bytes of noise."""
    hash_key = int.from_bytes(
        Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(bytes(_WIDTH))
    )
    end = -(-len(new) // _WIDTH) * _WIDTH
    change = _xor(old[:end], new.ljust(end, b"\0"))
    drift = 0
    for at in range(0, end, _WIDTH):
        drift = _multiply(drift ^ int.from_bytes(change[at : at + _WIDTH]), hash_key)
    return _xor(page, (change + drift.to_bytes(_WIDTH)).ljust(len(page), b"\0"))


def _xor(a: bytes, b: bytes) -> bytes:
    return (int.from_bytes(a) ^ int.from_bytes(b)).to_bytes(len(a))


def _multiply(x: int, y: int) -> int:
    """In GCM's field, where the first bit is the lowest power."""
    product = 0
    for bit in reversed(range(128)):
        if x >> bit & 1:
            product ^= y
        y = y >> 1 ^ (_POLYNOMIAL if y & 1 else 0)
    return product
