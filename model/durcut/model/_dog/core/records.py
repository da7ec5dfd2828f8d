"""What the trusted store holds: one record for each batch, start and stop, chained by BLAKE2b."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

MARK_SIZE = 8
Kind = Literal["start", "batch", "stop"]


@dataclass(frozen=True, slots=True)
class Record:
    index: int  # its place in the store, from 1
    kind: Kind
    counter: int  # the entries so far, with this batch
    digest: bytes  # covers this batch, and all before it
    marks: bytes = b""  # a short hash of each entry. They locate a fault; `digest` detects it.
    limit: int = 0  # the most entries in one batch of this observer


ORIGIN = Record(0, "stop", 0, bytes(32))  # stands before the first record of every store


def mark(entry: bytes) -> bytes:
    return blake2b(entry, digest_size=MARK_SIZE).digest()


def chain(previous: Record, kind: Kind, content: Sequence[bytes]) -> bytes:
    """No entry holds a line feed, so joining them loses nothing."""
    heading = b"durcut observer 1 %b %d %d\n" % (kind.encode(), previous.index + 1, len(content))
    return blake2b(previous.digest + heading + b"\n".join(content), digest_size=32).digest()


def marks_of(record: Record) -> list[bytes]:
    return [record.marks[at : at + MARK_SIZE] for at in range(0, len(record.marks), MARK_SIZE)]


class MemoryStore:
    def __init__(self) -> None:
        self.records: list[Record] = []

    @property
    def last(self) -> Record:
        return self.records[-1] if self.records else ORIGIN

    def append(self, record: Record) -> bool:
        """The one rule of a trusted store: it takes only the next index."""
        if taken := record.index == self.last.index + 1:
            self.records.append(record)
        return taken
