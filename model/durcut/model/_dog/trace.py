"""The observer on a real file and a real store."""

import fcntl
import os
import secrets
import shutil
import stat
from collections import deque
from itertools import islice
from pathlib import Path
from typing import Literal, Self, get_args

from .._files import sync, write_all
from .core.observer import Commit, Effect, Observer, Sync, Trim, Write
from .core.records import ORIGIN, Record
from .entries import LONGEST_ENTRY, can_be_first
from .errors import ObserverError, failing_to
from .report import Inspection
from .stores import FileStore, Store

IfExists = Literal["refuse", "overwrite", "append"]


class Trace:
    """A file of lines that `audit` can vouch for. It is for one thread, and closes its store.

    Opening only claims the file: neither it nor the store changes until `start`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        store: Store,
        *,
        if_exists: IfExists = "refuse",
        permissions: int = 0o666,
    ) -> None:
        if if_exists not in get_args(IfExists):
            raise ValueError(f"if_exists is {if_exists!r}, and not one of {get_args(IfExists)}")
        self.path = Path(path)
        self.set_aside: Path | None = None  # where `start` moved lines that were never committed
        self._store = store
        self._permissions = permissions
        self._keeps_tail = if_exists == "append"
        self._first = self._latest = b""
        self._kept = 0  # the bytes of the committed lines
        self._failure = f"{path} is closed"
        self._observer = Observer()
        if isinstance(store, FileStore) and os.path.realpath(store.path) == os.path.realpath(path):
            raise ObserverError(f"{path} cannot be its own trusted store")
        self._created = not os.path.lexists(path)
        with failing_to(f"write {path}"):
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, permissions)
            try:
                self._observer = Observer(self._claim(if_exists))
            except BaseException:
                self._let_go()
                raise

    @property
    def committed(self) -> int:
        """The number of lines that the store vouches for."""
        return self._observer.last.counter

    @property
    def ends(self) -> tuple[bytes, bytes] | None:
        """The first and the last line of the trace that this one continues, if it does."""
        return (self._first, self._latest) if self._kept else None

    def start(self) -> None:
        """Takes over the store and the file. The first `commit` does so too."""
        if self._observer.phase == "new":
            self._drive(self._observer.start(secrets.token_bytes(16)))

    def append(self, entry: bytes) -> None:
        """Queues one line, which is given without its line end."""
        self._require_open()
        if not 0 < len(entry) <= LONGEST_ENTRY or b"\r" in entry:
            raise ValueError("an entry is one line, of 1 byte to 1 MiB")
        if not self.committed and not self._observer.waiting and not can_be_first(entry):
            raise ValueError("the first entry must begin in ASCII, and not as an archive does")
        self._observer.observe(entry)

    def commit(self) -> None:
        """Returns when all that was appended may be acted on. After an error, nothing ever may."""
        self._require_open()
        self.start()
        while effects := self._observer.cut():
            self._drive(effects)

    def close(self) -> None:
        """Commits the rest, and tells the store that the trace ends here."""
        try:
            if self._observer.phase != "halted" and (self._observer.idle or self._observer.waiting):
                self.commit()
                self._drive(self._observer.stop())
        finally:
            self._let_go()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._observer.phase == "halted":
            raise ObserverError(self._failure)

    def _let_go(self) -> None:
        if self._descriptor >= 0:
            if self._created and not os.fstat(self._descriptor).st_size:
                self.path.unlink(missing_ok=True)
            os.close(self._descriptor)
            self._descriptor = -1
        self._observer.refused()
        self._store.close()

    def _claim(self, if_exists: IfExists) -> Record:
        status = os.fstat(self._descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise ObserverError(f"{self.path} is not a regular file, so it could not be audited")
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._created = False
            raise ObserverError(f"another process is writing {self.path}") from None
        last = ORIGIN
        for last in self._store.records():
            if last.counter and if_exists == "append":
                return self._resume()
            if last.counter:
                raise ObserverError(
                    f"{self._store} already vouches for a history, and is never overwritten; "
                    "name a new store, or pass --append to continue that history"
                )
        if not status.st_size or if_exists == "overwrite":
            return last
        if if_exists == "append" and last.kind == "start" and self._is_all_unconfirmed():
            return last
        advice = (
            "name the store that it was recorded with"
            if if_exists == "append"
            else "choose another name, or pass --force"
        )
        raise ObserverError(f"{self.path} exists, and {self._store} knows nothing of it; {advice}")

    def _is_all_unconfirmed(self) -> bool:
        """As a crash before the first commit leaves it."""
        with open(os.dup(self._descriptor), "rb") as file:
            return Inspection(file, self.path, self._store).finding.verdict != "tampered"

    def _resume(self) -> Record:
        with open(os.dup(self._descriptor), "rb") as file:
            inspection = Inspection(file, self.path, self._store)
            report = inspection.report()
            if report.verdict == "tampered":
                raise ObserverError(
                    f"{self.path} fails its audit, and was left alone. {report.explanation}"
                )
            if inspection.entries.is_recoded:
                raise ObserverError(f"cannot append to {self.path}, which is {report.resaved[0]}")
            file.seek(0)
            self._first = file.readline()
            (self._latest,) = deque(islice(file, report.committed - 1), 1) or [self._first]
            self._kept = file.tell()
        return inspection.last

    def _drive(self, first_effects: list[Effect]) -> None:
        effects = deque(first_effects)
        try:
            with failing_to(f"write {self.path}"):
                while effects:
                    effects.extend(self._carry_out(effects.popleft()))
        except BaseException as error:
            self._failure = str(error) or f"the writing of {self.path} was interrupted"
            self._observer.refused()
            raise

    def _carry_out(self, effect: Effect) -> list[Effect]:
        match effect:
            case Write(_, entries):
                write_all(self._descriptor, b"\n".join(entries) + b"\n")
            case Trim():
                self._trim()
            case Sync():
                os.fdatasync(self._descriptor)
            case Commit(record):
                if not self._store.append(record):
                    raise ObserverError(
                        f"{self._store} refused record {record.index}: "
                        "another observer has taken it over, or it has lost records"
                    )
                return self._observer.committed()
            case _:  # the caller of `commit` releases
                return []
        return self._observer.done()

    def _trim(self) -> None:
        if self._keeps_tail and os.fstat(self._descriptor).st_size > self._kept:
            self._set_tail_aside()
        os.ftruncate(self._descriptor, self._kept)
        if self._kept and not self._latest.endswith(b"\n"):
            write_all(self._descriptor, b"\n")
        sync(self.path.resolve().parent)

    def _set_tail_aside(self) -> None:
        self.set_aside = self.path.with_name(f"{self.path.name}.unconfirmed")
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
        with (
            failing_to(f"write {self.set_aside}"),
            open(os.open(self.set_aside, flags, self._permissions), "ab") as aside,
            open(os.dup(self._descriptor), "rb") as file,
        ):
            file.seek(self._kept)
            shutil.copyfileobj(file, aside)
