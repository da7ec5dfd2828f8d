"""A running guest: its disks, and the scripts that its agent runs.

Linux boots once for each machine, with no disk under test, and that state is saved. Every guest
resumes from it and then has its disks plugged in, so it knows nothing of them, as after a boot.
The saved memory is mapped copy-on-write, so a resume reads only the pages that it uses.
"""

import asyncio
import base64
import itertools
import json
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._nbd.errors import SetupError
from .._tools.programs import QEMU
from . import qemu
from .errors import Inconclusive
from .image import store
from .machine import CONSOLE, MEMORY, Machine

DEVICES = {"virtio-blk": "virtio-blk-pci", "virtio-scsi": "scsi-hd", "nvme": "nvme"}
_BOOT_SECONDS = 600
_PIECE = 1 << 18
_STATE = "state"
# Leaves shared memory out of a saved state, since its file has it. Both ends must agree on this.
_MEMORY_APART: dict[str, object] = {
    "capabilities": [{"capability": "x-ignore-shared", "state": True}]
}


@dataclass(frozen=True)
class Saved:
    """A machine that has booted."""

    command: list[str]
    state: Path


@dataclass(frozen=True)
class Ended:
    status: int
    errors: str


@dataclass(frozen=True)
class Script:
    number: int
    answer: "asyncio.Future[Any]"

    async def wait(self) -> Ended:
        return Ended(**await asyncio.shield(self.answer))


class Guest:
    def __init__(self, machine: qemu.Qemu) -> None:
        self.qemu = machine
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._listeners: dict[int, Callable[[str], None]] = {}
        self._reading = asyncio.create_task(self._read())

    async def plug(self, name: str, backend: Mapping[str, object], device: str, sector: int) -> str:
        """Returns the path that the disk has in the guest."""
        await self.qemu.ask("blockdev-add", {"node-name": name, "discard": "unmap", **backend})
        sizes = {"logical_block_size": sector, "physical_block_size": sector}
        disk = {"driver": DEVICES[device], "drive": name, "serial": name, **sizes}
        # By default QEMU would pause the guest when a disk is full.
        errors = {} if device == "nvme" else {"werror": "report"}
        await self.qemu.ask("device_add", disk | errors)
        return str(await self.ask("new_disk"))

    async def put(self, path: str, content: bytes) -> None:
        for at in range(0, len(content) + 1, _PIECE):
            await self.ask("put", path=path, data=base64.b64encode(content[at:][:_PIECE]).decode())

    def start(
        self, text: str, environment: Mapping[str, str], on_line: Callable[[str], None]
    ) -> Script:
        script = Script(*self._send("start", text=text, environment=environment))
        self._listeners[script.number] = on_line
        return script

    async def ask(self, do: str, **arguments: object) -> Any:
        """Calls a method of the agent."""
        return await self._send(do, **arguments)[1]

    def close(self) -> None:
        self._reading.cancel()
        for answer in self._answers.values():
            answer.cancel()

    def _send(self, do: str, **arguments: object) -> tuple[int, "asyncio.Future[Any]"]:
        if self._reading.done():
            raise self.qemu.death()
        number = next(self._numbers)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        order = {"id": number, "do": do, **arguments}
        self.qemu.agent[1].write(json.dumps(order).encode() + b"\n")
        return number, answer

    async def _read(self) -> None:
        with suppress(ConnectionError, json.JSONDecodeError):  # it can die in mid-line
            async for line in self.qemu.agent[0]:
                message = json.loads(line)
                if "line" in message:
                    self._listeners[message["id"]](message["line"])
                elif not (answer := self._answers.pop(message["id"])).done():
                    if "error" in message:
                        answer.set_exception(Inconclusive(f"in the guest: {message['error']}"))
                    else:
                        answer.set_result(message["result"])
        for answer in self._answers.values():
            if not answer.done():
                answer.set_exception(self.qemu.death())


def prepare(machine: Machine, say: store.Say) -> Saved:
    """Builds and boots the machine, unless the cache has that. Raises `SetupError`."""
    command = machine.command(say)
    booting, resuming = (command + machine.ram(shared) for shared in (True, False))

    def build(folder: Path) -> None:
        say("booting the guest, once")
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
            (folder / MEMORY).touch()
            for name in (_STATE, MEMORY, CONSOLE):
                Path(scratch, name).symlink_to(folder / name)
            try:
                asyncio.run(asyncio.wait_for(_boot(booting, Path(scratch)), _BOOT_SECONDS))
            except (Inconclusive, TimeoutError):
                last = (folder / CONSOLE).read_text(errors="replace").splitlines()[-25:]
                raise SetupError("\n  | ".join(["the guest does not boot", *last])) from None

    built_at = str(Path(command[0]).stat().st_mtime_ns)
    return Saved(resuming, store.built("booted", [QEMU.version(), built_at, *booting], build))


async def _boot(command: list[str], folder: Path) -> None:
    async with qemu.started(command, folder) as machine:
        if not await machine.agent[0].readline():
            raise machine.death()
        await save(machine)


async def save(machine: qemu.Qemu) -> None:
    """To the file `state` of its folder."""
    await machine.ask("stop")
    await machine.ask("migrate-set-capabilities", _MEMORY_APART)
    await machine.ask("migrate-set-parameters", {"max-bandwidth": 1 << 40})
    await machine.ask("migrate", {"uri": f"exec:cat > {_STATE}"})
    while (status := (await machine.ask("query-migrate"))["status"]) != "completed":
        if status == "failed":
            raise SetupError(f"cannot save the booted guest in {store.home()}")
        await asyncio.sleep(0.02)


@asynccontextmanager
async def resumed(saved: Saved, folder: Path) -> AsyncIterator[Guest]:
    """Leaving is a power cut."""
    for name in (_STATE, MEMORY):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(saved.state / name)
    async with qemu.started([*saved.command, "-incoming", "defer"], folder) as machine:
        await machine.ask("migrate-set-capabilities", _MEMORY_APART)
        await machine.ask("migrate-incoming", {"uri": f"exec:cat {_STATE}"})
        while (await machine.ask("query-status"))["status"] == "inmigrate":
            await asyncio.sleep(0.01)
        await machine.ask("cont")
        guest = Guest(machine)
        try:
            await guest.ask("wake", now=time.time(), entropy=secrets.token_hex())
            yield guest
        finally:
            guest.close()
