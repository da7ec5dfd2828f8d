"""What nodes and the matchmaker say to each other. Any of it may be lost, repeated or late."""

from dataclasses import dataclass
from typing import NamedTuple

MATCHMAKER = "matchmaker"


@dataclass(frozen=True, slots=True)
class Config:
    """Who is in a ballot. The leader is the paper's "recovering node"."""

    members: tuple[str, ...]
    primary: str
    leader: str

    @property
    def backups(self) -> list[str]:
        return [member for member in self.members if member != self.primary]

    def well_formed(self, f: int) -> bool:
        members = set(self.members)
        return (
            f + 1 <= len(members) == len(self.members) <= 2 * f + 1
            and {self.primary, self.leader} <= members
        )


class Copy(NamedTuple):
    """Names the contents of a device. The greater of two is the fresher."""

    ballot: int
    write_index: int


BLANK = Copy(0, 0)


@dataclass(frozen=True, slots=True)
class Origin:
    """What an orderly stop leaves: a copy, and the digest of its hashes."""

    copy: Copy = BLANK
    root: bytes = b""


class Entry(NamedTuple):
    """One write of the log, encrypted."""

    block: int
    hash: bytes
    page: bytes


FLUSH = Entry(-1, b"", b"")


# ---- With the matchmaker -------------------------------------------------------------------------


@dataclass(frozen=True, slots=True)
class MatchA:
    ballot: int
    config: Config


@dataclass(frozen=True, slots=True)
class MatchB:
    ballot: int
    prior: tuple[tuple[int, Config], ...]
    origin: Origin


@dataclass(frozen=True, slots=True)
class Collect:
    ballot: int


@dataclass(frozen=True, slots=True)
class Collected:
    ballot: int


@dataclass(frozen=True, slots=True)
class Stop:
    origin: Origin


@dataclass(frozen=True, slots=True)
class Halt:
    ballot: int


@dataclass(frozen=True, slots=True)
class Refusal:
    ballot: int
    reason: str


# ---- Recovery ------------------------------------------------------------------------------------


@dataclass(frozen=True, slots=True)
class P1a:
    ballot: int
    config: Config


@dataclass(frozen=True, slots=True)
class P1b:
    ballot: int
    copy: Copy


@dataclass(frozen=True, slots=True)
class Reconfig:
    """`others` are the nodes of earlier configurations, which may have pages to give."""

    ballot: int
    config: Config
    write_index: int
    others: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class GetHashes:
    """With `saved`, the hashes that an orderly stop left on the disk will do."""

    copy: Copy
    first: int
    saved: bool


@dataclass(frozen=True, slots=True)
class Hashes:
    """Those of the blocks from `first` on. Empty if the sender does not have them."""

    copy: Copy
    first: int
    hashes: bytes


@dataclass(frozen=True, slots=True)
class GetPage:
    """`vouch` goes to the node that gave the hashes, which must check the page as in any read."""

    block: int
    vouch: bool


@dataclass(frozen=True, slots=True)
class Page:
    block: int
    page: bytes


@dataclass(frozen=True, slots=True)
class Fetching:
    """Asks the primary to wait a little longer for this backup."""

    ballot: int


# ---- The critical path ---------------------------------------------------------------------------


@dataclass(frozen=True, slots=True)
class Writes:
    ballot: int
    first_index: int
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Ack:
    """The sender has held every write of this ballot up to the index."""

    ballot: int
    write_index: int


Petition = MatchA | Collect | Stop
Ruling = MatchB | Collected | Halt | Refusal
Message = (
    Petition
    | Ruling
    | P1a
    | P1b
    | Reconfig
    | GetHashes
    | Hashes
    | GetPage
    | Page
    | Fetching
    | Writes
    | Ack
)
