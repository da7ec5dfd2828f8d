"""A disk with a write cache, which fails, lies or loses power when it is told to."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..._trusted import Crash
from ..devices import MemoryDevice
from ..layout import BLOCK_SIZE, Layout
from ..storage import failure
from .choices import Outcome


class CachingDisk(MemoryDevice):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.unflushed: dict[int, bytes] = {}  # by offset, what a power cut can bring back
        self.fuse: int | None = None  # how many more calls there is power for
        self._outcome = Outcome()
        self._answer: bytes | None = None
        self._first_slot = Layout.fitting(size).slot(0, 0)

    @contextmanager
    def acting(
        self, outcome: Outcome, fuse: int | None, answer: bytes | None = None
    ) -> Iterator[None]:
        self._outcome, self.fuse, self._answer = outcome, fuse, answer
        try:
            yield
        finally:
            self._outcome, self.fuse, self._answer = Outcome(), None, None

    def read(self, offset: int, length: int) -> bytes:
        self._call(lambda: None, is_last=True)
        return super().read(offset, length) if self._answer is None else self._answer

    def write(self, offset: int, data: bytes) -> None:
        def perform() -> None:
            self.unflushed.setdefault(offset, self.block(offset))
            MemoryDevice.write(self, offset, data)

        self._call(perform, is_last=offset >= self._first_slot)

    def flush(self) -> None:
        self._call(self.unflushed.clear, is_last=0 in self.unflushed)

    def block(self, offset: int) -> bytes:
        return bytes(self.data[offset : offset + BLOCK_SIZE])

    def lose_power(self, luck: int) -> list[int]:
        """The offsets of the writes that are not whole any more."""
        damaged = []
        for offset, old in sorted(self.unflushed.items()):
            luck, fate = divmod(luck, 3)
            if fate:
                kept = 0 if fate == 1 else BLOCK_SIZE // 2
                self.data[offset + kept : offset + BLOCK_SIZE] = old[kept:]
                damaged.append(offset)
        self.unflushed.clear()
        return damaged

    def _call(self, perform: Callable[[], None], is_last: bool) -> None:
        """A step that is done and fails all the same does so at its last call."""
        if self.fuse == 0:
            raise Crash
        if self.fuse:
            self.fuse -= 1
        if self._outcome.done:
            perform()
        if self._outcome.fails and (is_last or not self._outcome.done):
            raise failure(errno.ENOENT)
