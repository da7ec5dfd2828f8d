"""Trusted files: JSON with a format, a version and a checksum, replaced whole or not at all."""

from codecs import BOM_UTF8
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ..._cause import cause
from ..._files import replace_file
from .errors import SetupError

VERSION = 1
_T = TypeVar("_T")


class _Envelope(msgspec.Struct):
    format: str
    version: int
    sha256: str = ""
    content: Any = None


def check_version(version: int, place: object) -> None:
    if version > VERSION:
        raise SetupError(
            f"{place} has format version {version}, and this durcut reads only {VERSION}; "
            "it was left alone"
        )


def encode(content: object) -> bytes:
    plain = msgspec.to_builtins(content)
    envelope = _Envelope(_format(type(content)), VERSION, _checksum(plain), plain)
    return msgspec.json.encode(envelope) + b"\n"


def decode(data: bytes, kind: type[_T], place: object) -> _T:
    try:
        envelope = msgspec.json.decode(data.removeprefix(BOM_UTF8), type=_Envelope)
        if envelope.format != _format(kind):
            raise SetupError(f"{place} holds a {envelope.format!r}, not a {_format(kind)!r}")
        check_version(envelope.version, place)
        # A changed digit could hand out a ballot twice, and so repeat every nonce of it.
        if envelope.sha256 != _checksum(envelope.content):
            raise SetupError(f"{place} is damaged: its content does not match its checksum")
        return msgspec.convert(envelope.content, kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise SetupError(f"{place} is damaged: {error}") from None


def read(path: Path, kind: type[_T]) -> _T:
    try:
        return decode(path.read_bytes(), kind, path)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {cause(error)}") from None


def write(path: Path, content: object) -> None:
    replace_file(path, encode(content))


def _checksum(plain: object) -> str:
    return sha256(msgspec.json.encode(plain, order="sorted")).hexdigest()


def _format(kind: type) -> str:
    return f"durcut {kind.__name__.lower()}"
