"""Relays the handshake, letting through only what the recorder can follow afterwards."""

import asyncio
from dataclasses import dataclass

from .._nbd import wire
from .._nbd.errors import ProtocolError
from .._nbd.wire import Option

# Bits 0 to 8, and SEND_CACHE. Left out are resizing, unknown extensions, and fast zeroes: clients
# try those on the whole disk, and a write of zeroes that failed would excuse any loss.
KNOWN_FLAGS = 0x1FF | wire.SEND_CACHE
NAMING_AN_EXPORT = (Option.INFO, Option.GO, Option.LIST_META_CONTEXT, Option.SET_META_CONTEXT)


@dataclass(frozen=True)
class Peer:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


@dataclass
class Terms:
    """What was agreed: the transmission flags, and the id of the `base:allocation` context."""

    flags: int = 0
    allocation_context: bytes | None = None


@dataclass(frozen=True)
class Handshake:
    """A history is of one disk. Clients ask for it as `shown`; the server knows it as `real`."""

    client: Peer
    server: Peer
    shown: bytes
    real: bytes

    async def relay(self, server_flags: int) -> Terms | None:
        """None if the client leaves without opening the export."""
        self.client.writer.write(wire.NBDMAGIC + wire.IHAVEOPT + wire.U16.pack(server_flags))
        (client_flags,) = await wire.receive(self.client.reader, wire.U32)
        if client_flags & ~(wire.FIXED_NEWSTYLE | wire.NO_ZEROES):
            raise ProtocolError("the client does not speak NBD")
        self.server.writer.write(wire.U32.pack(client_flags))
        terms = Terms()
        while True:
            await self.client.writer.drain()
            magic, code, length = await wire.receive(self.client.reader, wire.OPTION)
            if magic != wire.IHAVEOPT or length > wire.MAX_OPTION:
                raise ProtocolError("the client sent a malformed option")
            data = await self.client.reader.readexactly(length)
            if code == Option.ABORT:
                self.server.writer.write(wire.option(code))
                self._answer(code, wire.REP_ACK)
                return None
            if code == Option.EXPORT_NAME:
                await self._export_name(data, terms, padded=not client_flags & wire.NO_ZEROES)
                return terms
            if await self._option(code, data, terms) and code == Option.GO:
                return terms

    async def _option(self, code: int, data: bytes, terms: Terms) -> bool:
        """Whether the server accepted it."""
        if code == Option.STRUCTURED_REPLY:
            return await self._forward(code, data, terms)
        if code in NAMING_AN_EXPORT:
            end = 4 + int.from_bytes(data[:4])
            if end > len(data):
                self._answer(code, wire.REP_ERR_INVALID)
            elif not self._is_ours(data[4:end]):
                self._answer(code, wire.REP_ERR_UNKNOWN, self._wrong_export().encode())
            else:
                return await self._forward(code, wire.string(self.real) + data[end:], terms)
        elif code == Option.LIST:
            self._answer(code, wire.REP_SERVER, wire.string(self.shown))
            self._answer(code, wire.REP_ACK)
        else:  # TLS and extended headers among them; clients fall back
            self._answer(code, wire.REP_ERR_UNSUP)
        return False

    async def _forward(self, code: int, data: bytes, terms: Terms) -> bool:
        self.server.writer.write(wire.option(code, data))
        if code == Option.SET_META_CONTEXT:
            terms.allocation_context = None
        while True:
            kind, reply = await wire.receive_option_reply(self.server.reader, code)
            if kind == wire.REP_INFO and reply[:2] == wire.U16.pack(wire.INFO_EXPORT):
                reply = reply[:2] + _masked(reply[2:], terms)
            elif code == Option.SET_META_CONTEXT and reply[4:] == wire.BASE_ALLOCATION:
                terms.allocation_context = reply[:4]
            self._answer(code, kind, reply)
            if wire.is_final(kind):
                return kind == wire.REP_ACK

    async def _export_name(self, name: bytes, terms: Terms, *, padded: bool) -> None:
        if not self._is_ours(name):
            raise ProtocolError(self._wrong_export())
        self.server.writer.write(wire.option(Option.EXPORT_NAME, self.real))
        export = await self.server.reader.readexactly(wire.EXPORT.size)
        padding = await self.server.reader.readexactly(wire.EXPORT_PADDING if padded else 0)
        self.client.writer.write(_masked(export, terms) + padding)

    def _is_ours(self, name: bytes) -> bool:
        return name in (b"", self.shown, self.real)

    def _wrong_export(self) -> str:
        name = self.real.decode(errors="replace")
        return f"only the export {name!r} is being recorded; name another in --upstream"

    def _answer(self, code: int, kind: int, data: bytes = b"") -> None:
        self.client.writer.write(wire.option_reply(code, kind, data))


def _masked(export: bytes, terms: Terms) -> bytes:
    size, flags = wire.unpack(wire.EXPORT, export)
    terms.flags = flags & KNOWN_FLAGS
    return wire.EXPORT.pack(size, terms.flags)
