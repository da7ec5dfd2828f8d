"""Builds crash images, and knows one that it has built before."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .disk import CHUNK, Disk, created
from .log import Entry, Log
from .windows import Cut


class Builder:
    """Keeps the disk as of the last flush, so it takes cuts in the log's order only."""

    def __init__(self, log: Log, settled: Disk, folder: Path) -> None:
        self._log = log
        self._settled = settled
        self._folder = folder
        self._done = 0
        self._fingerprint = 0  # of the difference from the base

    @contextmanager
    def build(self, cut: Cut) -> Iterator[tuple[Path, int]]:
        """The image, in a folder of its own, and a number that differs for different content."""
        assert cut.window.settled >= self._done
        flushed = self._log.entries[self._done : cut.window.settled]
        self._fingerprint ^= _fingerprint(self._settled, flushed)
        self._log.apply(self._settled, flushed)
        self._fingerprint ^= _fingerprint(self._settled, flushed)
        self._done = cut.window.settled

        recent = self._log.entries[self._done : cut.end]
        path = self._folder / "crash.img"
        self._folder.mkdir()
        try:
            with created(path, self._settled.size, self._settled) as image:
                self._log.apply(image, recent, cut.lost)
                change = _fingerprint(self._settled, recent) ^ _fingerprint(image, recent)
            yield path, self._fingerprint ^ change
        finally:
            shutil.rmtree(self._folder)


def _fingerprint(disk: Disk, entries: Sequence[Entry]) -> int:
    """The exclusive or of a digest of each chunk that the entries touch."""
    total = done = 0
    for start, end in sorted((e.start - e.start % CHUNK, e.end + -e.end % CHUNK) for e in entries):
        for at, data in disk.filled(max(start, done), end):
            total ^= int.from_bytes(hashlib.sha256(at.to_bytes(8) + data).digest())
        done = max(done, end)
    return total
