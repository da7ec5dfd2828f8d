"""Writes that are whole, and durable. Each raises `OSError`."""

import os
from pathlib import Path


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def write_all_at(descriptor: int, data: bytes, offset: int) -> None:
    written = os.pwrite(descriptor, data, offset)
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], offset + written)


def sync(path: str | os.PathLike[str]) -> None:
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, data: bytes) -> None:
    """A crash leaves all of the old content, or all of the new."""
    draft = path.with_name(f".{path.name}.new")
    with open(draft, "wb", opener=create_private) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync(path.parent)


def create_private(path: str, flags: int) -> int:
    """An opener for `open`. It follows no link."""
    return os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW, 0o600)
