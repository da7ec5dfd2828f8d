"""A plain NBD client, with one request at a time unless it is told to `send` more."""

import itertools
import os
import socket
from pathlib import Path
from typing import Self

from ... import _nbd as nbd
from ..._nbd import Command, Option
from .addresses import short_path


class Client:
    """Raises `OSError`: with the server's number for a request that fails."""

    def __init__(self, path: Path, seconds: float = 120) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self._cookies = itertools.count(1)
        self._lengths: dict[int, int] = {}  # of the data in each reply to come
        try:
            self.socket.settimeout(seconds)
            with short_path(path) as short:
                self.socket.connect(short)
            self._receive(len(nbd.NBDMAGIC + nbd.IHAVEOPT) + nbd.U16.size)
            flags = nbd.U32.pack(nbd.FIXED_NEWSTYLE | nbd.NO_ZEROES)
            self.socket.sendall(flags + nbd.option(Option.EXPORT_NAME))
            self.size, self.flags = nbd.EXPORT.unpack(self._receive(nbd.EXPORT.size))
        except OSError:
            self.socket.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.socket.close()

    def read(self, offset: int, length: int) -> bytes:
        return self.ask(Command.READ, offset, length)

    def write(self, offset: int, data: bytes, flags: int = 0) -> None:
        self.ask(Command.WRITE, offset, len(data), flags, data)

    def flush(self) -> None:
        self.ask(Command.FLUSH)

    def ask(
        self, command: int, offset: int = 0, length: int = 0, flags: int = 0, data: bytes = b""
    ) -> bytes:
        self.send(command, offset, length, flags, data)
        return self.receive()[1]

    def send(
        self, command: int, offset: int = 0, length: int = 0, flags: int = 0, data: bytes = b""
    ) -> int:
        """Returns the cookie that `receive` will give."""
        cookie = next(self._cookies)
        self._lengths[cookie] = length if command == Command.READ else 0
        header = nbd.REQUEST.pack(nbd.REQUEST_MAGIC, flags, command, cookie, offset, length)
        self.socket.sendall(header + data)
        return cookie

    def receive(self) -> tuple[int, bytes]:
        _, error, cookie = nbd.SIMPLE_REPLY.unpack(self._receive(nbd.SIMPLE_REPLY.size))
        length = self._lengths.pop(cookie)
        if error:
            raise OSError(error, os.strerror(error))
        return cookie, self._receive(length)

    def _receive(self, length: int) -> bytes:
        data = bytearray()
        while len(data) < length:
            if not (more := self.socket.recv(min(length - len(data), 1 << 20))):
                raise ConnectionResetError("the server has hung up")
            data += more
        return bytes(data)
