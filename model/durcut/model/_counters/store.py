"""A core with real files, real time and threads around it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import TIMEOUT_MAX, Condition
from typing import Literal, Self

from .._trusted import PersistentCounters, StorageError
from .core import Core, Stage, Txn
from .identity import open_folder
from .optimistic import Optimistic
from .pessimistic import Pessimistic

_CORES: dict[str, type[Core]] = {"pessimistic": Pessimistic, "optimistic": Optimistic}
_WHY_ABORTED = {
    "FailValidation": "another transaction has written one of its keys",
    "Busy": "others claimed its keys in two epochs running",
}


class Aborted(Exception):
    """The transaction met a conflict, and has had no effect. Run it again."""


class Store:
    """A transactional key-value store in a folder that an attacker may control.

    `counters` names a file that stands for the trusted hardware, whose writes take `delay` seconds.
    Opening recovers the store, or makes a new one, and raises `Tampered` if the folder is not as
    it was left. Threads may share a store, each with transactions of its own.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        key: bytes,
        counters: str | os.PathLike[str],
        control: Literal["pessimistic", "optimistic"] = "pessimistic",
        delay: float = 0.06,
        lock_timeout: float = 5.0,
    ) -> None:
        # After a chdir, or in place of a link, the counters would be written to another file.
        folder, counters = Path(os.path.realpath(folder)), Path(os.path.realpath(counters))
        _check_options(folder, key, counters, control)
        _check_seconds("delay", delay)
        _check_seconds("lock_timeout", lock_timeout)
        self._lock_timeout = lock_timeout
        self._changed = Condition()
        self._unusable: str | None = None
        with ExitStack() as undo:
            self._counters = undo.enter_context(PersistentCounters(counters, delay))
            storage = open_folder(folder, key, self._counters, counters)
            self._core = _CORES[control](storage, self._counters, key)
            self._core.recover()
            while not self._core.resume():
                self._core.wal_counter.wait()
            undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def transaction(self) -> "Transaction":
        with self._changed:
            self._check_usable()
            return Transaction(self, self._core.begin())

    def close(self) -> None:
        """Makes each commit stable. Transactions that are still open have no effect."""
        with self._changed:
            self._unusable = "the store is closed"
            self._changed.notify_all()
        self._counters.close()

    def _check_usable(self) -> None:
        if self._unusable:
            raise StorageError(self._unusable)

    @contextmanager
    def _touching(self, txn: Txn, key: str) -> Iterator[Core]:
        if not isinstance(key, str):
            raise TypeError(f"a key is a str, not {type(key).__name__}")
        key.encode()  # a lone surrogate must fail here, and not halfway through the commit
        with self._changed:
            self._check_usable()
            touched = self._changed.wait_for(
                lambda: self._unusable or self._core.touch(txn, key), self._lock_timeout
            )
            self._check_usable()
            if not touched:
                self._abort(txn)
                raise Aborted(f"key {key!r} stayed locked for {self._lock_timeout} s")
            yield self._core

    def _abort(self, txn: Txn) -> None:
        with self._changed:
            if not txn.id:
                self._core.abort(txn)
                self._changed.notify_all()

    def _run(self, txn: Txn, goal: Stage) -> None:
        while True:
            with self._changed:
                action = self._step_while_able(txn, goal)
                if txn.stage is Stage.ENDED:
                    raise Aborted(_WHY_ABORTED[action])
                if txn.stage in (goal, Stage.STABLE):
                    return
                awaited = self._core.awaited(txn)
            for counter, value in awaited:
                counter.wait(value)

    def _step_while_able(self, txn: Txn, goal: Stage) -> str:
        """Returns the last action that it took."""
        if txn.stage not in (Stage.DONE, Stage.STABLE):  # those only wait, which `close` ends
            self._check_usable()
        action = ""
        try:
            while txn.stage is not goal and (step := self._core.step(txn)):
                action = step.action
            while self._core.tidy():
                pass
        except BaseException as error:  # the WAL and the table may now disagree
            self._unusable = f"a commit failed ({error!r}); close the store and open it again"
            raise
        finally:
            self._changed.notify_all()
        return action


class Transaction:
    """From `Store.transaction`. As a context manager it commits, or aborts on an exception."""

    def __init__(self, store: Store, txn: Txn) -> None:
        self._store, self._txn = store, txn
        self._is_withdrawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is not None:
            self._store._abort(self._txn)
        elif not self._txn.id and not self._is_withdrawn:
            self.commit()

    def get(self, key: str) -> bytes | None:
        """What it returns may yet be lost in a crash, until this transaction is stable."""
        self._check_open()
        with self._store._touching(self._txn, key) as core:
            return core.read(self._txn, key)

    def put(self, key: str, value: bytes) -> None:
        if not isinstance(value, bytes | bytearray | memoryview):
            raise TypeError(f"the value of {key!r} must be bytes, not {type(value).__name__}")
        self._write(key, bytes(value))

    def delete(self, key: str) -> None:
        self._write(key, None)

    def commit(self, *, wait: bool = True) -> None:
        """Returns once the transaction is stable; or without `wait`, once others can see it."""
        self._check_open()
        try:
            self._store._run(self._txn, Stage.STABLE if wait else Stage.DONE)
        except BaseException:
            self._store._abort(self._txn)  # an interrupted commit-wait must free its locks
            raise

    def wait(self) -> None:
        """Returns once the committed transaction is stable: no crash or rollback can hide it."""
        if not self._txn.id:
            raise ValueError("the transaction has not been committed")
        self._store._run(self._txn, Stage.STABLE)

    def abort(self) -> None:
        if self._txn.id:
            raise ValueError("the transaction has been committed")
        self._is_withdrawn = True
        self._store._abort(self._txn)

    def _write(self, key: str, value: bytes | None) -> None:
        self._check_open()
        with self._store._touching(self._txn, key) as core:
            core.write(self._txn, key, value)

    def _check_open(self) -> None:
        if self._txn.stage is Stage.ENDED:
            raise Aborted("the transaction has been aborted")
        if self._txn.stage is not Stage.OPEN:
            raise ValueError("the transaction has been committed")


def _check_options(folder: Path, key: bytes, counters: Path, control: str) -> None:
    if not isinstance(key, bytes):
        raise TypeError(f"the key must be bytes, not {type(key).__name__}")
    if len(key) not in (16, 24, 32):
        raise ValueError(f"the key must have 16, 24 or 32 bytes, not {len(key)}")
    if control not in _CORES:
        raise ValueError(f"control must be 'pessimistic' or 'optimistic', not {control!r}")
    if counters.is_relative_to(folder):
        raise ValueError(f"keep {counters} outside {folder}, or a rollback would take both")


def _check_seconds(name: str, seconds: float) -> None:
    if not isinstance(seconds, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {type(seconds).__name__}")
    if not 0 <= seconds <= TIMEOUT_MAX:
        raise ValueError(f"{name} must be from 0 to {TIMEOUT_MAX:.0f} seconds, not {seconds}")
