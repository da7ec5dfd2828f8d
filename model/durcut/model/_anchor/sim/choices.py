"""The moves of the client, the machine and the attacker, and how a run draws them."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Literal

from ..._sim import Choice
from ..core import LOGS, MANIFESTS, Phase
from .names import OBJECTS

if TYPE_CHECKING:
    from .machine import Machine

LENGTH = 150  # choices in a run

# Where a crash is most telling, besides any time when stores are unflushed.
_EXPOSED = (Phase.COMMITTED, Phase.FINISHED, Phase.UNDONE, Phase.REDONE)

Verb = Literal["begin", "read", "write", "allocate", "free", "abort", "commit"]
_ENDINGS: list[Verb] = ["commit", "commit", "commit", "commit", "commit", "commit", "abort"]


@dataclass(frozen=True)
class Client(Choice):
    verb: Verb
    object: int = 0


@dataclass(frozen=True)
class Advance(Choice):
    """The recovery or the commit takes steps. The counters that each awaits become stable."""

    steps: int = 1

    def simpler(self) -> list[Choice]:
        return [Advance(self.steps - 1)] if self.steps > 1 else []


@dataclass(frozen=True)
class Compact(Choice):
    """The compaction takes a step."""


@dataclass(frozen=True)
class Stabilise(Choice):
    log: str
    short_by: int = 0  # increments that stay unstable


@dataclass(frozen=True)
class PowerFails(Choice):
    """At once, or when `after` more persistence points have passed. `luck` seeds the tearing."""

    after: int | None = None
    luck: int = 0


class Attack(Choice):
    pass


@dataclass(frozen=True)
class EditLog(Attack):
    """Truncates, reorders, repeats, swaps, drops or corrupts."""

    log: str
    luck: int


@dataclass(frozen=True)
class SwapAbandoned(Attack):
    """Swaps in an entry that carried the same counter value before a crash."""

    luck: int


@dataclass(frozen=True)
class RollBack(Attack):
    """To what was there so many persistent changes ago."""

    part: Literal["folder", "pool", "mark", "header", "block"]
    age: int
    object: int = 0


@dataclass(frozen=True)
class Corrupt(Attack):
    part: Literal["mark", "header", "block"]
    object: int = 0


@dataclass(frozen=True)
class Relent(Choice):
    """The attacker puts back the files as it found them."""


def schedule(machine: "Machine", random: Random, attacks: int) -> Iterator[Choice]:
    # Each run has its own habits, so that some crash seldom and go far.
    crashing, compacting = random.choice((1, 3, 8)), random.choice((0, 10, 30))
    for _ in range(LENGTH):
        phase, roll = machine.core.phase, random.randrange(100)
        if phase == Phase.HALTED:
            yield PowerFails()
            if machine.alarms > 3:
                return
            yield Relent()
        elif attacks and random.randrange(100) < (40 if phase == Phase.DOWN else 1):
            attacks -= 1
            yield _attack(random)
        elif phase == Phase.COMMITTED and roll >= 70:
            yield Stabilise(machine.core.current)
        elif roll < (crashing if machine.flushed and phase not in _EXPOSED else 4 * crashing):
            yield PowerFails(random.choice((None, None, 0, 1, 2)), random.randrange(1000))
        elif random.randrange(100) < compacting:
            yield Compact()
        elif (unstable := machine.counters.unstable()) and random.randrange(100) < 15:
            yield Stabilise(random.choice(unstable).name, random.choice((0, 0, 1)))
        elif phase == Phase.IDLE:
            yield Client(random.choice(("begin", "begin", "read")), random.randrange(OBJECTS))
        elif phase == Phase.ACTIVE:
            verbs: list[Verb] = ["write", "write", "allocate", "free", "read"]
            if machine.core.buffer:
                verbs += _ENDINGS
            yield Client(random.choice(verbs), random.randrange(OBJECTS))
        else:
            yield Advance(random.choice((1, 1, 2, 4)))


def _attack(random: Random) -> Attack:
    age, oid, luck = random.randrange(1, 12), random.randrange(OBJECTS), random.randrange(1000)
    return random.choice(
        (
            EditLog(random.choice((*MANIFESTS, *LOGS)), luck),
            EditLog(random.choice(LOGS), luck),
            SwapAbandoned(luck),
            RollBack("folder", age),
            RollBack("pool", age),
            RollBack(random.choice(("mark", "header", "block", "block")), age, oid),
            Corrupt(random.choice(("mark", "header", "block")), oid),
        )
    )
