"""A plain NBD client, with one request at a time unless it is told to `send` more."""

import itertools
import os
import socket
from pathlib import Path
from typing import Self

from ... import _nbd as nbd
from ..._nbd import Command, Option
from .addresses import short_path

_GREETING = nbd.NBDMAGIC + nbd.IHAVEOPT


class Client:
    """Raises `OSError`: with the server's number for a request that fails."""

    def __init__(
        self, address: Path | tuple[str, int], seconds: float = 120, export: bytes = b""
    ) -> None:
        if isinstance(address, Path):
            self.socket = socket.socket(socket.AF_UNIX)
        else:
            self.socket = socket.create_connection(address, seconds)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._cookies = itertools.count(1)
        self._lengths: dict[int, int] = {}  # of the data in each reply to come
        try:
            self.socket.settimeout(seconds)
            if isinstance(address, Path):
                with short_path(address) as short:
                    self.socket.connect(short)
            if self._receive(len(_GREETING)) != _GREETING:
                raise ConnectionError("the server does not speak newstyle NBD")
            (offered,) = nbd.U16.unpack(self._receive(nbd.U16.size))
            flags = offered & (nbd.FIXED_NEWSTYLE | nbd.NO_ZEROES)
            self.socket.sendall(nbd.U32.pack(flags) + nbd.option(Option.EXPORT_NAME, export))
            self.size, self.flags = nbd.EXPORT.unpack(self._receive(nbd.EXPORT.size))
            self._receive(0 if flags & nbd.NO_ZEROES else nbd.EXPORT_PADDING)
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
