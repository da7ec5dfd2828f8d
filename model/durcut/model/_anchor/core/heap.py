"""The pool's file, which stands for persistent memory: stores go in place, and may tear.

It holds the mark that a redo is in progress, a header for each object, and their blocks. Each of
the three parts, and each block, starts on a cache line of its own.
"""

from ..._trusted import LINE_SIZE, OVERHEAD, Storage
from .entries import Geometry

FILE = "pool"
_WORD = 8


def _padded(size: int) -> int:
    return -(-size // LINE_SIZE) * LINE_SIZE


class Layout:
    """Where each part is, as a slice of the file."""

    mark = slice(0, _WORD)

    def __init__(self, geometry: Geometry) -> None:
        self.headers = slice(LINE_SIZE, LINE_SIZE + geometry.objects * _WORD)
        self._block_size = geometry.object_size + OVERHEAD

    def header(self, oid: int) -> slice:
        start = self.headers.start + oid * _WORD
        return slice(start, start + _WORD)

    def block(self, oid: int) -> slice:
        start = _padded(self.headers.stop) + oid * _padded(self._block_size)
        return slice(start, start + self._block_size)


class Heap:
    def __init__(self, storage: Storage, geometry: Geometry) -> None:
        self.geometry = geometry
        self.flushed = True
        self._storage, self._layout = storage, Layout(geometry)

    def redoing(self) -> bool:
        return any(self._load(self._layout.mark))

    def used(self) -> set[int]:
        words = self._load(self._layout.headers)
        return {at // _WORD for at in range(0, len(words), _WORD) if any(words[at : at + _WORD])}

    def image(self, oid: int, size: int) -> bytes:
        return self._storage.read(FILE, self._layout.block(oid).start, size)

    def store_redoing(self, redoing: bool) -> None:
        self._store(self._layout.mark, redoing.to_bytes(_WORD, "little"))

    def store_used(self, oid: int, used: bool) -> None:
        self._store(self._layout.header(oid), used.to_bytes(_WORD, "little"))

    def store_image(self, oid: int, image: bytes) -> None:
        self._store(self._layout.block(oid), image)

    def flush(self) -> None:
        self._storage.flush(FILE)
        self.flushed = True

    def _load(self, part: slice) -> bytes:
        return self._storage.read(FILE, part.start, part.stop - part.start)

    def _store(self, part: slice, data: bytes) -> None:
        self.flushed = False
        self._storage.write(FILE, part.start, data)
