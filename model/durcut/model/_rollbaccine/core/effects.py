"""What a node asks of whoever drives it, and the requests that it works on."""

from dataclasses import dataclass, field
from typing import Literal

from .messages import Message

Op = Literal["read", "write", "flush"]

# One step of module `Replication`, as a line of the protocol log.
Step = dict[str, object]


@dataclass(slots=True, eq=False)
class Job:
    """A client's request for one block. A write of None makes the block blank."""

    id: int  # the driver's choice, and unique among the jobs in flight
    op: Op
    block: int = -1
    data: bytes | None = None  # to be written, or what was read
    fua: bool = False
    preflush: bool = False
    write_index: int = 0  # set by the primary. A read has that of the write before it.


@dataclass(slots=True, eq=False)
class DiskWrite:
    """Put the page in the block, then call `complete_write`."""

    block: int
    page: bytes
    job: Job | None = None


@dataclass(slots=True, eq=False)
class DiskRead:
    """Call `complete_read` with the block's page. It is for a job, or else for another node."""

    block: int
    hash: bytes | None  # what the page must match, if this node vouches for it
    job: Job | None = None
    asker: str = ""


@dataclass(slots=True, eq=False)
class DiskScan:
    """Call `complete_scan` with the pages of `count` blocks, joined."""

    block: int
    count: int
    queued: dict[int, bytes]  # the pages that were on their way to the disk when the scan began


@dataclass(slots=True)
class Effects:
    """The driver first makes `save` durable, with all that the disk has completed.

    The rest may happen in any order and at any pace, and messages need not arrive.
    """

    save: bytes | None = None  # the hashes, for the `saved` of the disk's next node
    messages: list[tuple[str, Message]] = field(default_factory=list)
    disk: list[DiskWrite | DiskRead | DiskScan] = field(default_factory=list)
    answers: list[Job] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
