"""Where the recorder's lines go, and how what it passes on waits for them."""

import asyncio
from collections.abc import Iterable
from typing import Protocol

from .logfile import Line, LogFile


class Outlet(Protocol):
    """With a trusted store, this is the observer's `Gate`."""

    def append(self, lines: Iterable[Line]) -> None: ...

    def send(self, writer: asyncio.StreamWriter, data: bytes) -> None:
        """Writes it once all earlier lines are safe."""

    def settle(self) -> None:
        """Leaves nothing waiting."""

    async def watch(self) -> None:
        """Raises an error that came up while no caller was there to hear it."""

    def finish(self) -> None:
        """Settles, and raises any such error."""


class Direct:
    """Without a trusted store, a line is safe once it is written."""

    def __init__(self, file: LogFile) -> None:
        self.append = file.append

    def send(self, writer: asyncio.StreamWriter, data: bytes) -> None:
        writer.write(data)

    def settle(self) -> None:
        pass

    async def watch(self) -> None:
        pass

    def finish(self) -> None:
        pass
