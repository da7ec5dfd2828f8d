"""A record as both stores keep it: one line of JSON, with a version and a checksum."""

from codecs import BOM_UTF8
from zlib import crc32

import msgspec

from .core.records import MARK_SIZE, Kind, Record
from .errors import ObserverError

VERSION = 1
OPENING = b'{"durcut_store":'


class _Versioned(msgspec.Struct):
    durcut_store: int


class _Stored(_Versioned):
    index: int
    kind: Kind
    counter: int
    digest: bytes
    marks: bytes
    limit: int
    crc32: int  # so that damage to the store is not blamed on the trace


_DECODER = msgspec.json.Decoder(_Stored)


def encode(record: Record) -> bytes:
    fields = (record.index, record.kind, record.counter, record.digest, record.marks, record.limit)
    return msgspec.json.encode(_Stored(VERSION, *fields, _checksum(record)))


def decode(data: bytes, previous: Record, store: object) -> Record:
    """The record that follows `previous`."""
    data = data.removeprefix(BOM_UTF8)
    try:
        stored = _DECODER.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise _refusal(data, previous, store) from None
    record = Record(
        stored.index, stored.kind, stored.counter, stored.digest, stored.marks, stored.limit
    )
    if (
        stored.durcut_store != VERSION
        or stored.crc32 != _checksum(record)
        or record.index != previous.index + 1
        or len(record.marks) != MARK_SIZE * (record.counter - previous.counter)
    ):
        raise _refusal(data, previous, store)
    return record


def damaged(store: object, index: int) -> ObserverError:
    return ObserverError(f"{store} is damaged at record {index}, so it vouches for nothing")


def _refusal(data: bytes, previous: Record, store: object) -> ObserverError:
    try:
        version = msgspec.json.decode(data, type=_Versioned).durcut_store
    except (msgspec.DecodeError, UnicodeDecodeError):
        if not previous.index and not data.startswith(OPENING):
            return ObserverError(f"{store} holds something other than an observer's records")
        version = VERSION
    if version > VERSION:
        return ObserverError(
            f"{store} has format version {version}, and this durcut reads only {VERSION}"
        )
    return damaged(store, previous.index + 1)


def _checksum(record: Record) -> int:
    numbers = b"%d %b %d %d " % (record.index, record.kind.encode(), record.counter, record.limit)
    return crc32(numbers + record.digest + record.marks)
