"""The guest's one NBD connection, which outlives any number of servers behind it.

It logs each request before the server has it and each reply before the guest does. It can hold
the guest's requests back, or fail them as a dead disk would.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from .._nbd import wire
from .._nbd.client import Client
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError
from .._nbd.negotiation import Export
from .._nbd.replies import Reply
from .._nbd.wire import Command, Request
from .._record.journal import Entry, Journal
from .._record.ranges import RangeSet
from .errors import Inconclusive

Mode = Literal["open", "held", "failing"]
_OFFERED = (
    wire.HAS_FLAGS | wire.SEND_FLUSH | wire.SEND_FUA | wire.SEND_TRIM | wire.SEND_WRITE_ZEROES
)
_EIO = 5
_READ_BACK = 1 << 20
_HANG_UP_SECONDS = 10


class Port:
    """`on_request` hears of each write as it is sent, and of each flush as it is answered."""

    def __init__(self, journal: Journal, export: Export) -> None:
        self.journal = journal
        self.on_request: Callable[[str], None] = lambda _: None
        self.written = RangeSet()  # in bytes
        self.errors: Counter[str] = Counter()
        self.lost = asyncio.Event()  # the server has hung up
        self.knocked = asyncio.Event()  # a request is being held back
        self._export = export
        self._mode: Mode = "held"
        self._passable = asyncio.Event()
        self._quiet = asyncio.Event()
        self._client: Client | None = None
        self._receiving: asyncio.Task[None] | None = None
        self._pending: dict[int, tuple[Entry, Callable[[Reply], None]]] = {}
        self._active_at = time.monotonic()

    def set_mode(self, mode: Mode) -> None:
        self._mode = mode
        if mode == "held":
            self._passable.clear()
        else:
            self._active_at = time.monotonic()
            self.knocked.clear()
            self._passable.set()
        if mode == "failing":
            for entry, deliver in self._pending.values():
                deliver(Reply(entry.request, error=_EIO))
            self._pending.clear()

    # ---- The server's side -----------------------------------------------------------------------

    def connect(self, client: Client) -> None:
        found, first = client.export, self._export
        if (found.size, found.flags & _OFFERED) != (first.size, first.flags & _OFFERED):
            client.close()
            raise SetupError("the export's size or abilities changed when the server restarted")
        self._client = client
        self._pending.clear()
        self.lost.clear()
        self._receiving = asyncio.create_task(self._receive(client))

    async def await_hang_up(self) -> bool:
        """Logs what a killed server had still sent, which binds it as any reply does."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.lost.wait(), _HANG_UP_SECONDS)
        return self.lost.is_set()

    def disconnect(self) -> None:
        if self._client and self._receiving:
            self._client.close()
            self._receiving.cancel()
            if self._receiving.done() and (error := self._receiving.exception()):
                raise Inconclusive(f"the server breaks the NBD protocol: {error}")
        self._client = None

    async def flush(self) -> None:
        if self._export.flags & wire.SEND_FLUSH:
            await self._ask(Request(Command.FLUSH))

    async def read_back(self) -> None:
        """Reads all that was ever written. The guest alone would look at little of it."""
        await self.drain()  # no disk promises much of a block that is being written
        step = min(_READ_BACK, self._export.max_payload)
        for span in self.written:
            for at in span[::step]:
                await self._ask(Request(Command.READ, at, min(step, span.stop - at)))

    async def drain(self) -> None:
        """Returns when nothing is in flight, or the server is gone."""
        while self._pending and not self.lost.is_set():
            self._quiet.clear()
            await self._quiet.wait()

    def stalled_seconds(self) -> float:
        """For how long requests have been in flight, with none let in, sent or answered."""
        return time.monotonic() - self._active_at if self._pending else 0

    async def _ask(self, request: Request) -> None:
        if not self.lost.is_set():
            self._send(request, b"", lambda _: None, by="harness")
            await self.drain()

    def _send(
        self, request: Request, data: bytes, deliver: Callable[[Reply], None], **labels: str
    ) -> None:
        assert self._client
        self._active_at = time.monotonic()
        entry = self.journal.invoke(request, data, **labels)
        self._pending[self._client.send(request, data)] = entry, deliver
        if request.command in (Command.WRITE, Command.WRITE_ZEROES):
            self.written.add(range(request.offset, request.end))

    async def _receive(self, client: Client) -> None:
        try:
            while True:
                cookie, reply = await client.receive()
                self._active_at = time.monotonic()
                entry, deliver = self._pending.pop(cookie)
                if reply.error:
                    self.journal.fail(entry, reply.error)
                    self.errors[entry.request.command.name.lower()] += 1
                else:
                    self.journal.complete(entry, reply.data)
                deliver(reply)
                if not self._pending:
                    self._quiet.set()
        except CONNECTION_LOST:
            pass
        finally:
            if client is self._client:
                self.set_mode("held")
                self.lost.set()
                self._quiet.set()

    # ---- The guest's side ------------------------------------------------------------------------

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(*CONNECTION_LOST):
            # A handshake that is not "fixed" leaves QEMU one option, which names the export.
            writer.write(wire.NBDMAGIC + wire.IHAVEOPT + wire.U16.pack(wire.NO_ZEROES))
            await wire.receive(reader, wire.U32)
            await reader.readexactly((await wire.receive(reader, wire.OPTION))[2])
            writer.write(wire.EXPORT.pack(self._export.size, self._export.flags & _OFFERED))
            while await self._pass_request(reader, writer):
                await writer.drain()

    async def _pass_request(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> bool:
        magic, flags, code, cookie, offset, length = await wire.receive(reader, wire.REQUEST)
        if magic != wire.REQUEST_MAGIC:
            raise ProtocolError("QEMU sent a malformed request")
        request = Request(Command(code), offset, length, bool(flags & wire.CMD_FLAG_FUA))
        data = await reader.readexactly(length if code == Command.WRITE else 0)
        if code == Command.DISC:
            return False

        def deliver(reply: Reply) -> None:
            if not writer.is_closing():
                header = wire.SIMPLE_REPLY.pack(wire.SIMPLE_REPLY_MAGIC, reply.error, cookie)
                writer.write(header + reply.data)
            if code == Command.FLUSH and not reply.error:
                self.on_request("flush")

        while self._mode == "held":
            self.knocked.set()
            await self._passable.wait()
        if self._mode == "failing":
            deliver(Reply(request, error=_EIO))
            return True
        self._send(request, data, deliver)
        if code == Command.WRITE:
            self.on_request("write")
        return True
