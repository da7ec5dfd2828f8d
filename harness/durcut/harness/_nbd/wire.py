"""The NBD protocol: what the replicator's server uses too, and a client's share."""

# ruff: noqa: F403, F405

import asyncio
from dataclasses import dataclass
from struct import Struct
from typing import Any

from durcut.model._nbd import *

from .errors import ProtocolError

# Ours: the protocol lets either side hang up on a payload above 32 MiB.
MAX_PAYLOAD = 256 << 20
MAX_OPTION = 1 << 20


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a disk, in bytes."""

    command: Command
    offset: int = 0
    length: int = 0
    fua: bool = False

    @property
    def end(self) -> int:
        return self.offset + self.length

    @property
    def modifies(self) -> bool:
        return self.command in (Command.WRITE, Command.WRITE_ZEROES, Command.TRIM)

    def overlaps(self, other: "Request") -> bool:
        return self.offset < other.end and other.offset < self.end


def unpack(layout: Struct, data: bytes, offset: int = 0) -> tuple[Any, ...]:
    if len(data) < offset + layout.size:
        raise ProtocolError("a message is too short for its type")
    return layout.unpack_from(data, offset)


def is_final(kind: int) -> bool:
    """Whether an option reply of this type is the last one."""
    return kind == REP_ACK or bool(kind & REP_ERROR)


async def receive_greeting(server: asyncio.StreamReader) -> int:
    """The server's handshake flags, of those that we know."""
    if await server.readexactly(8) != NBDMAGIC:
        raise ProtocolError("the server does not speak NBD")
    if await server.readexactly(8) != IHAVEOPT:
        raise ProtocolError("the server uses the oldstyle handshake, which is not supported")
    flags: int = (await receive(server, U16))[0]
    return flags & (FIXED_NEWSTYLE | NO_ZEROES)


async def receive_option_reply(server: asyncio.StreamReader, code: int) -> tuple[int, bytes]:
    magic, answered, kind, length = await receive(server, OPTION_REPLY)
    if magic != OPTION_REPLY_MAGIC or answered != code or length > MAX_OPTION:
        raise ProtocolError(f"the server's reply to option {code} is malformed")
    return kind, await server.readexactly(length)
