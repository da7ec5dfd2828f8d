"""The data that the probe writes: each sector says which write it is from."""

import hashlib
from functools import lru_cache
from struct import Struct

from .._record.journal import SECTOR, digest

_MAGIC = b"durcut\0\0"
_LABEL = Struct(">8sII")  # magic, write, sector within the write


class Payloads:
    """`salt` keeps this run's data apart from what an earlier run with the same seed left."""

    def __init__(self, salt: bytes) -> None:
        self.recognised = 0  # how often `name` has met a sector of ours
        self._salt = salt
        self._writes = 0
        self._sector = lru_cache(maxsize=1)(self._make_sector)  # filler repeats its sector

    def fresh(self, length: int) -> bytes:
        self._writes += 1
        return b"".join(self._sector(self._writes, index) for index in range(length // SECTOR))

    def filler(self, length: int) -> bytes:
        return self.fresh(SECTOR) * (length // SECTOR)

    def name(self, sector: bytes) -> str:
        """`w7.2` for the third sector of the seventh write, bit for bit; else a digest."""
        _, write, index = _LABEL.unpack_from(sector)
        if sector != self._sector(write, index):
            return digest(sector)
        self.recognised += 1
        return f"w{write}.{index}"

    def _make_sector(self, write: int, index: int) -> bytes:
        label = _LABEL.pack(_MAGIC, write, index)
        return label + hashlib.shake_128(self._salt + label).digest(SECTOR - len(label))


def write_named(name: str) -> int | None:
    """The number of the write that a sector's name tells of. A digest has no `w`."""
    return int(name[1:].partition(".")[0]) if name.startswith("w") else None
