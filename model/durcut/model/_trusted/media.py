"""Where the host keeps bytes: a real folder, or its twin in memory. Neither knows of crashes."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from .._cause import cause
from .._files import create_private, replace_file, sync
from .errors import StorageError

_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)


class Medium(Protocol):
    """A missing file reads as empty. A write makes it, and fills any gap with zeroes."""

    def names(self) -> list[str]: ...
    def size(self, name: str) -> int: ...
    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes: ...
    def write(self, name: str, offset: int, data: bytes) -> None: ...
    def truncate(self, name: str, size: int) -> None: ...
    def sync(self, name: str) -> None: ...
    def replace(self, name: str, data: bytes) -> None: ...
    def delete(self, name: str) -> None: ...


class Memory:
    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self._files = {name: bytearray(data) for name, data in (files or {}).items()}

    def names(self) -> list[str]:
        return sorted(self._files)

    def size(self, name: str) -> int:
        return len(self._files.get(name, b""))

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        return bytes(self._files.get(name, b"")[offset : None if size is None else offset + size])

    def write(self, name: str, offset: int, data: bytes) -> None:
        file = self._file(name)
        if data:
            file.extend(bytes(max(0, offset - len(file))))
            file[offset : offset + len(data)] = data

    def truncate(self, name: str, size: int) -> None:
        file = self._file(name)
        file[size:] = bytes(max(0, size - len(file)))

    def sync(self, name: str) -> None:
        pass

    def replace(self, name: str, data: bytes) -> None:
        self._file(name)[:] = data

    def delete(self, name: str) -> None:
        self._files.pop(name, None)

    def _file(self, name: str) -> bytearray:
        if name not in self._files:
            self._files[_checked(name)] = bytearray()
        return self._files[name]


class Folder:
    """It holds no file open, so it meets at once whatever is done to the folder."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._listed: set[str] = set()  # files whose entries in the folder are known to be durable
        with reported("make the folder", self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            sync(self.path.parent)

    def names(self) -> list[str]:
        with reported("list", self.path):
            files = (file.name for file in self.path.iterdir() if file.is_file())
            return sorted(filter(_NAME.fullmatch, files))

    def size(self, name: str) -> int:
        with self._using("read", name) as path:
            return path.stat().st_size if path.exists() else 0

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        with self._using("read", name) as path:
            if offset >= (length := self.size(name)):
                return b""
            with open(path, "rb") as file:
                file.seek(offset)
                return file.read(length if size is None else min(size, length))

    def write(self, name: str, offset: int, data: bytes) -> None:
        with self._using("write", name) as path, open(path, "r+b", opener=create_private) as file:
            file.seek(offset)
            file.write(data)

    def truncate(self, name: str, size: int) -> None:
        with (
            self._using("truncate", name) as path,
            open(path, "r+b", opener=create_private) as file,
        ):
            file.truncate(size)

    def sync(self, name: str) -> None:
        with self._using("flush", name) as path:
            if path.exists():
                sync(path)
                if name not in self._listed:
                    sync(self.path)
                    self._listed.add(name)

    def replace(self, name: str, data: bytes) -> None:
        with self._using("write", name) as path:
            replace_file(path, data)

    def delete(self, name: str) -> None:
        with self._using("delete", name) as path:
            path.unlink(missing_ok=True)
            self._listed.discard(name)
            sync(self.path)

    @contextmanager
    def _using(self, verb: str, name: str) -> Iterator[Path]:
        path = self.path / _checked(name)
        with reported(verb, path):
            yield path


@contextmanager
def reported(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot {verb} {path}: {cause(error)}") from None


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"bad file name {name!r}; use letters, digits, '.', '_' and '-'")
    return name
