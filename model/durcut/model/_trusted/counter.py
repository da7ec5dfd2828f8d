"""Asynchronous trusted counters: an increment becomes stable later, and a crash loses the rest.

Each carries a running digest of what its increments stood for. A value that a crash has freed is
issued again, and only the digest tells its two uses apart (C1).
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Condition
from typing import NamedTuple

from .errors import Tampered
from .sealer import NONCE_SIZE

DIGEST_SIZE = 32


class Mark(NamedTuple):
    """A counter's value, and the digest of the increments up to it."""

    value: int
    digest: bytes

    def after(self, data: bytes) -> "Mark":
        digest = hashlib.blake2b(self.digest + data, digest_size=DIGEST_SIZE).digest()
        return Mark(self.value + 1, digest)


START = Mark(0, bytes(DIGEST_SIZE))


@dataclass
class Hardware:
    """What outlives a crash, and is out of the attacker's reach."""

    marks: dict[str, Mark] = field(default_factory=dict)
    nonces: int = 0


class Counter:
    def __init__(self, name: str, stable: Mark, owner: "Counters") -> None:
        self.name = name
        self._owner = owner
        self._marks = [stable]  # and then one for each unstable increment

    @property
    def stable_mark(self) -> Mark:
        return self._marks[0]

    @property
    def mark(self) -> Mark:
        return self._marks[-1]

    @property
    def stable(self) -> int:
        return self.stable_mark.value

    @property
    def value(self) -> int:
        return self.mark.value

    def increment(self, data: bytes = b"") -> int:
        """Returns the new value at once. `data` goes into the digest."""
        with self._owner._changed:
            self._owner._check_usable()
            self._marks.append(self.mark.after(data))
            self._owner._changed.notify_all()
            return self.value

    def stabilize(self, upto: int | None = None) -> None:
        """Makes the increments up to this value stable now; by default, all."""
        with self._owner._changed:
            upto = self._issued(upto)
            if upto > self.stable:
                self._owner._store({self.name: self._marks[upto - self.stable]})

    def wait(self, value: int | None = None) -> None:
        """Returns once this value is stable; by default, the present one."""
        self._owner._wait(self, self._issued(value))

    def _issued(self, value: int | None) -> int:
        if value is not None and value > self.value:
            raise ValueError(f"counter {self.name} is at {self.value}, and has not issued {value}")
        return self.value if value is None else value


class Counters:
    """One running instance's counters, by name. Nothing becomes stable until it is told to."""

    def __init__(self, hardware: Hardware | None = None) -> None:
        self._hardware = hardware or Hardware()
        self._at_boot = dict(self._hardware.marks)
        self._counters: dict[str, Counter] = {}
        self._changed = Condition()

    def __getitem__(self, name: str) -> Counter:
        with self._changed:
            if name not in self._counters:
                self._counters[name] = Counter(name, self._at_boot.get(name, START), self)
            return self._counters[name]

    def unstable(self) -> list[Counter]:
        with self._changed:
            return [c for _, c in sorted(self._counters.items()) if c.stable < c.value]

    def stabilize(self) -> None:
        with self._changed:
            self._store({counter.name: counter.mark for counter in self.unstable()})

    def crash(self) -> None:
        """Forgets each unstable increment, and reads the hardware as a new instance would."""
        with self._changed:
            self._at_boot = dict(self._hardware.marks)
            for name, counter in self._counters.items():
                counter._marks = [self._at_boot.get(name, START)]

    def fork(self) -> "Counters":
        """A second instance on the same hardware. Of two that move a counter, the second fails."""
        return Counters(self._hardware)

    def nonce(self) -> bytes:
        """Unique across crashes and forks, which a counter's value is not."""
        self._hardware.nonces += 1
        return self._hardware.nonces.to_bytes(NONCE_SIZE)

    def _store(self, marks: Mapping[str, Mark]) -> None:
        for name in marks:
            if self._hardware.marks.get(name, START) != self[name].stable_mark:
                raise Tampered(f"counter {name}", "another instance has advanced it")
        self._persist({**self._hardware.marks, **marks})
        for name, mark in marks.items():
            counter = self[name]
            counter._marks = counter._marks[mark.value - counter.stable :]
        self._changed.notify_all()

    def _persist(self, marks: dict[str, Mark]) -> None:
        self._hardware.marks = marks

    def _wait(self, counter: Counter, value: int) -> None:
        counter.stabilize(value)

    def _check_usable(self) -> None:
        """Simulated hardware never fails."""
