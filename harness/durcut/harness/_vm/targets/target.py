"""What the harness needs of a disk under test."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from ..._nbd.client import Client

Node = Literal["primary", "backup"]


class Target(ABC):
    is_new = True  # it starts as zeroes

    @abstractmethod
    async def start(self) -> Client:
        """Starts or recovers it. Raises `DiskRefuses`."""

    @abstractmethod
    async def kill(self, node: Node) -> None:
        """Returns when the node can no longer touch its disk."""

    @abstractmethod
    async def interrupt_recovery(self) -> bool:
        """Starts a recovery, and kills the primary again. Returns whether that came in time."""

    @abstractmethod
    async def fork(self) -> Callable[[], Awaitable[None]]:
        """Makes a second primary, which `start` will reach. Returns what ends the first."""

    @abstractmethod
    def files(self, node: Node) -> list[Path]:
        """What an attacker can change. The first holds the blocks."""

    async def recover_backup(self) -> None:
        raise NotImplementedError

    async def hear_out(self) -> None:  # noqa: B027
        """The primary has hung up by itself. Gives it the time to say why."""

    def behave(self, honestly: bool) -> bool:
        """A control that lies does so from its next start. Returns whether this is a change."""
        return False
