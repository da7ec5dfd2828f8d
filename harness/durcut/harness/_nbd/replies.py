"""Reading a server's replies, simple or structured, and putting their chunks together."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field

from . import wire
from .errors import ProtocolError
from .wire import Command, Request


@dataclass(slots=True)
class Chunk:
    """One message as it came. A simple reply has its error in `flags` and `kind`."""

    magic: int
    flags: int
    kind: int
    cookie: int
    payload: bytes

    @property
    def is_simple(self) -> bool:
        return self.magic == wire.SIMPLE_REPLY_MAGIC

    def encode(self) -> bytes:
        header = wire.REPLY.pack(self.magic, self.flags, self.kind, self.cookie)
        return header + (self.payload if self.is_simple else wire.string(self.payload))


@dataclass(slots=True)
class Reply:
    """All that has come for one request. `extents` are pairs of length and status."""

    request: Request
    done: bool = False
    error: int = 0
    data: bytes = b""
    extents: list[tuple[int, int]] = field(default_factory=list)
    _pieces: list[tuple[int, bytes]] = field(default_factory=list)

    def add(self, chunk: Chunk) -> None:
        if chunk.is_simple:
            self.done, self.error, self.data = True, chunk.flags << 16 | chunk.kind, chunk.payload
            return
        if chunk.kind & wire.REPLY_TYPE_IS_ERROR:
            self.error = wire.unpack(wire.U32, chunk.payload)[0] or 22  # EINVAL
        elif chunk.kind == wire.REPLY_TYPE_OFFSET_DATA:
            self._pieces.append((wire.unpack(wire.U64, chunk.payload)[0], chunk.payload[8:]))
        elif chunk.kind == wire.REPLY_TYPE_OFFSET_HOLE:
            offset, length = wire.unpack(wire.HOLE, chunk.payload)
            if length > self.request.length:
                raise ProtocolError("the server sent a hole larger than the read")
            self._pieces.append((offset, bytes(length)))
        elif chunk.kind == wire.REPLY_TYPE_BLOCK_STATUS and len(chunk.payload) % 8 == 4:
            self.extents = list(wire.EXTENT.iter_unpack(chunk.payload[4:]))
        elif chunk.kind != wire.REPLY_TYPE_NONE:
            raise ProtocolError(f"the server sent a malformed reply chunk of type {chunk.kind}")
        self.done = bool(chunk.flags & wire.REPLY_FLAG_DONE)
        if self.done and not self.error and self.request.command == Command.READ:
            self.data = self._joined()

    def _joined(self) -> bytes:
        self._pieces.sort()
        starts = [offset for offset, _ in self._pieces]
        ends = [offset + len(data) for offset, data in self._pieces]
        if [*starts, self.request.end] != [self.request.offset, *ends]:
            raise ProtocolError("the chunks of a read's reply do not add up to the read")
        return b"".join(data for _, data in self._pieces)


async def receive_chunk(server: asyncio.StreamReader, awaited: Mapping[int, Reply]) -> Chunk:
    """Read one message, and add it to the reply that awaits its cookie."""
    magic, flags, kind, cookie = await wire.receive(server, wire.REPLY)
    if magic not in (wire.SIMPLE_REPLY_MAGIC, wire.STRUCTURED_REPLY_MAGIC):
        raise ProtocolError(f"the server sent a reply with the bad magic number {magic:#x}")
    reply = awaited.get(cookie)
    if reply is None:
        raise ProtocolError("the server replied to a request that is not in flight")
    if magic == wire.STRUCTURED_REPLY_MAGIC:
        (length,) = await wire.receive(server, wire.U32)
        if length > wire.MAX_PAYLOAD + wire.U64.size:
            raise ProtocolError(f"the server sent a reply of {length} bytes")
    elif reply.request.command == Command.READ and not (flags or kind):
        length = reply.request.length
    else:
        length = 0
    chunk = Chunk(magic, flags, kind, cookie, await server.readexactly(length))
    reply.add(chunk)
    return chunk
