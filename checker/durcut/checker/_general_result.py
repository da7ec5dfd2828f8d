"""What a check of a general history returns. Times count the history's entries, from 1."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from durcut.checker._result import Verdict


@dataclass(frozen=True)
class GeneralStep:
    """An operation in an explanation. One of unknown outcome never `returned`."""

    line: int
    process: str
    text: str
    note: str
    invoked: int
    returned: int | None


@dataclass(frozen=True)
class GeneralViolation:
    """A dead end: no order gets past the operation on `lines`.

    `order` is the end of the longest order that works, and its notes are states. `next` is what
    real time allows after it, and its notes say why each fails. `witness` is the key's entries up
    to there, as they were written.
    """

    kind: str
    key: str | None
    lines: tuple[int, ...]
    summary: str
    stuck: GeneralStep
    order_length: int
    order: tuple[GeneralStep, ...]
    next: tuple[GeneralStep, ...]
    witness: str


@dataclass(frozen=True)
class GeneralTested:
    """The operations by outcome, and the number of parts that were checked apart."""

    operations: int
    ok: int
    failed: int
    unknown: int
    keys: int


@dataclass(frozen=True)
class GeneralUndecided:
    key: str | None
    reason: str


class Call(NamedTuple):
    """An operation. `rank` is its place in the order that was found for its key, if it has one."""

    process: str
    key: str | None
    text: str
    outcome: Literal["ok", "fail", "info"]
    invoked: int
    line: int
    source: str
    ended: int | None
    end_line: int | None
    end_source: str | None
    rank: int | None


class Fault(NamedTuple):
    """An entry of the nemesis."""

    time: int
    line: int
    text: str
    source: str


@dataclass(frozen=True)
class Listing:
    """The whole history: its calls in order of invocation, and its number of entries."""

    entries: int
    calls: tuple[Call, ...]
    faults: tuple[Fault, ...]


@dataclass(frozen=True)
class GeneralResult:
    """The verdict on one history under one sequential model. `listing` is there on request."""

    file: str
    model: str
    verdict: Verdict
    violations: tuple[GeneralViolation, ...]
    violating_keys: int
    undecided: GeneralUndecided | None
    tested: GeneralTested
    warnings: tuple[str, ...]
    read_seconds: float
    check_seconds: float
    listing: Listing | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        """Only a consistent result is true, so that asserting it can fail."""
        return self.verdict == "consistent"
