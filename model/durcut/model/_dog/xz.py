"""Reads an xz file to its end, as `xz` and `durcut check` do.

`lzma.LZMAFile` stops without a word at padding or garbage, so lines could hide behind them.
"""

import io
import lzma
from collections.abc import Iterator
from typing import IO, Any

_PIECE = 1 << 16
_MEMORY = 128 << 20  # enough for `xz -9`


class XzReader(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._pieces = _unpack(file)
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._pieces, b"")
        size = min(len(data), len(buffer))
        buffer[:size], self._rest = data[:size], data[size:]
        return size


def _unpack(file: IO[bytes]) -> Iterator[bytes]:
    packed = b""
    while packed := packed or file.read(_PIECE):
        if not (packed := packed.lstrip(b"\0")):  # padding between streams
            continue
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ, _MEMORY)
        while not stream.eof:
            if stream.needs_input and not (packed := packed or file.read(_PIECE)):
                raise EOFError("the xz data is cut short")
            piece, packed = stream.decompress(packed, _PIECE), b""
            if piece:
                yield piece
        packed = stream.unused_data
