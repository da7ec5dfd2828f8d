"""The moves of the clients, the machine, the host and the verifier."""

from dataclasses import dataclass

from ..._sim import Choice

ATTACKS = ("edit", "garble", "drop", "repeat", "swap", "truncate", "roll-back", "restore")


@dataclass(frozen=True)
class Ask(Choice):
    """A client sends the request of the next call."""


@dataclass(frozen=True)
class Take(Choice):
    """The oldest request on the wire, or the next but `skip`, reaches an observer."""

    observer: int
    skip: int = 0
    forged: bool = False


@dataclass(frozen=True)
class Answer(Choice):
    """The server answers a request that it has."""

    observer: int
    skip: int = 0


@dataclass(frozen=True)
class Receive(Choice):
    skip: int = 0
    forged: bool = False


@dataclass(frozen=True)
class Start(Choice):
    """A fork, if an observer is up."""


@dataclass(frozen=True)
class Step(Choice):
    """An observer takes its next step, if it has one."""

    observer: int


@dataclass(frozen=True)
class Land(Choice):
    """The append of an observer, which may be dead, reaches the store."""

    observer: int


@dataclass(frozen=True)
class Stop(Choice):
    observer: int


@dataclass(frozen=True)
class Crash(Choice):
    observer: int


@dataclass(frozen=True)
class LosePower(Choice):
    """All observers crash, and so many unsynced lines survive. None undoes a trim too."""

    kept: int | None = None
    torn: bool = False


@dataclass(frozen=True)
class Tamper(Choice):
    how: str  # one of ATTACKS. "restore" puts the committed entries back.
    at: int = 0
    other: int = 0

    def simpler(self) -> list[Choice]:
        return [Tamper(self.how)] if self.at or self.other else []


@dataclass(frozen=True)
class Audit(Choice):
    """Ends the open audit. Or begins one, where the last that passed left off."""

    from_the_start: bool = False
