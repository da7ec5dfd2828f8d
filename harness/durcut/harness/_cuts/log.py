"""A dm-log-writes or blklogwrites log, with the disk that it started from."""

import bisect
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from durcut.checker import HistoryError, _native

from .disk import CHUNK, Disk, opened, split

FLUSH, FUA, DISCARD, MARK, METADATA = 1, 2, 4, 8, 16
END_MARK = "dm-log-writes-end"
_ENDS_EARLY = re.compile("unexpected end|premature eof|incomplete")  # gzip, xz and zstd
_QCOW = b"QFI\xfb"


class Entry(NamedTuple):
    """With both data and FLUSH, the flush comes first."""

    number: int  # from 1
    start: int  # in bytes, on the disk
    end: int
    flags: int
    data_offset: int
    mark: str | None

    @property
    def writes(self) -> bool:
        """A discard is a write of zeros."""
        return self.end > self.start


class Loss(NamedTuple):
    """The bytes of one write that a crash lost."""

    entry: int
    start: int
    end: int

    @staticmethod
    def of(entry: Entry) -> "Loss":
        return Loss(entry.number, entry.start, entry.end)


@dataclass(frozen=True)
class Log:
    file: Disk
    base: Disk | None
    sector: int
    entries: Sequence[Entry]
    truncated: str | None
    has_uncounted: bool

    @cached_property
    def is_from_linux(self) -> bool:
        """Linux counts entries only at a FUA write or a mark, and QEMU logs neither."""
        return any(entry.flags & (FUA | MARK | METADATA) for entry in self.entries)

    @property
    def is_closed(self) -> bool:
        """Is it known to hold every write? QEMU's never is."""
        return bool(self.entries) and self.entries[-1].mark == END_MARK and not self.truncated

    @cached_property
    def reach(self) -> int:
        return max((entry.end for entry in self.entries), default=0)

    @property
    def warnings(self) -> list[str]:
        if self.has_uncounted and not self.is_closed:
            count = f"the superblock counts {len(self.entries):,} entries, and more seem to follow"
            return [f"{count}; they may be left from an earlier log, so they are not used"]
        return [self.truncated] if self.truncated else []

    def error(self, cause: str) -> HistoryError:
        return HistoryError(self.file.name, None, cause)

    def data(self, entry: Entry, start: int, end: int) -> bytes:
        if entry.flags & DISCARD:
            return bytes(end - start)
        shift = entry.data_offset - entry.start
        return self.file.read(start + shift, end + shift)

    def apply(self, disk: Disk, entries: Iterable[Entry], lost: Iterable[Loss] = ()) -> None:
        holes: dict[int, list[Loss]] = {}
        for loss in sorted(lost):
            holes.setdefault(loss.entry, []).append(loss)
        for entry in entries:
            start = entry.start
            for loss in holes.get(entry.number, ()):
                self._apply(disk, entry, start, loss.start)
                start = max(start, loss.end)
            self._apply(disk, entry, start, entry.end)

    def _apply(self, disk: Disk, entry: Entry, start: int, end: int) -> None:
        if entry.flags & DISCARD:
            disk.zero(start, end)
        else:
            for low, high in split(start, end):
                disk.write(low, self.data(entry, low, high))

    def disk_size(self, given: int | None) -> int:
        least = max(self.reach, self.base.size if self.base else 0)
        if given is None and self.base:
            given = self.base.size
        if given is not None and given < least:
            what = "the log writes up to" if given < self.reach else "the base has data up to"
            raise self.error(f"{what} byte {least:,}, and the disk has only {given:,} bytes")
        return least if given is None else given

    def marked(self, name: str) -> list[int]:
        """The numbers of the entries that are this mark."""
        if found := [entry.number for entry in self.entries if entry.mark == name]:
            return found
        marks = [*dict.fromkeys(repr(e.mark) for e in self.entries if e.mark is not None)]
        known = ", ".join(marks if len(marks) <= 12 else [*marks[:6], "...", *marks[-5:]])
        causes = [f"there is no mark {name!r}", f"the log has {known or 'none'}", *self.warnings]
        raise self.error("; ".join(causes))

    def numbered(self, number: int) -> int:
        if number > len(self.entries):
            cause = f"there is no entry {number}, as the log has {len(self.entries)}"
            raise self.error("; ".join([cause, *self.warnings]))
        return number


@contextmanager
def read_log(name: str, base: str | None = None) -> Iterator[Log]:
    """Raises `HistoryError`. A truncated log is read as far as it is whole."""
    with ExitStack() as stack:
        file = stack.enter_context(opened(name))
        try:
            sector, found, truncated, has_uncounted = _native.read_write_log(file.path)
        except OSError as error:
            raise HistoryError(name, None, file.damage or str(error)) from None
        # What precedes an early end is sound. After a failed checksum, no byte is.
        if file.damage and not (truncated and _ENDS_EARLY.search(file.damage)):
            raise HistoryError(name, None, file.damage)
        if sector > CHUNK:
            raise HistoryError(name, None, f"its sectors of {sector:,} bytes are larger than 64K")
        entries = [
            Entry(number, start, start + length, flags, data, _text(mark))
            for number, start, length, flags, data, mark in found
        ]
        if file.damage:
            truncated = f"{truncated}, as {file.damage}"
        start_image = None if base is None else stack.enter_context(opened(base))
        log = Log(file, start_image, sector, entries, truncated, has_uncounted)
        if start_image:
            refuse_unless_raw(start_image, log)
        yield log


def refuse_unless_raw(image: Disk, log: Log) -> None:
    if image.damage:
        raise HistoryError(image.name, None, image.damage)
    head = image.read(0, 8)
    # blklogwrites can sit below qcow2, and then the qcow2 file is the disk.
    logged = (log.data(entry, 0, 8) for entry in log.entries if entry.writes and not entry.start)
    if head.startswith(_QCOW) and head not in logged:
        cause = "this is a qcow2 file; convert it with `qemu-img convert -O raw`"
        raise HistoryError(image.name, None, cause)
    if head == log.file.read(0, 8) and head not in logged:
        raise HistoryError(image.name, None, "this is a log, not a disk image")


def stretches(entries: Sequence[Entry], size: int) -> Iterator[tuple[int, int, list[Entry]]]:
    """The disk, divided wherever a write starts or ends, with the writes to each part in order."""
    edges = sorted((at, entry) for entry in entries if entry.writes for at in entry[1:3])
    writes: list[Entry] = []
    start = 0
    for at, entry in edges:
        if start < at:
            yield start, at, writes
            start = at
        if at == entry.start:
            bisect.insort(writes, entry)
        else:
            del writes[bisect.bisect_left(writes, entry)]
    yield start, size, writes


def _text(mark: bytes | None) -> str | None:
    return None if mark is None else os.fsdecode(mark.partition(b"\0")[0])
