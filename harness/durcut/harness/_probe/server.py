"""Starts and kills the server under test, and makes sure that each kill is a crash."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Self

from .._nbd import sockets
from .._nbd.client import Client
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.uri import Uri
from . import keeper

POLL_SECONDS = 0.002
_FOREGROUND = "the server must stay in the command's process group, so do not let it daemonize"


class CommandEnded(SetupError):
    """The command ended before it served."""


class Server:
    """Leaving the context ends every process that the command has started."""

    def __init__(self, uri: Uri, command: str, patience: float) -> None:
        self._uri = uri
        self._command = command
        self._patience = patience
        self._group: int | None = None
        self._ever_started = False

    async def __aenter__(self) -> Self:
        self._log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, self._command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            start_new_session=True,  # out of reach of Ctrl-C, so that it can clean up after it
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        self._keeper.communicate()
        self._log.close()
        if self._ever_started:
            with suppress(SetupError):
                await sockets.remove_stale_socket(self._uri)

    async def start(self) -> Client:
        if await sockets.is_served(self._uri):
            if self._ever_started:
                raise self.outlived_kill()
            raise SetupError(
                f"something already serves {self._uri}; stop it, since the probe must start "
                "and kill the server itself"
            )
        await sockets.remove_stale_socket(self._uri)
        self._log.truncate(0)
        self._log.seek(0)  # the server shares this offset
        self._group = int(self._ask("start"))
        self._ever_started = True
        failure = "no answer"
        try:
            async with asyncio.timeout(self._patience):
                while (status := self._poll()) is None:
                    try:
                        return await Client.open(await sockets.connect(self._uri), self._uri)
                    except CONNECTION_LOST as error:
                        failure = cause(error)
                    await asyncio.sleep(POLL_SECONDS)
        except ProtocolError as error:
            raise self._error(f"{self._uri}: {error}") from None
        except TimeoutError:
            raise self._error(
                f"the command did not serve {self._uri} within {self._patience:g} s ({failure}); "
                "check the address, or raise --timeout"
            ) from None
        how = f"with status {status}" if status >= 0 else f"on signal {-status}"
        advice = "" if status else f"; {_FOREGROUND}"
        message = f"the command ended {how} before it served {self._uri}{advice}"
        raise self._error(message, CommandEnded)

    async def kill(self) -> None:
        """Returns when no process of the group can touch the disk any more."""
        deadline = time.monotonic() + self._patience
        while self._group:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._group, signal.SIGKILL)
            await asyncio.sleep(POLL_SECONDS)
            if self._poll() is None and time.monotonic() > deadline:
                raise SetupError(
                    f"process group {self._group} still runs {self._patience:g} s after SIGKILL"
                )

    def outlived_kill(self) -> SetupError:
        return SetupError(
            f"{self._uri} is still served after the command was killed, so a kill is no crash; "
            + _FOREGROUND
        )

    def _poll(self) -> int | None:
        answer = self._ask("poll")
        if answer == "running":
            return None
        self._group = None
        return int(answer)

    def _ask(self, question: str) -> str:
        assert self._keeper.stdin and self._keeper.stdout
        with suppress(BrokenPipeError):
            self._keeper.stdin.write(f"{question}\n".encode())
        if answer := self._keeper.stdout.readline().decode().strip():
            return answer
        raise self._error("the process that runs the command has ended")

    def _error(self, message: str, kind: type[SetupError] = SetupError) -> SetupError:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        last_lines = self._log.read().decode(errors="replace").splitlines()[-10:]
        return kind("\n  | ".join([message, *last_lines]))
