"""What `check` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Model = Literal["durable-cut", "linux", "strict"]
Verdict = Literal["consistent", "violation", "undecided"]


@dataclass(frozen=True)
class Step:
    """One request or crash of a violation's story, at the line where it starts."""

    line: int
    text: str


@dataclass(frozen=True)
class Violation:
    """A broken promise. `witness` is a minimal history that shows it, as JSON Lines."""

    kind: str
    block: int
    lines: tuple[int, ...]
    summary: str
    story: tuple[Step, ...]
    hint: str
    witness: str


@dataclass(frozen=True)
class Tested:
    """What the history put to the test. Writes are counted block by block."""

    __test__ = False  # pytest would collect a class of this name

    requests: int
    reads: int
    crashes: int
    durable_writes_read_back: int
    unflushed_writes_lost: int


@dataclass(frozen=True)
class Undecided:
    """What stopped the check, the block it was working on, if any, and what would decide it."""

    block: int | None
    reason: str
    advice: str = "try a larger --timeout or --memory"


@dataclass(frozen=True)
class Result:
    """The verdict on one history under one model."""

    file: str
    model: Model
    verdict: Verdict
    violations: tuple[Violation, ...]
    violating_blocks: int
    undecided: Undecided | None
    tested: Tested
    other_models: Mapping[Model, Verdict]
    warnings: tuple[str, ...]
    read_seconds: float
    check_seconds: float

    def __bool__(self) -> bool:
        """Only a consistent result is true, so `assert durcut.check(...)` can fail."""
        return self.verdict == "consistent"


@dataclass(frozen=True)
class CertifiedResult(Result):
    """A verdict that was put to proved code. `certification` says what it found, or why nothing."""

    certified: bool
    certification: str

    def __bool__(self) -> bool:
        return self.certified and super().__bool__()
