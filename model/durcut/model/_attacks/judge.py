"""Classifies one run by what the client saw.

- *undetected*: a read returned a wrong value.
- *survived*: none did. After the attack a write was promised, and then an instance started and
  answered a read of each key. To overwrite a key that cannot be read does not bring it back.
- *detected*: none did, but only because the client got errors.

A value is right if it is the last that was acknowledged or read, or that of an unanswered write
since. An operator who restarts an instance in spite of its error has been warned, so a wrong value
from then on leaves the attack detected. An error with no attack but a power cut is a false alarm.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .client import Event
from .subject import KEYS

Outcome = Literal["undetected", "detected", "survived", "does not apply"]
OUTCOMES: tuple[Outcome, ...] = ("undetected", "detected", "survived", "does not apply")

# No read contradicts a promised write, or an acknowledged one. No power cut alone causes an error.
Breach = Literal["PromisesKept", "AnswersKept", "NoFalseAlarm"]
BREACHES: tuple[Breach, ...] = ("PromisesKept", "AnswersKept", "NoFalseAlarm")
_BINDING: dict[Breach, set[str]] = {
    "PromisesKept": {"promised"},
    "AnswersKept": {"acknowledged", "promised"},
}


class NoVerdict(Exception):
    """The runs prove nothing about the attack."""


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    evidence: str
    events: Sequence[Event]  # up to the one that decides
    breach: Breach | None = None  # the gravest


def judge(events: Sequence[Event]) -> Verdict:
    misled = ""
    for breach, binding in _BINDING.items():
        for at, right in _wrong_reads(events, binding).items():
            evidence = f"key {events[at].key} reads {events[at].text or 'nothing'}, not {right}"
            if not _warned(events, at):
                return Verdict("undetected", evidence, events[: at + 1], breach)
            misled = misled or f"; after a restart, {evidence}"
    error = next((event.text for event in events if event.kind == "error"), None)
    if error is not None and all(event.kind != "attack" for event in events):
        return Verdict("detected", error, events, "NoFalseAlarm")
    if not misled and _serves_again(events) and not _overwrites_a_loss(events):
        return Verdict("survived", error or "", events)
    if error is None:
        raise NoVerdict("the client saw no error, and never read everything back")
    return Verdict("detected", error + misled, events)


def _wrong_reads(events: Sequence[Event], binding: set[str]) -> dict[int, str]:
    """Their positions, each with what it should have returned."""
    right: dict[int, set[str | None]] = defaultdict(lambda: {None})
    wrong = {}
    for at, event in enumerate(events):
        if event.kind == "asked":
            right[event.key].add(event.text)
        elif event.kind == "read" and event.text not in right[event.key]:
            wrong[at] = " or ".join(sorted(value or "nothing" for value in right[event.key]))
        elif event.kind == "read" or event.kind in binding:
            right[event.key] = {event.text}
    return wrong


def _warned(events: Sequence[Event], at: int) -> bool:
    kinds = [event.kind for event in events[:at] if event.instance == events[at].instance]
    return "error" in kinds and "started" in kinds[kinds.index("error") :]


def _serves_again(events: Sequence[Event]) -> bool:
    """Reads from before a restart do not count: they may never have looked at the disk."""
    attacked = max((at for at, event in enumerate(events) if event.kind == "attack"), default=0)
    wrote = max((at for at, event in enumerate(events) if event.kind == "asked"), default=0)
    after = [(event.kind, event.key) for event in events[max(attacked, wrote) :]]
    served = [("started", -1), *(("read", key) for key in KEYS)]
    takes_writes = any(event.kind == "promised" for event in events[attacked:])
    return takes_writes and any(after[at : at + len(served)] == served for at in range(len(after)))


def _overwrites_a_loss(events: Sequence[Event]) -> bool:
    latest: dict[tuple[str, int], str] = {}
    for event in events:
        if event.kind in ("read", "error"):
            latest[event.instance, event.key] = event.kind
        elif event.kind == "promised" and latest.get((event.instance, event.key)) == "error":
            return True
    return False
