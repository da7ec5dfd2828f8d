"""The operator's private socket to a supervisor: one command in, and events out, as JSON Lines."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from ..._cause import cause
from .addresses import listen_unix, short_path
from .errors import Refused, SetupError, Unreachable, raise_if_error
from .events import Event, Say, event
from .layout import Layout

Verb = Literal["status", "crash", "recover", "failover", "pause", "resume", "partition", "heal"]
_GRACE_SECONDS = 180  # for a supervisor to answer, beyond what the command may take


@dataclass(frozen=True)
class Command:
    verb: Verb
    targets: tuple[str, ...] = ()
    seconds: float = 0  # how long a recovery is waited for


def send(folder: Path, command: Command, say: Say) -> None:
    """Raises what the supervisor met."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(min(command.seconds, 1e8) + _GRACE_SECONDS)
        try:
            with short_path(Layout(folder).control_socket) as path:
                connection.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            raise SetupError(f"{folder} is not being served") from None
        except OSError as error:
            raise SetupError(f"cannot reach the server of {folder}: {cause(error)}") from None
        with suppress(TimeoutError, ConnectionResetError), connection.makefile("rb") as lines:
            connection.sendall(msgspec.json.encode(command) + b"\n")
            for told in map(json.loads, lines):
                if told["event"] == "done":
                    return
                raise_if_error(told)
                say(told)
    raise Unreachable(f"the server of {folder} did not finish the command")


@asynccontextmanager
async def listening(
    path: Path, obey: Callable[[Command, Say], Awaitable[None]]
) -> AsyncIterator[None]:
    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def say(told: Event) -> None:
            if not writer.is_closing():
                writer.write(json.dumps(told).encode() + b"\n")

        try:
            await obey(msgspec.json.decode(await reader.readline(), type=Command), say)
            say(event("done", ""))
        except (SetupError, Refused, Unreachable) as error:
            say(event(type(error).__name__, str(error)))
        except (msgspec.DecodeError, ValueError, OSError) as error:
            say(event(SetupError.__name__, f"bad command: {error}"))
        except asyncio.CancelledError:
            pass  # the supervisor is ending
        finally:
            writer.close()

    path.unlink(missing_ok=True)
    server = await asyncio.start_server(attend, sock=listen_unix(path))  # as in NbdServer
    try:
        yield
    finally:
        server.close()
        path.unlink(missing_ok=True)
