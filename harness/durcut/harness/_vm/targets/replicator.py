"""The reference replicator, on real processes, driven as `durcut ctl` drives it."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from durcut.model._rollbaccine.runtime import control, errors
from durcut.model._rollbaccine.runtime.disk import FILES
from durcut.model._rollbaccine.runtime.events import Event
from durcut.model._rollbaccine.runtime.fleet import child_command
from durcut.model._rollbaccine.runtime.layout import Layout
from durcut.model._rollbaccine.runtime.network import label_of
from durcut.model._rollbaccine.runtime.supervisor import Options

from ..._nbd import sockets
from ..._nbd.client import Client
from ..._nbd.errors import SetupError
from ..._nbd.uri import Uri
from ..._tools import process
from ..errors import DiskRefuses, Inconclusive
from ..scenario import Disk
from .target import Node, Target

_SOCKET = "disk.sock"
_RECOVERY_SECONDS = 600
_DYING_SECONDS = 15
_INTERRUPTIONS = 3


class Replicator(Target):
    def __init__(self, folder: Path, say: Callable[[str], None]) -> None:
        self._folder = folder
        self._say = say
        self._members: list[str] = []  # of the newest ballot, the primary first
        self._proposed = asyncio.Event()
        self._serving = asyncio.Event()
        self._failed = asyncio.Event()
        self._last_words = ""

    async def listen(self, output: asyncio.StreamReader) -> None:
        async for line in output:
            told = json.loads(line)
            self._last_words = told["message"]
            if told["event"] == "ballot":
                self._members = told["members"]
                self._proposed.set()
            elif told["event"] == "serving":
                self._serving.set()
            elif told["event"] == "failed" and "signal 9" not in told["reason"]:  # not our kill
                self._say(told["message"])
                self._failed.set()
        self._members = []
        self._proposed.set()
        self._serving.set()

    async def started(self) -> None:
        await self._serving.wait()
        if not self._members:
            raise SetupError(f"the replicator does not start: {self._last_words}")

    async def start(self) -> Client:
        await self._recover("recover")
        uri = Uri(str(self._folder / _SOCKET), b"", "the replicator")
        return await Client.open(await sockets.connect(uri), uri)

    async def recover_backup(self) -> None:
        await self._recover("recover")

    async def kill(self, node: Node) -> None:
        with suppress(errors.SetupError):  # it has stopped itself already
            await self._tell("crash", node)

    async def hear_out(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._failed.wait(), _DYING_SECONDS)
        self._failed.clear()

    async def interrupt_recovery(self) -> bool:
        for _ in range(_INTERRUPTIONS):  # on a busy host the kill can come too late
            if await self._interrupt_once():
                return True
        return False

    async def _interrupt_once(self) -> bool:
        self._proposed.clear()
        self._serving.clear()
        recovering = asyncio.create_task(self._tell("recover"))
        proposed = asyncio.create_task(self._proposed.wait())
        await asyncio.wait([recovering, proposed], return_when=asyncio.FIRST_COMPLETED)
        proposed.cancel()
        await self.kill("primary")
        try:
            await recovering
        except Inconclusive:  # as a recovery that is cut short is
            return True
        return False

    async def fork(self) -> Callable[[], Awaitable[None]]:
        """The first primary is cut off from the others, so it never learns of the second."""
        first = label_of(self._members[0])
        await self._tell("partition", first)
        await self._recover("failover")

        async def end_the_first() -> None:
            await self._tell("crash", first)

        return end_the_first

    def files(self, node: Node) -> list[Path]:
        disk = Layout(self._folder).disks / label_of(self._members[node == "backup"])
        return [disk / name for name in FILES if (disk / name).exists()]

    async def _recover(self, verb: control.Verb) -> None:
        serving = (await self._tell(verb))[-1]
        if serving["ballot"] > 1:
            pages = sum(serving["repaired"].values())
            self._say(f"ballot {serving['ballot']} serves; pages repaired: {pages:,}")

    async def _tell(self, verb: control.Verb, *targets: str) -> list[Event]:
        events: list[Event] = []
        command = control.Command(verb, targets, _RECOVERY_SECONDS)
        try:
            await asyncio.to_thread(control.send, self._folder, command, events.append)
        except errors.Refused as refusal:
            raise DiskRefuses(str(refusal)) from None
        except (errors.Unreachable, errors.SetupError) as error:
            if verb == "crash" and isinstance(error, errors.SetupError):
                raise
            raise Inconclusive(f"the replicator: {error}") from None
        return events


@asynccontextmanager
async def served(disk: Disk, scratch: Path, say: Callable[[str], None]) -> AsyncIterator[Target]:
    folder = scratch / "device"
    folder.mkdir()
    options = Options(_SOCKET, disk.size, disk.f, disk.nodes, auto_recover=False)
    serve = child_command("serve", ".", msgspec.json.encode(options).decode())
    # The reaper ends it, however this process ends. The supervisor's own input must never close:
    # that starts an orderly stop, which first recovers, and may never end.
    os.mkfifo(scratch / "never-closes")
    supervisor = await asyncio.create_subprocess_exec(
        *process.reaped(["sh", "-c", 'exec "$@" <> ../never-closes', "sh", *serve]),
        cwd=folder,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    assert supervisor.stdout and supervisor.stdin
    replicator = Replicator(folder, say)
    listening = asyncio.create_task(replicator.listen(supervisor.stdout))
    try:
        await replicator.started()
        yield replicator
    finally:
        supervisor.stdin.close()
        await supervisor.wait()
        await listening
