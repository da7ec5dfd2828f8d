"""Ties a folder to its counters. With others, recovery could cut off the WAL as unstable."""

import os
from pathlib import Path

from .._trusted import AuthenticatedLog, Counters, Folder, Sealer, Storage, StorageError, Tampered
from .._trusted.log import VERSION
from .core import WAL

_IDENTITY = "identity"
_FORMAT = b"durcut counters store 1\n"


def open_folder(folder: Path, key: bytes, counters: Counters, counters_path: Path) -> Storage:
    """Makes a store there if the counters know of none. An error leaves all files as they are."""
    counter = counters[_IDENTITY]
    if counter.stable and not os.path.exists(folder):
        raise Tampered(f"folder {folder}", f"it is missing, but {counters_path} knows of a store")
    storage = Storage(Folder(folder))
    if not counter.stable and not _is_unused(storage):
        raise StorageError(
            f"{folder} is not empty, and {counters_path} knows of no store: "
            "name the store's own counters, or an empty folder"
        )
    log = AuthenticatedLog(storage, _IDENTITY, counter, Sealer(key, counters.nonce))
    if not (entries := log.recover()):
        counter.wait(log.append(_FORMAT + os.urandom(16)))
    elif not entries[0].startswith(_FORMAT):
        raise StorageError(f"{folder} is not a key-value store of version 1")
    if not counters[WAL].stable and not storage.exists(WAL):
        storage.replace(WAL, b"")  # tells a store without commits from one that was never finished
    return storage


def _is_unused(storage: Storage) -> bool:
    """A crash while a store is made leaves at most its identity, or the start of it."""
    first_byte = storage.read(_IDENTITY, 0, 1)
    return {*storage.names()} <= {_IDENTITY} and first_byte in (b"", bytes([VERSION]))
