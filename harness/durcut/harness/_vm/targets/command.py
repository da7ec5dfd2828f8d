"""Any NBD server that a shell command starts."""

import asyncio
import shlex
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from ..._nbd.client import Client
from ..._nbd.uri import parse_uri
from ..._probe.server import Server
from ..scenario import Disk
from .target import Node, Target

_NBDKIT = 'exec nbdkit -f -U "$SOCKET" --filter=cache file "$IMAGE" cache-min-block-size=4096'
_HONEST, _LIAR = f"{_NBDKIT} cache=writeback", f"{_NBDKIT} cache=unsafe"
_PATIENCE = 60


class Command(Target):
    def __init__(self, honest: Server, liar: Server, image: Path, *, is_new: bool) -> None:
        self.is_new = is_new
        self._servers = {True: honest, False: liar}
        self._running = self._next = honest
        self._image = image

    async def start(self) -> Client:
        self._running = self._next
        return await self._running.start()

    async def kill(self, node: Node) -> None:
        await self._running.kill()

    async def interrupt_recovery(self) -> bool:
        starting = asyncio.create_task(self.start())
        await asyncio.wait([starting], timeout=0.005)
        in_time = starting.cancel()
        with suppress(asyncio.CancelledError):
            (await starting).close()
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
async def served(disk: Disk, scratch: Path) -> AsyncIterator[Command]:
    image, socket = scratch / "disk.img", scratch / "server.sock"
    with open(image, "wb") as file:
        file.truncate(disk.size)
    uri = parse_uri(disk.uri or f"nbd+unix:///?socket={quote(str(socket))}")
    variables = {"IMAGE": image, "SOCKET": socket, "SIZE": disk.size, "TMPDIR": scratch}
    prelude = "".join(f"export {n}={shlex.quote(str(v))}\n" for n, v in variables.items())
    async with Server(uri, prelude + (disk.serve or _HONEST), _PATIENCE) as server:
        if disk.target != "ignores-flush":
            yield Command(server, server, image, is_new=not disk.serve)
            return
        async with Server(uri, prelude + _LIAR, _PATIENCE) as liar:
            yield Command(server, liar, image, is_new=True)
