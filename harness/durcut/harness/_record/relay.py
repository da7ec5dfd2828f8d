"""Relays one connection's requests and replies, logging each before it is passed on."""

import asyncio
import itertools
from contextlib import suppress

from .._nbd import wire
from .._nbd.errors import CONNECTION_LOST, ProtocolError
from .._nbd.replies import Chunk, Reply, receive_chunk
from .._nbd.wire import Command, Request
from .caches import Caches
from .handshake import Peer, Terms
from .journal import Entry, Journal
from .outlet import Outlet

_COMMANDS = {command.value: command for command in Command}


class Relay:
    def __init__(
        self,
        number: int,
        client: Peer,
        server: Peer,
        terms: Terms,
        journal: Journal,
        era: Caches,
        outlet: Outlet,
    ) -> None:
        self.client_left = False
        self._number = number
        self._client = client
        self._server = server
        self._terms = terms
        self._journal = journal
        self._outlet = outlet
        self._crashes = journal.crashes
        self._caches = era
        self._cache = None if terms.flags & wire.CAN_MULTI_CONN else era.open()
        # The server sees our cookies, since a client's need not be distinct.
        self._cookies = itertools.count(1)
        self._client_cookies: dict[int, int] = {}
        self._replies: dict[int, Reply] = {}
        self._entries: dict[int, Entry] = {}
        self._chunks: dict[int, list[bytes]] = {}  # of replies that are not whole yet

    async def run(self) -> None:
        """Ends when the server closes: replies are logged even after the client has gone."""
        requests = asyncio.create_task(self._pass_requests())
        replies = asyncio.create_task(self._pass_replies())
        try:
            await asyncio.wait([requests, replies], return_when=asyncio.FIRST_COMPLETED)
            if requests.done() and isinstance(requests.exception(), ProtocolError | None):
                await replies
            for task in (requests, replies):
                if task.done():
                    task.result()
        finally:
            requests.cancel()
            replies.cancel()
            self._outlet.settle()
            if self._cache:
                self._caches.close(self._cache)

    @property
    def _same_era(self) -> bool:
        return self._journal.crashes == self._crashes

    async def _pass_requests(self) -> None:
        try:
            with suppress(*CONNECTION_LOST):
                while await self._pass_request():
                    await self._server.writer.drain()
        finally:
            self._outlet.settle()
            self.client_left = not self._server.writer.is_closing()
            with suppress(OSError):
                self._server.writer.write_eof()

    async def _pass_request(self) -> bool:
        magic, flags, code, client_cookie, offset, length = await wire.receive(
            self._client.reader, wire.REQUEST
        )
        if magic != wire.REQUEST_MAGIC:
            raise ProtocolError(f"the client sent a request with the bad magic number {magic:#x}")
        command = _COMMANDS.get(code)
        if command is None:
            raise ProtocolError(f"the client sent the unknown command {code}")
        if command in (Command.READ, Command.WRITE) and length > wire.MAX_PAYLOAD:
            raise ProtocolError(f"the client sent a request above {wire.MAX_PAYLOAD >> 20} MiB")
        data = await self._client.reader.readexactly(length if command == Command.WRITE else 0)
        if not self._same_era or self._server.writer.is_closing():
            return False
        cookie = next(self._cookies)
        if command != Command.DISC:
            # A server promises nothing for a flag or a command that it did not advertise.
            fua = bool(flags & wire.CMD_FLAG_FUA and self._terms.flags & wire.SEND_FUA)
            request = Request(command, offset, length, fua)
            self._client_cookies[cookie] = client_cookie
            self._replies[cookie] = Reply(request)
            if self._is_logged(request):
                self._log_request(cookie, request, data)
        header = wire.REQUEST.pack(magic, flags, code, cookie, offset, length)
        self._outlet.send(self._server.writer, header + data)
        return command != Command.DISC

    async def _pass_replies(self) -> None:
        while True:
            try:
                chunk = await receive_chunk(self._server.reader, self._replies)
            except CONNECTION_LOST:
                return
            if not self._same_era:
                return
            cookie, chunk.cookie = chunk.cookie, self._client_cookies[chunk.cookie]
            self._hide_holes(chunk)
            self._chunks.setdefault(cookie, []).append(chunk.encode())
            if not self._replies[cookie].done:
                continue
            del self._client_cookies[cookie]
            self._log_reply(cookie, self._replies.pop(cookie))
            whole = b"".join(self._chunks.pop(cookie))
            if not self._client.writer.is_closing():
                self._outlet.send(self._client.writer, whole)
                with suppress(*CONNECTION_LOST):
                    await self._client.writer.drain()

    def _is_logged(self, request: Request) -> bool:
        if request.command == Command.FLUSH:
            return bool(self._terms.flags & wire.SEND_FLUSH)
        return request.modifies or request.command == Command.READ

    def _log_request(self, cookie: int, request: Request, data: bytes) -> None:
        if self._cache:
            self._caches.before_request(self._cache, cookie, request)
        self._entries[cookie] = self._journal.invoke(request, data, conn=self._number)

    def _log_reply(self, cookie: int, reply: Reply) -> None:
        entry = self._entries.pop(cookie, None)
        if entry is None:
            return
        trusted = True
        if self._cache:
            self._caches.after_reply(self._cache, cookie, reply.request, failed=bool(reply.error))
            trusted = not reply.data or self._caches.can_trust(self._cache, reply.request)
        if reply.error:
            self._journal.fail(entry, reply.error)
        else:
            self._journal.complete(entry, reply.data if trusted else None)

    def _hide_holes(self, chunk: Chunk) -> None:
        # A lost write often leaves a hole, and a client that knew would not read it. A server
        # may always report "allocated, contents unknown".
        context = self._terms.allocation_context
        is_status = not chunk.is_simple and chunk.kind == wire.REPLY_TYPE_BLOCK_STATUS
        if is_status and context and chunk.payload.startswith(context):
            extents = wire.EXTENT.iter_unpack(chunk.payload[4:])
            chunk.payload = context + b"".join(wire.EXTENT.pack(size, 0) for size, _ in extents)
