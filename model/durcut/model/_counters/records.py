"""What the WAL holds, and which of it recovery applies."""

from collections.abc import Sequence

import msgspec

from .._trusted import StorageError

Writes = dict[str, bytes | None]  # None deletes the key


class Committed(msgspec.Struct, tag="commit/1", array_like=True):
    timestamp: int
    writes: Writes


class Mark(msgspec.Struct, tag="mark/1", array_like=True):
    """A recovery discarded every earlier record with a timestamp above this one (C2)."""

    timestamp: int


Record = Committed | Mark
_DECODER: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(Record)


def encode(record: Record) -> bytes:
    return msgspec.msgpack.encode(record)


def decode(payload: bytes) -> Record:
    try:
        return _DECODER.decode(payload)
    except msgspec.DecodeError as error:  # it is authentic, so another version wrote it
        raise StorageError(f"the WAL has a record of an unknown format: {error}") from None


def standing(records: Sequence[Record]) -> list[tuple[int, Committed]]:
    """The commits that no mark voids, with their WAL ids, in the order of their timestamps."""
    commits = []
    ceiling: int | None = None  # the lowest of the later marks
    for id, record in reversed(list(enumerate(records, start=1))):
        if ceiling is not None and record.timestamp > ceiling:
            continue
        if isinstance(record, Mark):
            ceiling = record.timestamp
        else:
            commits.append((id, record))
    return sorted(commits, key=lambda commit: (commit[1].timestamp, commit[0]))
