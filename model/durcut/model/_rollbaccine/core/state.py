"""What one node knows, and how it speaks to its driver. The rules are in the layers above."""

from dataclasses import dataclass, field

from .backlog import Backlog
from .cipher import Cipher
from .effects import Effects, Job
from .messages import BLANK, Config, Copy, MatchB, Message, Stop
from .queue import ConflictQueue
from .settings import Settings
from .table import HashTable
from .transfer import Transfer


@dataclass(slots=True)
class Proposal:
    """The highest ballot that a node has heard of, and what it has gathered there."""

    ballot: int
    config: Config
    acks: dict[str, int] = field(default_factory=dict)
    sent_p1b: Copy | None = None
    transfer: Transfer | None = None

    # The leader's.
    match_b: MatchB | None = None
    sent_p1a: bool = False
    answers: dict[str, Copy] = field(default_factory=dict)
    suspects: set[str] = field(default_factory=set)  # designated, and then silent
    start: Copy | None = None  # what it sent in Reconfig
    start_hashes: bytes = b""  # kept until every member has joined

    @property
    def old_members(self) -> list[str]:
        prior = self.match_b.prior if self.match_b else ()
        return sorted({member for _, config in prior for member in config.members})


@dataclass(slots=True)
class Term:
    """A primary's part in one ballot."""

    backlog: Backlog
    start: int
    served: bool = False
    collected: bool = False
    stop: Stop | None = None
    waited: int = 0  # ticks spent waiting for the backups beyond the f that it needs


class NodeState:
    def __init__(
        self,
        name: str,
        settings: Settings,
        key: bytes,
        table: HashTable | None = None,
        saved: bytes = b"",
        logging: bool = False,
    ) -> None:
        """`name` is never used twice. `saved` is what the disk holds of an `Effects.save`."""
        self.name = name
        self.settings = settings
        self.cipher = Cipher(key, settings.block_size)
        self.saved = saved
        self.logging = logging

        self.up = True
        self.trouble = ""  # why it stopped, or why it cannot go on
        self.proposal: Proposal | None = None

        # The copy that it holds. The table runs ahead of the disk: it has the hashes of the queued
        # writes too, which is the spec's `Hashes`.
        self.ballot = BLANK.ballot
        self.write_index = BLANK.write_index
        self.config: Config | None = None
        self.table = table or HashTable()
        self.queue = ConflictQueue()
        self.repaired = 0  # pages, in its last recovery
        self.owes_ack = False
        self.halting = False

        # The primary's.
        self.term: Term | None = None
        self.jobs: dict[int, Job] = {}
        self.done: dict[int, Job] = {}  # the jobs that have been to the disk
        self.replicated = -1  # the highest index that f backups have held in this ballot
        self.last_read = -1  # the index of the newest read
        self.unmounting = False

        self.effects = Effects()
        self._steps = 0

    @property
    def seen_ballot(self) -> int:
        return self.proposal.ballot if self.proposal else 0

    @property
    def copy(self) -> Copy:
        return Copy(self.ballot, self.write_index)

    def active(self, ballot: int) -> bool:
        return self.up and self.ballot == ballot == self.seen_ballot

    def awaited(self) -> Proposal | None:
        """The ballot that it has heard of and not yet joined."""
        return self.proposal if self.up and self.ballot < self.seen_ballot else None

    def take_effects(self) -> Effects:
        effects, self.effects = self.effects, Effects()
        return effects

    def send(self, receiver: str, message: Message) -> None:
        self.effects.messages.append((receiver, message))

    def log(self, action: str, **fields: object) -> None:
        if self.logging:
            self._steps += 1
            step = {"node": self.name, "seq": self._steps, "action": action}
            self.effects.steps.append(step | fields)

    def crash(self, reason: str) -> None:
        """A rollback becomes a crash. The node never returns, and its jobs stay unanswered."""
        if self.up:
            self.up, self.trouble = False, reason
            self.log("Crash")
