"""Any NBD server that a shell command starts."""

import asyncio
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import quote

from ..._nbd.client import Client
from ..._nbd.errors import SetupError
from ..._nbd.uri import parse_uri
from ..._probe.server import POLL_SECONDS, CommandEnded, Server
from ..errors import DiskRefuses, Inconclusive
from ..scenario import Disk
from .target import Node, Target

_NBDKIT = 'exec nbdkit -f -U "$SOCKET" --filter=cache file "$IMAGE" cache-min-block-size=4096'
_HONEST, _LIAR = f"{_NBDKIT} cache=writeback", f"{_NBDKIT} cache=unsafe"
_LEAST_PATIENCE = 60


class Command(Target):
    def __init__(self, honest: Server, liar: Server, image: Path, disk: Disk) -> None:
        self.is_new = not disk.serve
        self._serves_image = disk.can_be_attacked
        self._start_seconds: float | None = None  # of the last start
        self._servers = {True: honest, False: liar}
        self._running = self._next = honest
        self._image = image

    async def start(self) -> Client:
        self._running, began = self._next, time.monotonic()
        try:
            client = await self._running.start()
        except SetupError as error:
            if self._start_seconds is None:
                raise
            # It has served before, so the command is right, and the run's evidence must be kept.
            kind = DiskRefuses if isinstance(error, CommandEnded) else Inconclusive
            raise kind(f"the server does not start again: {error}") from None
        self._start_seconds = time.monotonic() - began
        return client

    async def kill(self, node: Node) -> None:
        await self._running.kill()

    async def interrupt_recovery(self) -> bool:
        """At its first write to the image. If it keeps its data elsewhere, half way up."""
        written_at = self._image.stat().st_mtime_ns
        half_way = time.monotonic() + (self._start_seconds or 0) / 2

        def is_due() -> bool:
            if self._serves_image:
                return self._image.stat().st_mtime_ns != written_at
            return time.monotonic() >= half_way

        starting = asyncio.create_task(self.start())
        try:
            while not starting.done() and not is_due():
                await asyncio.sleep(POLL_SECONDS)
        finally:
            in_time = starting.cancel()
            await asyncio.wait([starting])
        if not starting.cancelled():
            starting.result().close()
        await self.kill("primary")
        return in_time

    async def fork(self) -> Callable[[], Awaitable[None]]:
        """The second server will have a copy of the disk as it is now."""
        clone = shutil.copy(self._image, self._image.with_name(f"{self._image.name}.clone"))

        async def end_the_first() -> None:
            await self.kill("primary")
            shutil.copyfile(clone, self._image)
            Path(clone).unlink()

        return end_the_first

    def files(self, node: Node) -> list[Path]:
        return [self._image]

    def behave(self, honestly: bool) -> bool:
        self._next = self._servers[honestly]
        return self._next is not self._running


@asynccontextmanager
async def served(disk: Disk, scratch: Path, timeout: float) -> AsyncIterator[Command]:
    patience = max(_LEAST_PATIENCE, timeout / 10)
    image, socket = scratch / "disk.img", scratch / "server.sock"
    with open(image, "wb") as file:
        file.truncate(disk.size)
    uri = parse_uri(disk.uri or f"nbd+unix:///?socket={quote(str(socket))}")
    variables = {"IMAGE": image, "SOCKET": socket, "SIZE": disk.size, "TMPDIR": scratch}
    prelude = "".join(f"export {n}={shlex.quote(str(v))}\n" for n, v in variables.items())
    async with Server(uri, prelude + (disk.serve or _HONEST), patience) as server:
        if disk.serve or disk.target != "ignores-flush":
            yield Command(server, server, image, disk)
            return
        async with Server(uri, prelude + _LIAR, patience) as liar:
            yield Command(server, liar, image, disk)
