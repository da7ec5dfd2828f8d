"""The trusted stores: a file, or etcd. Each holds one trace's records, and takes only the next."""

import fcntl
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote

from .._etcd import Etcd, EtcdError
from .._files import sync, write_all
from .core.records import ORIGIN, Record
from .encoding import OPENING, damaged, decode, encode
from .errors import ObserverError, failing_to

_LONGEST_RECORD = 1 << 20
_PAGE = 1000


class Store(Protocol):
    def records(self) -> Iterator[Record]:
        """All that it holds at the time of the call, read as they are needed."""

    def append(self, record: Record) -> bool:
        """Durably, if its index is the next. After an `ObserverError` it may have happened."""

    def close(self) -> None: ...


class FileStore:
    """The embedded store: a file that is only appended to, and is made by its first record."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._descriptor: int | None = None
        self._last = ORIGIN
        self._size = 0  # up to the end of `_last`

    def __str__(self) -> str:
        return f"the trusted store {self.path}"

    def records(self) -> Iterator[Record]:
        with failing_to(f"read {self}"):
            if not self.path.exists():
                return iter(())
            if not self.path.is_file():
                raise ObserverError(f"{self} is not a regular file")
            return (record for record, _ in self._scan(self.path.stat().st_size))

    def append(self, record: Record) -> bool:
        with failing_to(f"write {self}"):
            if self._descriptor is None:
                self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o644)
                sync(self.path.resolve().parent)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            try:
                return self._append(self._descriptor, record)
            finally:
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor, self._last, self._size = None, ORIGIN, 0

    def _append(self, descriptor: int, record: Record) -> bool:
        status = os.fstat(descriptor)
        if not status.st_nlink:
            raise ObserverError(f"{self} was deleted or replaced")
        line = encode(record) + b"\n"
        if status.st_size != self._size:
            self._last, self._size = ORIGIN, 0
            for found in self._scan(status.st_size):
                self._last, self._size = found
            os.ftruncate(descriptor, self._size)
            if self._size and os.pread(descriptor, 1, self._size - 1) != b"\n":
                line = b"\n" + line
        if record.index != self._last.index + 1:
            return False
        write_all(descriptor, line)
        os.fdatasync(descriptor)
        self._last, self._size = record, self._size + len(line)
        return True

    def _scan(self, size: int) -> Iterator[tuple[Record, int]]:
        """Each record in the first `size` bytes, and where it ends."""
        record, end = ORIGIN, 0
        with failing_to(f"read {self}"), open(self.path, "rb") as file:
            while line := file.readline(min(size - end, _LONGEST_RECORD)):
                end += len(line)
                if line.isspace():
                    continue
                try:
                    record = decode(line, record, self)
                except ObserverError:
                    if end == size and _is_torn(line, record):
                        return  # it was never acknowledged
                    raise
                yield record, end


def _is_torn(line: bytes, previous: Record) -> bool:
    """A part of one record. More than that is damage, and must not be cut off."""
    written = line.rstrip(b"\0")
    is_ours = OPENING.startswith(written[: len(OPENING)]) and bool(written or previous.index)
    return is_ours and b"}" not in written[:-1] and not line.endswith((b"\n", b"}"))


class EtcdStore:
    """One key for each record, under `durcut/audit/NAME/`."""

    def __init__(self, urls: str, name: str) -> None:
        try:
            self._etcd = Etcd(urls, keep_alive=True)
        except ValueError as error:
            raise ObserverError(str(error)) from None
        self._prefix = f"durcut/audit/{quote(os.fsencode(name), safe='')}/"
        self._place = f"the trusted store {name!r} of etcd at {urls}"

    def __str__(self) -> str:
        return self._place

    def records(self) -> Iterator[Record]:
        return self._read(int(self._range(1, 10**19, count_only=True).get("count", 0)))

    def append(self, record: Record) -> bool:
        key, value = self._key(record.index), b64encode(encode(record)).decode()
        conditions = [{"key": key, "target": "VERSION", "result": "EQUAL", "version": "0"}]
        if record.index > 1:
            before = self._key(record.index - 1)
            conditions += [
                {"key": before, "target": "VERSION", "result": "GREATER", "version": "0"}
            ]
        put = {"request_put": {"key": key, "value": value}}
        if self._post("txn", {"compare": conditions, "success": [put]}).get("succeeded"):
            return True
        # An earlier try may have lost only its answer. No other observer makes the same record.
        found = self._post("range", {"key": key}).get("kvs", [])
        return [pair.get("value") for pair in found] == [value]

    def close(self) -> None:
        self._etcd.close()

    def _read(self, count: int) -> Iterator[Record]:
        record = ORIGIN
        while record.index < count:
            end = min(record.index + _PAGE, count)
            for pair in self._range(record.index + 1, end + 1).get("kvs", []):
                yield (record := decode(b64decode(pair.get("value", "")), record, self))
            if record.index != end:
                raise damaged(self, record.index + 1)

    def _key(self, index: int) -> str:
        return b64encode(f"{self._prefix}{index:020}".encode()).decode()

    def _range(self, start: int, end: int, **options: object) -> dict[str, Any]:
        return self._post("range", {"key": self._key(start), "range_end": self._key(end)} | options)

    def _post(self, method: str, request: object) -> dict[str, Any]:
        try:
            answer = self._etcd.post(method, request)
        except EtcdError as error:
            raise ObserverError(f"cannot reach {self}: {error}") from None
        if "header" not in answer:
            raise ObserverError(f"cannot reach {self}: the answer is not etcd's")
        return answer
