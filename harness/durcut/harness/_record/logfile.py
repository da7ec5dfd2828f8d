"""The file that a history is written to."""

import fcntl
import json
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from .._nbd.errors import SetupError, cause

Line = Mapping[str, object]
_encode = json.JSONEncoder(separators=(",", ":")).encode


class LogFile:
    """Unbuffered, so that a line outlives this process from the moment `append` returns.

    Opening only claims the file. Until the first line, an older history in it is untouched.
    """

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        self.path = path
        self._started = False
        self._created = not os.path.lexists(path)
        try:
            self._fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
        except OSError as error:
            raise SetupError(f"cannot write {path}: {cause(error)}") from None
        try:
            self._claim(overwrite)
        except SetupError:
            os.close(self._fd)
            raise

    def _claim(self, overwrite: bool) -> None:
        status = os.fstat(self._fd)
        if stat.S_ISBLK(status.st_mode):
            raise SetupError(f"{self.path} is a block device; a history goes to a file")
        self._regular = stat.S_ISREG(status.st_mode)
        if not self._regular:
            return
        if status.st_size and not overwrite:
            raise SetupError(f"{self.path} exists; choose another name, or pass --force")
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another process is writing {self.path}") from None
        except OSError:
            pass  # a file system without locks

    def append(self, lines: Iterable[Line]) -> None:
        rest = memoryview("".join(_encode(line) + "\n" for line in lines).encode())
        try:
            if self._regular and not self._started:
                os.ftruncate(self._fd, 0)
            self._started = True
            while rest:
                rest = rest[os.write(self._fd, rest) :]
        except OSError as error:
            # Whatever came next would be glued to half a line.
            self._close()
            raise SetupError(f"cannot write {self.path}: {cause(error)}") from None

    def _close(self) -> None:
        if self._fd >= 0:
            with suppress(OSError):  # a pipe or a terminal
                os.fsync(self._fd)
            with suppress(OSError):
                os.close(self._fd)
            self._fd = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        if self._created and not self._started:
            self.path.unlink(missing_ok=True)
