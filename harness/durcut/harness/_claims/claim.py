"""A claim, what an engine must offer to check it, and what comes of that."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from durcut.harness._tools.process import Deadline

Status = Literal["passed", "failed", "undecided", "not-run"]


class ClaimError(ValueError):
    """A claim cannot be run as written. The message names the place and the cause."""


@dataclass(frozen=True)
class Claim:
    file: Path
    id: str
    statement: str
    source: str
    engine: str
    bounds: str
    expect: str
    named: tuple[str, ...]  # the key `property`
    tier: str
    timeout: float
    show: bool
    story: Mapping[str, str]
    table: Mapping[str, Any] = field(default_factory=dict, repr=False)  # as it is written

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def place(self) -> str:
        return f"{self.file}: claim {self.id}"


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str = ""  # why it did not pass, or what a pass found
    states: int | None = None
    depth: int | None = None
    warnings: tuple[str, ...] = ()
    # In the engine's own form, for its `tell`. It is cached, so it must be JSON.
    counterexample: Any = field(default=None, repr=False)
    unfired: tuple[str, ...] = ()  # the actions that had to fire, and did not

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Outcome":
        lists = {key: tuple(saved.get(key, ())) for key in ("warnings", "unfired")}
        return Outcome(**{**saved, **lists})


@dataclass(frozen=True)
class Clause:
    """One part of what a claim really asserts, wherever that is written."""

    kind: Literal["property", "bounds", "action", "spec"]
    text: str = ""
    essence: str = ""  # what is compared in place of `text`, if that has comments and layout
    # It comes and goes with the clauses that use it, so only an edit to it is news.
    is_definition: bool = False


@dataclass(frozen=True)
class Property:
    """Two claims speak of one property only if the same module defines it."""

    module: str
    name: str


class Check(ABC):
    """One claim, as its engine understands it.

    An engine's constructor reads the claim's own keys, and stays cheap: it runs for every claim of
    a file, selected or not.
    """

    cores = 1
    memory = 0  # MiB
    recorded = False  # the tool is often absent, so its last real run is kept on record
    repeatable = True  # the same inputs give the same count of states
    usual_seconds = 2.0  # orders the claims that have never run

    def __init__(self, claim: Claim) -> None:
        self.claim = claim

    def validate(self) -> None:  # noqa: B027
        """Raises `ClaimError` if running the claim could prove nothing."""

    def properties(self) -> list[Property]:
        """What the claim says holds, or says breaks."""
        return []

    def inputs(self) -> Mapping[str, str] | None:
        """All that decides the outcome but the tool, by name. None forbids caching."""
        return None

    def clauses(self) -> Mapping[str, Clause]:
        """By name, all beyond its own keys that could be edited to make the claim say less."""
        return {}

    @abstractmethod
    def tool(self) -> str:
        """The tool's version. Raises `ToolMissing`."""

    @abstractmethod
    def run(self, scratch: Path, deadline: Deadline) -> Outcome: ...

    def tell(self, counterexample: Any, scratch: Path, deadline: Deadline) -> list[str]:
        """The counterexample as lines of a story."""
        return list(counterexample)
