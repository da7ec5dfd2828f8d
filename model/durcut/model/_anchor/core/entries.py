"""The payloads of the logs' entries, in MessagePack. The fields' names are a stored format."""

from typing import Literal

import msgspec

from ..._trusted import Mark, StorageError


class Hash(msgspec.Struct, frozen=True):
    """What the index knows of an object: its sealed image's size, and AES-GCM tag."""

    size: int
    tag: bytes


class Geometry(msgspec.Struct, frozen=True):
    objects: int
    object_size: int


class _Entry(msgspec.Struct, frozen=True, tag_field="kind"):
    pass


class TxStart(_Entry, frozen=True, tag="start"):
    undo: Mark
    redo: Mark


class TxObject(_Entry, frozen=True, tag="object"):
    object: int
    hash: Hash | None  # None: it is freed


class TxCommit(_Entry, frozen=True, tag="commit"):
    pass


class TxFinish(_Entry, frozen=True, tag="finish"):
    pass


class TxUndone(_Entry, frozen=True, tag="undone"):
    pass


class Copied(_Entry, frozen=True, tag="copy"):
    object: int
    hash: Hash | None


class Snapshot(_Entry, frozen=True, tag="snapshot"):
    """In the undo log."""

    object: int
    image: bytes


class HeaderChanges(_Entry, frozen=True, tag="headers"):
    """In the redo log."""

    allocated: list[int]
    freed: list[int]


class Naming(_Entry, frozen=True, tag="naming"):
    """In the directory. It carries the version of the whole pool's format."""

    version: Literal[1]
    geometry: Geometry
    manifest: str
    base: Mark
    # Only in the first. Without it another pool's counters would fit this directory, and cut it.
    identity: bytes = b""


ManifestEntry = TxStart | TxObject | TxCommit | TxFinish | TxUndone | Copied
Entry = ManifestEntry | Snapshot | HeaderChanges | Naming

_DECODER = msgspec.msgpack.Decoder(Entry)


def encode(entry: Entry) -> bytes:
    return msgspec.msgpack.encode(entry)


def decode(payload: bytes) -> Entry:
    """The payload is authentic, so one that does not parse is no attack."""
    try:
        entry: Entry = _DECODER.decode(payload)
    except msgspec.DecodeError as error:
        raise StorageError(f"the pool's format is not version 1: {error}") from None
    return entry
