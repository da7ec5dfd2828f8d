"""Reads a trace's lines as entries, however the file was saved again."""

import codecs
import gzip
import io
import lzma
import math
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from typing import IO, cast

from .errors import ObserverError
from .xz import XzReader

LONGEST_ENTRY = 1 << 20
_PIECE = LONGEST_ENTRY + 8  # room for a byte order mark and a line end
_OTHER_ARCHIVES = (b"\x28\xb5\x2f\xfd", b"PK\3\4", b"BZh9", b"\4\x22\x4d\x18")


def can_be_first(entry: bytes) -> bool:
    """False if a file that began with it could pass for an archive or another encoding."""
    return entry[:4].isascii() and not entry.startswith(_OTHER_ARCHIVES)


class Entries:
    """Make it before reading the store: a running observer's later lines are then left out."""

    def __init__(self, file: io.BufferedReader, name: object) -> None:
        self.resaved: list[str] = []  # how the bytes differ, though no entry does
        self.open_end = 0  # the number of the last line, if it has been read and has no line end
        self.committed = 0  # lines that are read even if they came after the start
        self._name = name
        self._file = file
        self.is_recoded = False
        status = os.fstat(file.fileno())
        self._size = status.st_size if stat.S_ISREG(status.st_mode) else math.inf

    def __iter__(self) -> Iterator[bytes]:
        self._readline = self._decoder(self._file)
        if self.resaved:
            self.is_recoded, self._size = True, math.inf
        number = offset = blanks = looked_ahead = 0
        while offset < self._size or number < self.committed:
            if offset > looked_ahead and not blanks and not self.is_recoded:
                ahead = self._file.peek()
                whole = ahead[: ahead.rfind(b"\n") + 1]
                looked_ahead = offset + len(whole)
                plain = whole[:-1].split(b"\n")
                if looked_ahead <= self._size and all(plain) and b"\r" not in whole:
                    offset += len(self._file.read(len(whole)))
                    number += len(plain)
                    yield from plain  # the usual case, many lines at a time
                    continue
            if not (line := self._read()):
                break
            number += 1
            offset += len(line)
            if number == 1 and line.startswith(codecs.BOM_UTF8):
                line = line.removeprefix(codecs.BOM_UTF8)
                self._note("a byte order mark")
            if line.endswith(b"\r\n"):
                line = line[:-2]
                self._note("CRLF line ends")
            elif line.endswith(b"\n"):
                line = line[:-1]
            elif len(line) < _PIECE:
                self.open_end = number
            if not line:
                blanks += 1
                continue
            while blanks:
                blanks -= 1
                yield b""
            yield line
            if number == self.open_end:  # the rest of it may be on its way
                return
        if blanks:
            self._note("blank lines at the end")

    def _read(self) -> bytes:
        try:
            return self._readline()
        except (EOFError, UnicodeError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise ObserverError(f"cannot decode {self._name}: {error}") from None

    def _note(self, change: str) -> None:
        if change not in self.resaved:
            self.resaved.append(change)

    def _decoder(self, file: io.BufferedReader) -> Callable[[], bytes]:
        head = file.peek()
        stream: IO[bytes] = file
        if head.startswith(_OTHER_ARCHIVES):
            raise ObserverError(f"{self._name} is compressed with neither gzip nor xz; unpack it")
        if head.startswith(b"\x1f\x8b"):
            self._note("gzip")
            stream = cast(IO[bytes], gzip.GzipFile(fileobj=file))
        elif head.startswith(b"\xfd7zXZ\0"):
            self._note("xz")
            stream = io.BufferedReader(XzReader(file))
        elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._note("UTF-16")
            text = io.TextIOWrapper(file, "utf-16", newline="\n")
            return lambda: text.readline(_PIECE).encode()
        elif b"\r" in head[:-1] and b"\n" not in head:
            raise ObserverError(f"{self._name} has CR line ends; change them back to LF")
        return lambda: stream.readline(_PIECE)
