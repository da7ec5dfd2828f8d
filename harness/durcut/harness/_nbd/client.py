"""An NBD client that keeps many requests in flight."""

import asyncio
import itertools
import socket
import struct
from typing import Self

from . import wire
from .negotiation import Export, negotiate
from .replies import Reply, receive_chunk
from .uri import Uri
from .wire import Request


class Client:
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, export: Export
    ) -> None:
        self.export = export
        self._reader = reader
        self._writer = writer
        self._cookies = itertools.count(1)
        self._awaited: dict[int, Reply] = {}

    @classmethod
    async def open(cls, sock: socket.socket, uri: Uri) -> Self:
        # Closing with a reset leaves no TIME_WAIT on the port that the server will bind again.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        reader, writer = await asyncio.open_connection(sock=sock, limit=1 << 20)
        try:
            return cls(reader, writer, await negotiate(reader, writer, uri.export))
        except BaseException:
            writer.transport.abort()
            raise

    def send(self, request: Request, data: bytes = b"") -> int:
        """Send without waiting. Returns the cookie that `receive` will give with the reply."""
        cookie = next(self._cookies)
        self._awaited[cookie] = Reply(request)
        flags = wire.CMD_FLAG_FUA if request.fua else 0
        header = wire.REQUEST.pack(
            wire.REQUEST_MAGIC, flags, request.command, cookie, request.offset, request.length
        )
        if not self._writer.is_closing():  # else `receive` reports the loss
            self._writer.write(header + data)
        return cookie

    async def receive(self) -> tuple[int, Reply]:
        """The next whole reply. Raises one of `CONNECTION_LOST`, or `ProtocolError`."""
        while True:
            chunk = await receive_chunk(self._reader, self._awaited)
            if self._awaited[chunk.cookie].done:
                return chunk.cookie, self._awaited.pop(chunk.cookie)

    async def ask(self, request: Request) -> Reply:
        """One request, with no other in flight."""
        self.send(request)
        return (await self.receive())[1]

    def close(self) -> None:
        self._writer.transport.abort()
