"""A guest and the disk under test, wired together, each with a power switch of its own."""

import asyncio
import shlex
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

from .._nbd import sockets
from .._nbd.client import Client
from .._nbd.errors import SetupError
from .._nbd.uri import Uri
from .._probe.campaign import shape_of
from .._probe.vacancy import require_empty
from .._record.journal import ZERO, Journal
from .._record.logfile import Line, LogFile
from .._record.ranges import RangeSet
from .attack import Snapshot
from .errors import DiskRefuses, Inconclusive
from .guest import Ended, Guest, Saved, Script, resumed
from .machine import CONSOLE
from .port import Port
from .scenario import Scenario
from .targets import command, replicator
from .targets.target import Node, Target

_FRONT = "front.sock"
_LARGEST_REQUEST = 4 << 20  # that Linux makes by default
_VACANCY_SECONDS = 120
Say = Callable[[str], None]
T = TypeVar("T")


class Rig:
    guest: Guest

    def __init__(
        self, scenario: Scenario, saved: Saved, scratch: Path, target: Target, port: Port
    ) -> None:
        self.target = target
        self.port = port
        self.boots = 0
        self.variables: dict[str, str] = {}
        self._scenario = scenario
        self._saved = saved
        self._scratch = scratch
        self._power = AsyncExitStack()

    # ---- The guest -------------------------------------------------------------------------------

    async def boot(self) -> None:
        scenario, disk = self._scenario, self._scenario.disk
        self.boots += 1
        with open(self._scratch / CONSOLE, "a") as console:
            console.write(f"---- boot {self.boots} ----\n")
        await self._power.enter_async_context(self._front())
        self.guest = await self._power.enter_async_context(resumed(self._saved, self._scratch))
        for name, content in scenario.files.items():
            await self.guest.put(f"/work/{name}", content)
        for module in scenario.modules:
            loader = "insmod" if module.endswith(".ko") else "modprobe"
            ended = await self.run(f"{loader} -- {shlex.quote(module)}")
            if ended.status:
                raise SetupError(f"the guest cannot load the module {module}: {ended.errors}")
        self.port.set_mode("open")
        backend = {"driver": "nbd", "server": {"type": "unix", "path": _FRONT}}
        plugging = self.guest.plug("disk", backend, disk.device, disk.sector)
        self.variables["DISK"] = await self.while_served(plugging)
        for number, (name, size) in enumerate(scenario.extra_disks.items()):
            with open(self._scratch / f"extra-{number}", "ab") as image:
                image.truncate(size)
            file = {"driver": "file", "filename": f"extra-{number}"}
            self.variables[name] = await self.guest.plug(f"x{number}", file, "virtio-blk", 512)

    async def halt(self) -> None:
        self.port.set_mode("held")
        await self._power.aclose()

    def start(self, text: str, on_line: Say) -> Script:
        return self.guest.start(text, self.variables | {"BOOT": str(self.boots)}, on_line)

    async def run(self, text: str) -> Ended:
        """Its `errors` are the end of all that the script printed."""
        return await self.while_served(self.start(f"exec >&2; {text}", lambda _: None).wait())

    async def while_served(self, work: Awaitable[T]) -> T:
        """A guest whose server has gone would wait for its replies for ever."""
        task, lost = asyncio.ensure_future(work), asyncio.create_task(self.port.lost.wait())
        try:
            await asyncio.wait([task, lost], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
        finally:
            task.cancel()
            lost.cancel()
        await self.target.hear_out()
        raise Inconclusive(f"the disk went away by itself, in boot {self.boots}")

    @asynccontextmanager
    async def _front(self) -> AsyncIterator[None]:
        """A request that a dead guest left waiting must die with it."""
        path = str(self._scratch / _FRONT)
        connections: dict[asyncio.Task[None], asyncio.StreamWriter] = {}

        def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connections[asyncio.create_task(self.port.serve(reader, writer))] = writer

        listener = await sockets.listen(Uri(path, b"", path))
        server = await asyncio.start_unix_server(attend, sock=listener, limit=1 << 20)
        try:
            yield
        finally:
            server.close()
            for task, writer in connections.items():
                writer.close()
                task.cancel()
                with suppress(asyncio.CancelledError):
                    await task

    # ---- The disk --------------------------------------------------------------------------------

    async def kill_disk(self) -> None:
        """The guest's requests are held from now on, and those in flight are never answered."""
        self.port.set_mode("held")
        if self.port.lost.is_set():
            await self.target.hear_out()
        await self.target.kill("primary")
        await self.note_crash()

    async def note_crash(self) -> None:
        if not await self.port.await_hang_up():
            raise SetupError(
                "the disk is still served after the kill, so that was no crash; "
                "do not let the server daemonize"
            )
        self.port.disconnect()
        self.port.journal.crash()

    async def restore_disk(self) -> None:
        """The guest's requests stay held."""
        self.port.set_mode("held")
        self.port.connect(await self.target.start())

    async def read_back(self) -> None:
        """For a disk that has just recovered. It is not back unless it can be read."""
        failed_before = self.port.errors["read"]
        await self.port.read_back()
        if self.port.lost.is_set():
            await self.target.hear_out()
            raise DiskRefuses("it went away as it was read, after its recovery")
        if self.port.errors["read"] > failed_before:
            raise DiskRefuses("it fails to read what was written, after its recovery")

    async def settle(self, *, honestly: bool) -> None:
        """Flushes. A control that lies is honest while the disk is set up, so that it loses the
        workload's data, and not merely the whole file system.
        """
        await self.port.flush()
        if self.target.behave(honestly):
            await self.kill_disk()
            await self.restore_disk()
            self.port.set_mode("open")

    def restart_history(self, history: LogFile, header: Line) -> None:
        """All must have been flushed, so that the new history starts from a disk at rest."""
        self.port.journal = Journal(history, block_size=self._scenario.disk.sector, header=header)
        self.port.written = RangeSet()

    def snapshot(self, node: Node) -> Snapshot:
        return Snapshot(self.target.files(node), self._scratch / f"snapshot-of-{node}")


@asynccontextmanager
async def assembled(
    scenario: Scenario, saved: Saved, history: LogFile, header: Line, console: Path, say: Say
) -> AsyncIterator[Rig]:
    """The disk is served, and the guest is off. Leaving ends every process."""
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="durcut-")))
        (scratch / CONSOLE).symlink_to(console.absolute())
        disk = scenario.disk
        target = await stack.enter_async_context(
            replicator.served(disk, scratch, say)
            if disk.is_replicated
            else command.served(disk, scratch, scenario.timeout)
        )
        client = await target.start()
        stack.callback(client.close)
        is_blank = await _inspect(client, scenario, is_new=target.is_new)
        initial = {"initial": ZERO} if is_blank else {}
        journal = Journal(history, block_size=disk.sector, header={**initial, **header})
        port = Port(journal, client.export)
        port.connect(client)
        stack.callback(port.disconnect)
        rig = Rig(scenario, saved, scratch, target, port)
        stack.push_async_callback(rig.halt)
        yield rig


async def _inspect(client: Client, scenario: Scenario, *, is_new: bool) -> bool:
    """Returns whether the disk is known to be zeroes."""
    shape, disk = shape_of(client.export), scenario.disk
    if shape.unit > disk.sector or shape.max_request < min(_LARGEST_REQUEST, shape.size):
        raise SetupError(
            f"the server takes requests of {shape.unit} to {shape.max_request} bytes, "
            f"and the guest makes them of {disk.sector} to {_LARGEST_REQUEST}"
        )
    if not is_new and not disk.destroy_data:
        await require_empty(client, shape, _VACANCY_SECONDS)
    return is_new or not disk.destroy_data
