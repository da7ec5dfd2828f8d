"""The numbers and layouts of the NBD protocol, named as in its `proto.md`."""

import asyncio
from dataclasses import dataclass
from enum import IntEnum
from struct import Struct
from typing import Any

from .errors import ProtocolError

NBDMAGIC = b"NBDMAGIC"
IHAVEOPT = b"IHAVEOPT"
OPTION_REPLY_MAGIC = 0x3E889045565A9
REQUEST_MAGIC = 0x25609513
SIMPLE_REPLY_MAGIC = 0x67446698
STRUCTURED_REPLY_MAGIC = 0x668E33EF

U16 = Struct(">H")
U32 = Struct(">I")
U64 = Struct(">Q")
OPTION = Struct(">8sII")  # IHAVEOPT, option, length
OPTION_REPLY = Struct(">QIII")  # magic, option, type, length
EXPORT = Struct(">QH")  # size, transmission flags
BLOCK_SIZES = Struct(">III")  # minimum, preferred, maximum payload
REQUEST = Struct(">IHHQQI")  # magic, flags, command, cookie, offset, length
REPLY = Struct(">IHHQ")  # magic, then the error or else flags and type, cookie
HOLE = Struct(">QI")  # offset, length
EXTENT = Struct(">II")  # length, status

# Handshake flags, the same bits from either side.
FIXED_NEWSTYLE = 1 << 0
NO_ZEROES = 1 << 1
EXPORT_PADDING = 124

# Transmission flags.
READ_ONLY = 1 << 1
SEND_FLUSH = 1 << 2
SEND_FUA = 1 << 3
SEND_TRIM = 1 << 5
SEND_WRITE_ZEROES = 1 << 6
CAN_MULTI_CONN = 1 << 8
SEND_CACHE = 1 << 10

CMD_FLAG_FUA = 1 << 0

REP_ACK = 1
REP_SERVER = 2
REP_INFO = 3
REP_META_CONTEXT = 4
REP_ERROR = 1 << 31
REP_ERR_UNSUP = REP_ERROR + 1
REP_ERR_INVALID = REP_ERROR + 3
REP_ERR_TLS_REQD = REP_ERROR + 5
REP_ERR_UNKNOWN = REP_ERROR + 6

INFO_EXPORT = 0
INFO_BLOCK_SIZE = 3

REPLY_FLAG_DONE = 1 << 0
REPLY_TYPE_NONE = 0
REPLY_TYPE_OFFSET_DATA = 1
REPLY_TYPE_OFFSET_HOLE = 2
REPLY_TYPE_BLOCK_STATUS = 5
REPLY_TYPE_IS_ERROR = 1 << 15

BASE_ALLOCATION = b"base:allocation"
STATE_ZERO = 1 << 1

# Ours: the protocol lets either side hang up on a payload above 32 MiB.
MAX_PAYLOAD = 256 << 20
MAX_OPTION = 1 << 20


class Option(IntEnum):
    EXPORT_NAME = 1
    ABORT = 2
    LIST = 3
    INFO = 6
    GO = 7
    STRUCTURED_REPLY = 8
    LIST_META_CONTEXT = 9
    SET_META_CONTEXT = 10


class Command(IntEnum):
    READ = 0
    WRITE = 1
    DISC = 2
    FLUSH = 3
    TRIM = 4
    CACHE = 5
    WRITE_ZEROES = 6
    BLOCK_STATUS = 7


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


async def receive(reader: asyncio.StreamReader, layout: Struct) -> tuple[Any, ...]:
    return layout.unpack(await reader.readexactly(layout.size))


def string(text: bytes) -> bytes:
    return U32.pack(len(text)) + text


def option(code: int, data: bytes = b"") -> bytes:
    return OPTION.pack(IHAVEOPT, code, len(data)) + data


def option_reply(code: int, kind: int, data: bytes = b"") -> bytes:
    return OPTION_REPLY.pack(OPTION_REPLY_MAGIC, code, kind, len(data)) + data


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
