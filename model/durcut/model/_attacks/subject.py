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

# Called before each wait for a counter, a backup, a trusted store or a flush. It may not return.
Wait = Callable[[Progress], None]


class Refused(Exception):
    """The client gets an error, or no answer, in place of what it asked for."""


class Subject(ABC):
    """A running instance that holds a short string for each of `KEYS`.

    `write`, `read` and `start` may raise `Refused` or `Tampered`.
    """

    @abstractmethod
    def write(self, key: int, value: str, wait: Wait) -> None:
        """Returns once the write is promised, and nothing of it is left to wait for."""

    @abstractmethod
    def read(self, key: int) -> str | None: ...

    @abstractmethod
    def crash(self) -> None:
        """The instance's memory is lost, and its disk keeps all that it was sent."""

    @abstractmethod
    def start(self) -> None:
        """The system's ordinary recovery."""

    @abstractmethod
    def fork(self, same_disk: bool) -> Self:
        """A second instance, not yet started, on the disk or a copy. What is trusted is shared."""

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
