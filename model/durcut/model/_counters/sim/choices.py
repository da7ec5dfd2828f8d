"""The moves of a run. A transaction is named, and begins when it first touches a key."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..._sim import Choice


@dataclass(frozen=True)
class Touch(Choice):
    """It reads the key, and may write its own name there."""

    txn: str
    key: str
    write: bool = True


@dataclass(frozen=True)
class Proceed(Choice):
    """It takes up to so many steps of its commit."""

    txn: str
    steps: int = 1

    def simpler(self) -> Iterator[Choice]:
        return (replace(self, steps=fewer) for fewer in range(1, self.steps))


@dataclass(frozen=True)
class Abort(Choice):
    txn: str


@dataclass(frozen=True)
class Stabilize(Choice):
    """All of a counter's increments become stable, but for the last `lag`."""

    counter: str
    lag: int = 0


@dataclass(frozen=True)
class Tidy(Choice):
    pass


@dataclass(frozen=True)
class PowerOff(Choice):
    """Now, or once so many persistence points have passed. `tear` picks what is kept: 0 is
    nothing unflushed, 1 all of it, and any other number a seed."""

    after: int | None = None
    tear: int = 0


@dataclass(frozen=True)
class Attack(Choice):
    """A move on the WAL while the machine is down. The numbers wrap around."""

    move: str
    first: int = 0
    second: int = 0


@dataclass(frozen=True)
class Restart(Choice):
    """The next step of recovery."""
