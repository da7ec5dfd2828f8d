"""What a system must offer to be attacked. It has no say in the attacks, or in their outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

KEYS = (0, 1)

# The untrusted files, each as its records: a log's entries, a device's blocks, a trace's lines.
Disk = dict[str, list[bytes]]

# How far a write got. Once it is promised, the system says that no crash or rollback can undo it.
Progress = Literal["unanswered", "acknowledged", "promised"]


class Refused(Exception):
    """The client gets an error, or no answer, in place of what it asked for."""


class Subject(ABC):
    """A running instance that holds a short string for each of `KEYS`.

    `write`, `read` and `start` may raise `Refused` or `Tampered`.
    """

    @abstractmethod
    def write(self, key: int, value: str, stop_at: int | None = None) -> Progress:
        """Goes on until the write is promised, or stops at that wait, counted from 0.

        A write waits for a counter, a backup, a trusted store or a flush. Only a crash can follow
        one that was stopped.
        """

    @abstractmethod
    def read(self, key: int) -> str | None: ...

    @abstractmethod
    def crash(self) -> None:
        """The instance's memory is lost, and its disk keeps all that it was sent."""

    @abstractmethod
    def start(self) -> None:
        """The system's ordinary recovery."""

    @abstractmethod
    def fork(self) -> Self:
        """A second instance, not yet started, on a copy of the disk. What is trusted is shared."""

    @abstractmethod
    def disk(self) -> Disk: ...

    @abstractmethod
    def overwrite(self, disk: Disk) -> None:
        """Where a device has a fixed size, a missing record becomes zeroes."""


@dataclass(frozen=True)
class Design:
    """A system under one reading."""

    name: str
    system: str
    reading: str
    build: Callable[[], Subject]
