"""Counters for real use. A file stands for the hardware, and a delay for its slow write."""

import fcntl
import math
import os
from pathlib import Path
from threading import Thread
from typing import Literal, Self

import msgspec

from .._files import replace_file
from .counter import Counter, Counters, Hardware, Mark
from .errors import StorageError
from .media import reported
from .sealer import NONCE_SIZE


class _Stored(msgspec.Struct):
    format: Literal["durcut-counters"]
    version: Literal[1]
    counters: dict[str, Mark]


class PersistentCounters(Counters):
    """All increments made before a write begins are stable `delay` seconds later, together.

    Whoever can put back an old copy of the file can roll back all that it protects.
    """

    def __init__(self, path: str | os.PathLike[str], delay: float = 0.06) -> None:
        if not 0 <= delay < math.inf:
            raise ValueError(f"the counter's delay must be 0 or more seconds, not {delay}")
        self._path, self._delay = Path(path), delay
        self._lock_file = _lock(self._path)
        try:
            super().__init__(Hardware(_load(self._path)))
        except StorageError:
            os.close(self._lock_file)
            raise
        self._failure: str | None = None
        self._closed = False
        self._crashes = 0
        self._writer = Thread(target=self._keep_stabilizing, name="trusted counters", daemon=True)
        self._writer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Makes all stable, and frees the file. After `crash` there is nothing to make stable."""
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.notify_all()
        self._writer.join()
        try:
            if self.unstable():
                self.stabilize()
        finally:
            with self._changed:
                self._failure = f"the counters in {self._path} are closed"
                self._changed.notify_all()
            os.close(self._lock_file)

    def crash(self) -> None:
        with self._changed:
            super().crash()
            self._crashes += 1
            self._changed.notify_all()

    def fork(self) -> Counters:
        raise StorageError(f"the counters in {self._path} serve one instance at a time")

    def nonce(self) -> bytes:
        """Random, so that it is unique even if one key is used with several files."""
        return os.urandom(NONCE_SIZE)

    def _persist(self, marks: dict[str, Mark]) -> None:
        self._check_usable()
        with reported("write", self._path):
            replace_file(self._path, msgspec.json.encode(_Stored("durcut-counters", 1, marks)))
        super()._persist(marks)

    def _wait(self, counter: Counter, value: int) -> None:
        with self._changed:
            crashes = self._crashes
            while self._crashes == crashes:
                if counter.stable >= value:
                    return
                self._check_usable()
                self._changed.wait()
        raise StorageError(f"a crash came while counter {counter.name} was awaited")

    def _check_usable(self) -> None:
        if self._failure:
            raise StorageError(self._failure)

    def _keep_stabilizing(self) -> None:
        with self._changed:
            try:
                while not self._closed:
                    self._changed.wait_for(lambda: self._closed or self.unstable())
                    self._write_slowly()
            except StorageError as error:
                self._failure = str(error)
                self._changed.notify_all()

    def _write_slowly(self) -> None:
        marks, crashes = {c.name: c.mark for c in self.unstable()}, self._crashes
        if not self._changed.wait_for(lambda: self._closed or self._crashes > crashes, self._delay):
            self._store({name: m for name, m in marks.items() if m.value > self[name].stable})


def _lock(path: Path) -> int:
    with reported("open", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise StorageError(f"the counters in {path} are in use; close the other instance") from None
    return descriptor


def _load(path: Path) -> dict[str, Mark]:
    with reported("read", path):
        try:
            return msgspec.json.decode(path.read_bytes(), type=_Stored).counters
        except FileNotFoundError:
            return {}
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise StorageError(f"{path} is not a file of counters, version 1: {error}") from None
