"""The cycle of the probe: write, kill, restart, read back."""

import asyncio
import hashlib
import itertools
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Iterable
from contextlib import suppress
from typing import Self

from .._nbd import wire
from .._nbd.client import Client
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.negotiation import Export
from .._record.journal import SECTOR, Journal
from .._record.logfile import LogFile
from . import workload
from .driver import Driver
from .payload import Payloads
from .server import Server
from .vacancy import require_empty
from .workload import Round, Shape

# A dead server's connection is closed at once. This only allows for a busy machine.
HANG_UP_SECONDS = 5.0


class Stalled(Exception):
    """The server stopped doing its part, so a pass would not mean what it says."""


def shape_of(export: Export) -> Shape:
    unit = max(SECTOR, export.min_block)
    if export.flags & wire.READ_ONLY:
        raise SetupError("the export is read-only")
    if export.size < unit:
        raise SetupError(f"the export has {export.size} bytes, less than one block of {unit}")
    return Shape(
        size=export.size,
        unit=unit,
        max_request=export.max_payload - export.max_payload % unit,
        flush=bool(export.flags & wire.SEND_FLUSH),
        fua=bool(export.flags & wire.SEND_FUA),
        trim=bool(export.flags & wire.SEND_TRIM),
        zeroes=bool(export.flags & wire.SEND_WRITE_ZEROES),
    )


class Campaign:
    def __init__(
        self,
        server: Server,
        shape: Shape,
        journal: Journal,
        payloads: Payloads,
        patience: float,
    ) -> None:
        self.shape = shape
        self.errors: Counter[str] = Counter()
        self.hang_ups = 0
        self._server = server
        self._journal = journal
        self._payloads = payloads
        self._patience = patience
        self._client: Client | None = None
        self._windows: dict[range, None] = {}

    @classmethod
    async def prepare(
        cls, server: Server, file: LogFile, seed: int, *, destroy_data: bool, patience: float
    ) -> Self:
        """Look at the export and rehearse a kill. Nothing is written to the disk."""
        client = await server.start()
        try:
            shape = shape_of(client.export)
            salt = hashlib.blake2b(str(seed).encode(), digest_size=16)
            async with asyncio.timeout(2 * patience):
                if not destroy_data:
                    await require_empty(client, shape, patience)
                for read in workload.reads_of(shape, workload.home_windows(shape)[0]):
                    salt.update((await client.ask(read)).data)
            await server.kill()
            await _await_hang_up(server, client.receive())
        except (ProtocolError, *CONNECTION_LOST) as error:
            raise SetupError(f"cannot read the export: {cause(error)}") from None
        finally:
            client.close()
        payloads = Payloads(salt.digest())
        journal = Journal(file, name=payloads.name, header={"seed": seed})
        return cls(server, shape, journal, payloads, patience)

    async def crashes(self, seed: int) -> AsyncGenerator[int, None]:
        """Yields the number of crashes so far, each time that one has been read back."""
        await self._restart()
        for number, round_ in zip(itertools.count(1), workload.rounds(seed, self.shape)):
            # What a window holds at the start is learned by reading it, never assumed.
            await self._read_back(w for w in round_.windows if w not in self._windows)
            self._windows |= dict.fromkeys(round_.windows)
            await self._play(round_)
            await self._restart()
            await self._read_back(round_.windows)
            yield number

    async def read_everything(self) -> None:
        """A later crash can harm what an earlier round left."""
        await self._read_back(self._windows)

    def close(self) -> None:
        if self._client:
            self._client.close()

    async def _play(self, round_: Round) -> None:
        try:
            await self._driver.run(round_.steps, leave_in_flight=round_.in_flight)
        except TimeoutError:
            raise Stalled(self._silence()) from None
        except CONNECTION_LOST:
            self.hang_ups += 1  # an early end to the round; the kill makes it a true crash
        await self._server.kill()
        await _await_hang_up(self._server, self._driver.drain())
        self._journal.crash()

    async def _restart(self) -> None:
        self.close()
        self._client = await self._server.start()
        if shape_of(self._client.export) != self.shape:
            raise SetupError("the export's size or abilities changed when the server restarted")
        self._driver = Driver(
            self._client, self._journal, self._payloads, self.errors, self._patience
        )

    async def _read_back(self, windows: Iterable[range]) -> None:
        reads = (read for window in windows for read in workload.reads_of(self.shape, window))
        try:
            failed = await self._driver.read(reads)
        except TimeoutError:
            raise Stalled(self._silence()) from None
        except CONNECTION_LOST:
            raise Stalled("the server hung up while the disk was being read back") from None
        if failed:
            raise Stalled(f"every read at byte {failed[0].offset} fails")

    def _silence(self) -> str:
        return f"the server left a request unanswered for {self._patience:g} s"


async def _await_hang_up(server: Server, receiving: Awaitable[object]) -> None:
    """A connection that stays open shows that the kill missed the server."""
    with suppress(*CONNECTION_LOST):
        try:
            await asyncio.wait_for(receiving, HANG_UP_SECONDS)
        except TimeoutError:
            raise server.outlived_kill() from None
