"""The numbers and layouts of the NBD protocol, named as in its `proto.md`."""

import asyncio
from enum import IntEnum
from struct import Struct
from typing import Any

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
SIMPLE_REPLY = Struct(">IIQ")  # magic, error, cookie
HOLE = Struct(">QI")  # offset, length
EXTENT = Struct(">II")  # length, status

# Handshake flags, the same bits from either side.
FIXED_NEWSTYLE = 1 << 0
NO_ZEROES = 1 << 1
EXPORT_PADDING = 124

# Transmission flags.
HAS_FLAGS = 1 << 0
READ_ONLY = 1 << 1
SEND_FLUSH = 1 << 2
SEND_FUA = 1 << 3
SEND_TRIM = 1 << 5
SEND_WRITE_ZEROES = 1 << 6
CAN_MULTI_CONN = 1 << 8
SEND_CACHE = 1 << 10

CMD_FLAG_FUA = 1 << 0
CMD_FLAG_NO_HOLE = 1 << 1

EINVAL = 22
ENOSPC = 28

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


async def receive(reader: asyncio.StreamReader, layout: Struct) -> tuple[Any, ...]:
    return layout.unpack(await reader.readexactly(layout.size))


def string(text: bytes) -> bytes:
    return U32.pack(len(text)) + text


def option(code: int, data: bytes = b"") -> bytes:
    return OPTION.pack(IHAVEOPT, code, len(data)) + data


def option_reply(code: int, kind: int, data: bytes = b"") -> bytes:
    return OPTION_REPLY.pack(OPTION_REPLY_MAGIC, code, kind, len(data)) + data
