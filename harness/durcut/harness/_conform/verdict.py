"""What comes of checking a log."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from durcut.harness._conform.guards import Guard
from durcut.harness._conform.lines import Gap
from durcut.harness._conform.log import Step

READINGS = {
    "R1": "a backup fences on its ballot, not its seenBallot",
    "R2": "one P1b stands for an earlier configuration",
    "R3": "a primary serves before its backups have its copy",
    "R4": "reads are local",
    "R11": "a preflush write goes to the disk before it is replicated",
    "R12": "a recovery need not ask the primary that stays",
}


@dataclass(frozen=True)
class Difference:
    """A field whose logged value is not the one that the spec's action gives. None is absent."""

    field: str
    logged: Any
    spec: Any


@dataclass(frozen=True)
class Refusal:
    """The first step that the spec does not allow."""

    step: Step
    guards: tuple[Guard, ...]  # from the action down to the false conjunct
    difference: Difference | None  # if the guards hold
    state: Mapping[str, Any]  # the node's, before the step
    accepted_with: tuple[str, ...]  # each reading that would allow the step
    accepted_without: tuple[str, ...]  # each chosen reading that forbids it

    @property
    def names(self) -> list[str]:
        """The definitions that are false, outermost first, or else the field that differs."""
        if self.difference:
            return [self.difference.field]
        texts = [text for guard in self.guards for text in (guard.definition, guard.text)]
        calls = (re.fullmatch(r"(?:\w+!)*(\w+)(?:\(.*\))?", text) for text in texts)
        return list(dict.fromkeys(call[1] for call in calls if call))


@dataclass(frozen=True)
class Verdict:
    readings: tuple[str, ...]
    steps: int  # in the log
    checked: int  # found to be allowed
    actions: Mapping[str, int]  # among those
    gaps: tuple[Gap, ...]
    silent: tuple[str, ...]  # members that took no step
    refusal: Refusal | None = None
    limit: str = ""  # what stopped TLC
    unchecked: tuple[str, ...] = ()  # each Action.field that the trace spec never reads
    own_spec: str = ""  # the trace spec's name, unless it is one of ours

    @property
    def name(self) -> Literal["conforms", "violation", "undecided"]:
        if self.refusal:
            return "violation"
        is_whole = 0 < self.checked == self.steps and not self.gaps and not self.limit
        return "conforms" if is_whole else "undecided"
