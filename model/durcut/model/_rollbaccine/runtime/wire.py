"""All that processes say to each other: the core's messages, and the calls of the runtime.

A frame is a header and one value in MessagePack, which is checked against its type when decoded.
"""

from dataclasses import dataclass
from struct import Struct
from typing import get_args

import msgspec

from ..core.matchmaker import State
from ..core.messages import Config, Message
from .tee import Quote

# The body's length; its kind; and 0, or the number of a call, negated in the answer.
HEADER = Struct(">IBq")


# ---- On every connection -------------------------------------------------------------------------


@dataclass(frozen=True)
class Challenge:
    nonce: bytes


@dataclass(frozen=True)
class Hello:
    name: str
    address: str  # where a node listens
    quote: Quote


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class Failure:
    reason: str
    passing: bool = False  # whether it is worth trying again


# ---- Calls to the matchmaker, each followed by its answer ----------------------------------------


@dataclass(frozen=True)
class GetKey:
    pass


@dataclass(frozen=True)
class DiskKey:
    secret: bytes


@dataclass(frozen=True)
class GetRoster:
    pass


@dataclass(frozen=True)
class Roster:
    """The address of each node that is connected to the matchmaker."""

    addresses: dict[str, str]


@dataclass(frozen=True)
class GetState:
    pass


@dataclass(frozen=True)
class GetBallot:
    pass


@dataclass(frozen=True)
class Ballot:
    number: int


# ---- Calls to a node -----------------------------------------------------------------------------


@dataclass(frozen=True)
class GetReport:
    pass


@dataclass(frozen=True)
class Report:
    ballot: int
    seen_ballot: int
    write_index: int
    serving: bool
    has_socket: bool
    clients: int
    partitioned: bool
    scanned: int | None  # blocks, while it recovers
    repaired: int
    left_behind: tuple[str, ...]
    trouble: str


@dataclass(frozen=True)
class GetSaved:
    """Answered with `Saved`: some of the hashes on the disk, from this byte on."""

    offset: int


@dataclass(frozen=True)
class Saved:
    hashes: bytes


@dataclass(frozen=True)
class Audit:
    """Answered with `Lacking`: the blocks whose page on the disk does not match its hash."""

    hashes: dict[int, bytes]


@dataclass(frozen=True)
class Lacking:
    blocks: list[int]


@dataclass(frozen=True)
class Prepare:
    """Until this call, a node has changed nothing on its disk."""


@dataclass(frozen=True)
class Propose:
    ballot: int
    config: Config


@dataclass(frozen=True)
class Partition:
    cut_off: bool


@dataclass(frozen=True)
class Unmount:
    pass


_KINDS: tuple[type, ...] = (
    *(Challenge, Hello, Done, Failure),
    *(GetKey, DiskKey, GetRoster, Roster, GetState, State, GetBallot, Ballot),
    *(GetReport, Report, GetSaved, Saved, Audit, Lacking, Prepare, Propose, Partition, Unmount),
    *get_args(Message),
)
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_DECODERS = [msgspec.msgpack.Decoder[object](kind) for kind in _KINDS]
_ENCODER = msgspec.msgpack.Encoder()


def append_frame(frames: bytearray, value: object, call: int = 0) -> None:
    start = len(frames)
    _ENCODER.encode_into(value, frames, start + HEADER.size)
    HEADER.pack_into(frames, start, len(frames) - start - HEADER.size, _NUMBERS[type(value)], call)


def decode(kind: int, body: bytes | bytearray) -> object:
    """Raises `ValueError`."""
    try:
        return _DECODERS[kind].decode(body)
    except (IndexError, msgspec.DecodeError) as error:
        raise ValueError(f"a malformed message: {error}") from None
