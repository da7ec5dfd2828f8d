"""The core on real files, with counters that take real time."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import RLock, get_ident
from typing import Final, Self

from .._trusted import Folder, PersistentCounters, Storage, StorageError, Tampered
from .core import ROOT, Enclave, Geometry, Phase, PoolFull

_DEFAULT = Geometry(objects=1024, object_size=4096)
_MOST = Geometry(objects=2**20, object_size=2**24)
# The manifest is compacted once it has this many entries, beyond two for each object.
_SLACK = 1000


class Pool:
    """Opens the pool in `folder` and recovers it, or makes one if `counters` knows of none.

    `counters` is a file that stands for trusted hardware, and takes `delay` seconds to write. A new
    pool has room for `objects` objects (1,024) of up to `object_size` bytes (4,096).
    Threads may share a pool: they take turns, a transaction at a time.
    """

    ROOT: Final = ROOT
    """The object that a pool is made with. It starts empty, and cannot be freed."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        key: bytes,
        *,
        counters: str | os.PathLike[str],
        objects: int | None = None,
        object_size: int | None = None,
        delay: float = 0.06,
    ) -> None:
        sizes = {"objects": objects, "object_size": object_size}
        asked = {name: size for name, size in sizes.items() if size is not None}
        # After a chdir, or in place of a link, the counters would be written to another file.
        folder, counters = Path(os.path.realpath(folder)), Path(os.path.realpath(counters))
        _check_arguments(folder, key, counters, asked, delay)
        self._turn = RLock()
        self._transaction: Transaction | None = None
        self._failure: Exception | None = None
        with ExitStack() as opened:
            self._counters = opened.enter_context(PersistentCounters(counters, delay))
            self._enclave = Enclave(Storage(Folder(folder)), self._counters, key)
            if self._enclave.created:
                self._take_steps()
            elif self._enclave.storage.names():
                raise StorageError(
                    f"{folder} is not empty, and {counters} knows of no pool: "
                    "name the pool's own counters, or an empty folder"
                )
            else:
                geometry = Geometry(
                    objects or _DEFAULT.objects, object_size or _DEFAULT.object_size
                )
                self._enclave.create(geometry, root=b"")
            for name, size in asked.items():
                if size != (has := getattr(self._enclave.heap.geometry, name)):
                    raise ValueError(f"the pool in {folder} has {name}={has}, not {size}")
            opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, oid: int) -> bytes:
        """Raises `KeyError` if there is no such object."""
        with self._using() as enclave:
            return enclave.read(_checked_id(oid))

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """Commits when the block ends, and returns once that is stable. An exception aborts."""
        with self._turn:
            self._check_between_transactions("begin another")
            self._transaction = transaction = Transaction(self)
            try:
                yield transaction
                if self._transaction is transaction:
                    self._commit()
            finally:
                transaction.abort()

    def compact(self) -> None:
        """Rewrites the manifest with one entry for each object. A commit does so when it is due."""
        with self._turn:
            self._check_between_transactions("compact")
            self._compact()

    def close(self) -> None:
        with self._turn:
            self._failure = StorageError("the pool is closed")
            self._counters.close()

    def _commit(self) -> None:
        with self._using() as enclave:
            if not enclave.buffer:
                return
            enclave.commit()
            self._take_steps()
        if enclave.manifest_length > 2 * len(enclave.index) + _SLACK:
            self._compact()

    def _compact(self) -> None:
        with self._using() as enclave:
            old = enclave.current
            while enclave.current == old and (step := enclave.compaction_step()):
                step.wait_and_run()

    def _take_steps(self) -> None:
        while step := self._enclave.next_step():
            step.wait_and_run()

    def _check_between_transactions(self, verb: str) -> None:
        with self._using():
            busy = self._transaction is not None
        if busy:
            raise RuntimeError(f"cannot {verb} inside a transaction")

    @contextmanager
    def _using(self) -> Iterator[Enclave]:
        """After a step that is cut short, only a recovery can tell what the files hold."""
        with self._turn:
            if self._failure:
                raise self._failure.with_traceback(None)
            try:
                yield self._enclave
            except (KeyError, TypeError, ValueError, PoolFull):
                raise  # refused before anything changed
            except Tampered as alarm:
                self._failure = alarm
                raise
            except BaseException as error:
                self._failure = StorageError(f"close the pool and open it again, after {error!r}")
                raise


class Transaction:
    """What `Pool.transaction` yields, for the thread that entered it. It reads its own changes."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._thread = pool, get_ident()

    def read(self, oid: int) -> bytes:
        self._check_open()
        return self._pool.read(oid)

    def allocate(self, data: bytes = b"") -> int:
        """Returns the new object's id, which a freed object may have had. Raises `PoolFull`."""
        with self._changing() as enclave:
            return enclave.allocate(_checked_data(data))

    def write(self, oid: int, data: bytes) -> None:
        """Replaces all of the object."""
        with self._changing() as enclave:
            enclave.write(_checked_id(oid), _checked_data(data))

    def free(self, oid: int) -> None:
        with self._changing() as enclave:
            enclave.free(_checked_id(oid))

    def abort(self) -> None:
        """Drops all the changes. It does nothing to a transaction that has ended."""
        pool = self._pool
        if pool._transaction is self:
            self._check_open()
            pool._transaction = None
            if pool._enclave.phase == Phase.ACTIVE:
                pool._enclave.abort()

    def _check_open(self) -> None:
        if self._pool._transaction is not self:
            raise RuntimeError("the transaction has ended")
        if get_ident() != self._thread:  # it would wait for the transaction to end
            raise RuntimeError("only the thread that began a transaction may use it")

    @contextmanager
    def _changing(self) -> Iterator[Enclave]:
        """Only the first change begins it, so a transaction that only reads writes nothing."""
        self._check_open()
        with self._pool._using() as enclave:
            if enclave.phase == Phase.IDLE:
                enclave.begin().wait_and_run()
                self._pool._take_steps()
            yield enclave


def _check_arguments(
    folder: Path, key: bytes, counters: Path, sizes: dict[str, int], delay: float
) -> None:
    if not isinstance(key, bytes):
        raise TypeError(f"a key is bytes, not {type(key).__name__}")
    if not isinstance(delay, int | float):
        raise TypeError(f"delay is a number of seconds, not {type(delay).__name__}")
    if counters.is_relative_to(folder):
        raise ValueError(f"{counters} is inside {folder}, and would be rolled back with it")
    for name, size in sizes.items():
        if type(size) is not int or not 1 <= size <= getattr(_MOST, name):
            raise ValueError(f"{name} must be from 1 to {getattr(_MOST, name):,}, not {size!r}")


def _checked_id(oid: int) -> int:
    """1.0 and True are keys of the index too, but would be sealed and logged as something else."""
    if type(oid) is not int:
        raise TypeError(f"an object's id is an int, not {type(oid).__name__}")
    return oid


def _checked_data(data: bytes) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"an object holds bytes, not {type(data).__name__}")
    return bytes(data)
