"""Digests of durcut's own files, so that a change to the code voids the passes that it gave."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_PARTS = ("durcut", "durcut.checker", "durcut.model", "durcut.harness")
_RUNNER = ("_claims", "_engines", "_tla", "_tools")
_HARNESS = Path(__file__).resolve().parents[1]
_STARTED = time.time_ns()

# The checkout that is running, and the copy of it that is read in its place.
_stand_in: tuple[Path, Path] | None = None


@contextlib.contextmanager
def read_from(checkout: Path, copy: Path) -> Iterator[None]:
    """Within this, digests are of the code in `copy`. None of it is imported."""
    global _stand_in
    _stand_in = checkout, copy
    try:
        yield
    finally:
        _stand_in = None


def origin(name: str) -> Path | None:
    """The file of a top-level module, or of one of durcut's parts."""
    file = _running_origin(name)
    if file and _stand_in and file.is_relative_to(_stand_in[0]):
        return _stand_in[1] / file.relative_to(_stand_in[0])
    return file


def _running_origin(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).resolve() if spec and spec.origin else None


def content(file: Path) -> str:
    """The digest of any file. It is read again only if it has been written."""
    return _read(file)[0]


def digest(file: Path) -> str:
    """Code that was written while we ran matches no other run's: we may hold its old form."""
    hashed, written = _read(file)
    is_fresh = _STARTED < written < time.time_ns()
    if is_fresh and not (_stand_in and file.is_relative_to(_stand_in[1])):
        return f"{hashed} written during run {_STARTED}"
    return hashed


def _read(file: Path) -> tuple[str, int]:
    try:
        status = os.stat(file)
        written = status.st_mtime_ns
        return _hash(file, status.st_size, written, status.st_ctime_ns), written
    except OSError:
        return "unreadable", 0


@cache
def _hash(file: Path, *version: int) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def files(package: str, folder: Path) -> dict[str, Path]:
    """A package's modules by their names, and its other files as `package/file`."""
    found: dict[str, Path] = {}
    for entry in os.scandir(folder) if folder.is_dir() else ():
        name = entry.name
        if name.startswith(".") or name in ("__pycache__", "_suite"):
            continue
        if entry.is_dir():
            found |= files(f"{package}.{name}", folder / name)
        elif name.endswith((".py", ".so")):
            found[f"{package}.{name.partition('.')[0]}".removesuffix(".__init__")] = folder / name
        else:
            found[f"{package}/{name}"] = folder / name
    return found


def everything() -> dict[str, str]:
    """All that the `durcut` command could run."""
    return {
        name: digest(file)
        for part in _PARTS
        if (start := origin(part))
        for name, file in files(part, start.parent).items()
    }


def runner(harness: Path = _HARNESS) -> dict[str, str]:
    """The code that judges every claim: that which is running, unless another copy is named."""
    return {
        name: digest(file)
        for part in _RUNNER
        for name, file in files(f"durcut.harness.{part}", harness / part).items()
    }
