"""Trusted files: JSON that names its format and version, and is replaced whole or not at all."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import SetupError, cause

VERSION = 1
_T = TypeVar("_T")


class _Envelope(msgspec.Struct):
    format: str
    version: int
    content: msgspec.Raw = msgspec.Raw(b"null")


def check_version(version: int, place: object) -> None:
    if version > VERSION:
        raise SetupError(
            f"{place} has format version {version}, and this durcut reads only {VERSION}; "
            "it was left alone"
        )


def encode(content: object) -> bytes:
    body = msgspec.Raw(msgspec.json.encode(content))
    return msgspec.json.encode(_Envelope(_format(type(content)), VERSION, body)) + b"\n"


def decode(data: bytes, kind: type[_T], place: object) -> _T:
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format != _format(kind):
            raise SetupError(f"{place} holds a {envelope.format}, not a {_format(kind)}")
        check_version(envelope.version, place)
        return msgspec.json.decode(envelope.content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SetupError(f"{place} is damaged: {error}") from None


def read(path: Path, kind: type[_T]) -> _T:
    try:
        return decode(path.read_bytes(), kind, path)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {cause(error)}") from None


def write(path: Path, content: object) -> None:
    draft = path.with_name(path.name + ".new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(encode(content))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _format(kind: type) -> str:
    return f"durcut {kind.__name__.lower()}"
