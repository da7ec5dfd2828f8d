"""Holds back what a proxy sends until the lines that were logged before it are committed."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NoReturn

import msgspec

from .errors import ObserverError
from .trace import Trace

_encode = msgspec.json.Encoder().encode
# A socket's data takes two turns of the event loop to become a line.
_QUIET_TURNS = 2
_MOST_TURNS = 8


class Gate:
    """A commit blocks the event loop, so all that arrives meanwhile makes the next batch."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._held: defaultdict[asyncio.StreamWriter, list[bytes]] = defaultdict(list)
        self._pending = 0  # lines
        self._due: asyncio.Handle | None = None
        self._settled = asyncio.Event()
        self._failed = asyncio.Event()
        self._failure = ObserverError()

    def append(self, lines: Iterable[Mapping[str, object]]) -> None:
        if self._failed.is_set():
            return
        for line in lines:
            self._trace.append(_encode(line))
            self._pending += 1
        if self._pending and not self._due:
            self._settled.clear()
            self._due = asyncio.get_running_loop().call_soon(self._linger, 0, 0, 1)

    def send(self, writer: asyncio.StreamWriter, data: bytes) -> None:
        if self._failed.is_set():
            writer.transport.abort()
        elif self._due:
            self._held[writer].append(data)
        elif not writer.is_closing():
            writer.write(data)

    def settle(self) -> None:
        """Commits and releases now. If that fails, `watch` raises the error."""
        if not self._due:
            return
        self._due.cancel()
        held, self._held = self._held, defaultdict(list)
        self._due, self._pending = None, 0
        try:
            self._trace.commit()
        except ObserverError as error:
            self._failure = error
            self._failed.set()
        for writer, pieces in held.items():
            self.send(writer, b"".join(pieces))
        self._settled.set()

    async def settled(self) -> None:
        """Returns when nothing that was sent before the call is held any longer."""
        if self._due:
            await self._settled.wait()

    async def watch(self) -> NoReturn:
        await self._failed.wait()
        raise self._failure

    def finish(self) -> None:
        """Settles for the last time, and raises the error if the gate has failed."""
        self.settle()
        if self._failed.is_set():
            raise self._failure

    def _linger(self, seen: int, quiet: int, turn: int) -> None:
        """A turn costs microseconds, and a commit two syncs: wait while lines keep coming."""
        quiet = quiet + 1 if self._pending == seen else 0
        if quiet >= _QUIET_TURNS or turn >= _MOST_TURNS:
            self.settle()
        else:
            loop = asyncio.get_running_loop()
            self._due = loop.call_soon(self._linger, self._pending, quiet, turn + 1)
