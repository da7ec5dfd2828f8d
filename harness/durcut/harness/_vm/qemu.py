"""One QEMU process, and its monitor."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .._nbd import sockets
from .._nbd.errors import SetupError
from .._nbd.uri import Uri
from .._tools import process
from .errors import Inconclusive
from .machine import AGENT, MONITOR

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
_LONGEST_LINE = 1 << 26


@dataclass(frozen=True)
class Qemu:
    agent: Streams
    _monitor: Streams
    _output: IO[bytes]

    async def ask(self, command: str, arguments: dict[str, object] | None = None) -> Any:
        reader, writer = self._monitor
        writer.write(json.dumps({"execute": command, "arguments": arguments or {}}).encode())
        with suppress(ConnectionError):
            async for line in reader:
                message = json.loads(line)
                if "error" in message:
                    raise SetupError(f"QEMU refuses {command}: {message['error']['desc']}")
                if "return" in message:
                    return message["return"]
        raise self.death()

    def death(self) -> Inconclusive:
        return Inconclusive(f"the guest has died\n{_last_words(self._output)}".strip())


@asynccontextmanager
async def started(command: Sequence[str], folder: Path) -> AsyncIterator[Qemu]:
    """Leaving kills QEMU, and so does the death of this process."""
    async with AsyncExitStack() as stack:
        output = stack.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        monitor, agent = [await _caller(stack, folder / name) for name in (MONITOR, AGENT)]
        child = await asyncio.create_subprocess_exec(
            *process.reaped(command),
            cwd=folder,
            stdin=asyncio.subprocess.PIPE,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        stack.push_async_callback(child.communicate)
        assert child.stdin
        stack.callback(child.stdin.close)
        while not (monitor.done() and agent.done()):
            if child.returncode is not None:
                raise SetupError(f"QEMU does not start: {_last_words(output)}")
            await asyncio.sleep(0.005)
        qemu = Qemu(agent.result(), monitor.result(), output)
        try:
            await qemu.ask("qmp_capabilities")
        except Inconclusive:
            await child.wait()
            raise SetupError(f"QEMU does not start: {_last_words(output)}") from None
        yield qemu


async def _caller(stack: AsyncExitStack, path: Path) -> "asyncio.Future[Streams]":
    """The first connection to a new socket."""
    called: asyncio.Future[Streams] = asyncio.get_running_loop().create_future()
    server = await asyncio.start_unix_server(
        lambda *streams: called.set_result(streams),
        sock=await sockets.listen(Uri(str(path), b"", str(path))),
        limit=_LONGEST_LINE,
    )
    stack.callback(server.close)
    stack.callback(lambda: called.result()[1].close() if called.done() else None)
    return called


def _last_words(output: IO[bytes]) -> str:
    output.seek(0)
    return output.read().decode(errors="replace").strip()[-1000:]
