"""The baseline: a plain file, served by nbdkit's Python plugin. nbdkit calls these by name."""

import os

API_VERSION = 2
_settings: dict[str, str] = {}


def config(key: str, value: str) -> None:
    _settings[key] = value


def open(readonly: bool) -> int:
    return os.open(_settings["file"], os.O_RDWR)


def close(file: int) -> None:
    os.close(file)


def get_size(file: int) -> int:
    return os.fstat(file).st_size


def pread(file: int, buffer: memoryview, offset: int, flags: int) -> None:
    os.preadv(file, [buffer], offset)


def pwrite(file: int, buffer: memoryview, offset: int, flags: int) -> None:
    os.pwrite(file, buffer, offset)


def flush(file: int, flags: int) -> None:
    os.fdatasync(file)
