"""The moves of the clients, the machine and the host."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._sim import Choice

OWNER, GUEST = "owner", "guest"
USERS = {OWNER: 0, GUEST: 1000, "stranger": 1001}
FILES = ("f", "g")
VALUES = range(2, 10)
MODES = (0, 4, 6)
JUNK = -1  # in place of the number of a page or a checkpoint


@dataclass(frozen=True)
class Mount(Choice):
    client: str


@dataclass(frozen=True)
class Call(Choice):
    client: str
    op: str
    file: str = FILES[0]
    arg: int = 0


@dataclass(frozen=True)
class Deliver(Choice):
    """A message goes to the server's end of a client's channel, or to the client's."""

    client: str
    to_server: bool
    message: int | None = None  # counting back from the last one sent; None is the right one
    recast: str = ""  # the opcode that the host gives it


@dataclass(frozen=True)
class Outcome:
    """Of a call to the storage node. Neither failing nor done is a pretence."""

    fails: bool = False
    done: bool = True

    @property
    def code(self) -> str:
        return "ENOENT" if self.fails else "ok"


@dataclass(frozen=True)
class Work(Choice):
    """The server does the request in hand, while the host does this."""

    page: int | None = None  # of those that the host has kept; None is what the disk holds
    forged: bool = False  # the page is rewritten, if the host has its key
    fetch: Outcome = Outcome()
    store: Outcome = Outcome()
    checkpoint: Outcome = Outcome()
    crash_in: str = ""  # a stage of the job. If the job has no such stage, before the reply
    crash_after: int = 0  # so many calls to the node in that stage
    luck: int = 0  # as for PowerCut

    def simpler(self) -> Iterator[Choice]:
        for name, honest in vars(Work()).items():
            if getattr(self, name) != honest:
                yield replace(self, **{name: honest})


@dataclass(frozen=True)
class PowerCut(Choice):
    """Each digit of `luck` in base 3 keeps, loses or tears one unflushed write."""

    luck: int = 0


@dataclass(frozen=True)
class Boot(Choice):
    checkpoint: int | None = None  # the host first puts the whole disk back as it was then
