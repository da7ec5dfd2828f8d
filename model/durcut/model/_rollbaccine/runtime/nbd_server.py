"""The primary's NBD server: the fixed newstyle handshake, and simple replies.

All connections share one log, so a flush on any covers the writes answered on all.
"""

import asyncio
import socket
from collections.abc import Callable
from typing import cast

from ... import _nbd as nbd
from ..._nbd import Command, Option
from .device import BLOCK_SIZE
from .splitter import Request

MAX_PAYLOAD = 32 << 20
_MAX_OPTION = 8192
_MAX_CLIENTS = 64
# Past either of these, a connection is not read until some of its requests have been answered.
_MAX_REQUESTS = 1024
_MAX_BYTES = 8 << 20
_FLAGS = (
    nbd.HAS_FLAGS
    | nbd.SEND_FLUSH
    | nbd.SEND_FUA
    | nbd.SEND_TRIM
    | nbd.SEND_WRITE_ZEROES
    | nbd.CAN_MULTI_CONN
)


class NbdServer:
    def __init__(
        self, listener: socket.socket, size: int, submit: Callable[[Request], None]
    ) -> None:
        self.size = size
        self.submit = submit
        self.clients: set[Connection] = set()
        self._listener = listener
        self._accepting: asyncio.Task[None] | None = None

    def open(self) -> None:
        """Until now, clients have waited in the socket's backlog."""
        self._accepting = self._accepting or asyncio.create_task(self._accept())

    def send_replies(self) -> None:
        for client in list(self.clients):
            client.send_replies()

    def close(self) -> None:
        """To a client this is a crash."""
        if self._accepting:
            self._accepting.cancel()
        else:
            self._listener.close()
        for client in list(self.clients):
            client.abort()

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        # From Python 3.13, create_unix_server looks up the name that the socket was bound to.
        async with await loop.create_server(lambda: Connection(self), sock=self._listener):
            await loop.create_future()


class Connection(asyncio.Protocol):
    def __init__(self, server: NbdServer) -> None:
        self._server = server
        self._received = bytearray()
        self._replies: list[bytes] = []
        self._take: Callable[[], int] = self._take_client_flags
        self._padding = b""
        self._requests = self._bytes = 0  # in flight
        self._client_is_slow = self._leaving = False
        self._transport: asyncio.Transport

    def abort(self) -> None:
        self._transport.abort()

    def send_replies(self) -> None:
        if self._replies:
            self._go_on()

    # ---- What asyncio calls ----------------------------------------------------------------------

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if len(self._server.clients) >= _MAX_CLIENTS:
            self.abort()
            return
        self._server.clients.add(self)
        flags = nbd.U16.pack(nbd.FIXED_NEWSTYLE | nbd.NO_ZEROES)
        self._transport.write(nbd.NBDMAGIC + nbd.IHAVEOPT + flags)

    def connection_lost(self, error: Exception | None) -> None:
        self._server.clients.discard(self)

    def data_received(self, data: bytes) -> None:
        self._received += data
        self._go_on()

    def pause_writing(self) -> None:
        self._client_is_slow = True

    def resume_writing(self) -> None:
        self._client_is_slow = False
        asyncio.get_running_loop().call_soon(self._go_on)

    # ---- Taking input only while there is room for it --------------------------------------------

    def _is_full(self) -> bool:
        busy = self._requests >= _MAX_REQUESTS or self._bytes >= _MAX_BYTES
        return busy or self._client_is_slow or self._leaving

    def _go_on(self) -> None:
        self._flush()
        while self._received and not self._is_full() and (taken := self._take()):
            del self._received[:taken]
        self._flush()
        if self._leaving and not self._requests:
            self._transport.close()
        elif self._is_full():
            self._transport.pause_reading()
        else:
            self._transport.resume_reading()

    def _flush(self) -> None:
        if self._transport.is_closing():
            self._leaving = True
        elif self._replies:
            self._transport.write(b"".join(self._replies))
        self._replies.clear()

    def _hang_up(self) -> int:
        self._leaving = True
        return 0

    # ---- The handshake. Each `_take` returns how many bytes it has used, 0 if it needs more ------

    def _take_client_flags(self) -> int:
        if len(self._received) < nbd.U32.size:
            return 0
        (flags,) = nbd.U32.unpack_from(self._received)
        if flags & ~(nbd.FIXED_NEWSTYLE | nbd.NO_ZEROES):
            return self._hang_up()
        self._padding = b"" if flags & nbd.NO_ZEROES else bytes(nbd.EXPORT_PADDING)
        self._take = self._take_option
        return nbd.U32.size

    def _take_option(self) -> int:
        if len(self._received) < nbd.OPTION.size:
            return 0
        magic, code, length = nbd.OPTION.unpack_from(self._received)
        if magic != nbd.IHAVEOPT or length > _MAX_OPTION:
            return self._hang_up()
        end: int = nbd.OPTION.size + length
        if len(self._received) < end:
            return 0
        self._answer_option(code, bytes(self._received[nbd.OPTION.size : end]))
        return end

    def _answer_option(self, code: int, data: bytes) -> None:
        """There is one export, and it goes by any name."""

        def reply(kind: int, payload: bytes = b"") -> None:
            self._replies.append(nbd.option_reply(code, kind, payload))

        export = nbd.EXPORT.pack(self._server.size, _FLAGS)
        if code == Option.EXPORT_NAME:
            self._replies.append(export + self._padding)
            self._take = self._take_request
        elif code == Option.ABORT:
            reply(nbd.REP_ACK)
            self._hang_up()
        elif code == Option.LIST:
            reply(nbd.REP_SERVER, nbd.string(b""))
            reply(nbd.REP_ACK)
        elif code not in (Option.INFO, Option.GO):
            reply(nbd.REP_ERR_UNSUP)
        elif not _is_export_query(data):
            reply(nbd.REP_ERR_INVALID)
        else:
            sizes = nbd.BLOCK_SIZES.pack(1, BLOCK_SIZE, MAX_PAYLOAD)
            reply(nbd.REP_INFO, nbd.U16.pack(nbd.INFO_EXPORT) + export)
            reply(nbd.REP_INFO, nbd.U16.pack(nbd.INFO_BLOCK_SIZE) + sizes)
            reply(nbd.REP_ACK)
            if code == Option.GO:
                self._take = self._take_request

    # ---- Transmission ----------------------------------------------------------------------------

    def _take_request(self) -> int:
        received, end = self._received, nbd.REQUEST.size
        if len(received) < end:
            return 0
        magic, flags, command, cookie, offset, length = nbd.REQUEST.unpack_from(received)
        if magic != nbd.REQUEST_MAGIC or command == Command.DISC:
            return self._hang_up()
        request = Request("write", offset, length, self._answer, cookie)
        if command == Command.WRITE:
            if length > MAX_PAYLOAD:
                return self._hang_up()
            if len(received) < (end := end + length):
                return 0
            request.data = bytes(received[nbd.REQUEST.size : end])
        elif command == Command.READ:
            request.op = "read"
        elif command == Command.FLUSH:
            request.op, request.offset, request.length = "flush", 0, 0
        else:
            request.blank = not flags & nbd.CMD_FLAG_NO_HOLE
        request.fua = bool(flags & nbd.CMD_FLAG_FUA)
        if error := self._objection(command, flags, request):
            self._replies.append(nbd.SIMPLE_REPLY.pack(nbd.SIMPLE_REPLY_MAGIC, error, cookie))
        else:
            self._requests += 1
            self._bytes += request.length
            self._server.submit(request)
        return end

    def _objection(self, command: int, flags: int, request: Request) -> int:
        if command not in _ALLOWED_FLAGS or flags & ~_ALLOWED_FLAGS[command]:
            return nbd.EINVAL
        if request.offset + request.length > self._server.size:
            return nbd.ENOSPC if command in (Command.WRITE, Command.WRITE_ZEROES) else nbd.EINVAL
        return nbd.EINVAL if request.op == "read" and request.length > MAX_PAYLOAD else 0

    def _answer(self, request: Request) -> None:
        self._requests -= 1
        self._bytes -= request.length
        self._replies.append(nbd.SIMPLE_REPLY.pack(nbd.SIMPLE_REPLY_MAGIC, 0, request.cookie))
        if request.op == "read" and request.length:
            self._replies.append(request.bytes_read())


_ALLOWED_FLAGS: dict[int, int] = {
    Command.READ: nbd.CMD_FLAG_FUA,
    Command.WRITE: nbd.CMD_FLAG_FUA,
    Command.FLUSH: nbd.CMD_FLAG_FUA,
    Command.TRIM: nbd.CMD_FLAG_FUA,
    Command.WRITE_ZEROES: nbd.CMD_FLAG_FUA | nbd.CMD_FLAG_NO_HOLE,
}


def _is_export_query(data: bytes) -> bool:
    """A name, and then a counted list of the kinds of information that the client wants."""
    count_at = nbd.U32.size + int.from_bytes(data[: nbd.U32.size])
    count = int.from_bytes(data[count_at : count_at + nbd.U16.size])
    return len(data) == count_at + nbd.U16.size * (1 + count)
