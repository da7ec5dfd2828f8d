"""Runs the user's crash and recover commands.

What a command leaves running stays, since that may be what serves the disk. It has the probe's
terminal, so it can ask for a password, or wait for someone to pull a plug.
"""

import asyncio
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import IO

from .._nbd.errors import SetupError
from .._tools.process import kill_family

COMMAND_SECONDS = 600.0
_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class UserCommand:
    option: str
    text: str
    seconds: float = COMMAND_SECONDS

    async def run(self, target: str, cycle: int) -> str:
        """Returns the last line of its standard output. Raises `SetupError` if it fails."""
        deadline = time.monotonic() + self.seconds
        variables = os.environ | {"DURCUT_TARGET": target, "DURCUT_CYCLE": str(cycle)}
        # Files, since a daemon would keep a pipe open.
        with tempfile.TemporaryFile("a+b") as output, tempfile.TemporaryFile("a+b") as errors:
            shell = subprocess.Popen(
                ["/bin/sh", "-c", self.text], env=variables, stdout=output, stderr=errors
            )
            try:
                while (status := shell.poll()) is None and time.monotonic() < deadline:
                    await asyncio.sleep(_POLL_SECONDS)
            finally:
                if shell.poll() is None:
                    kill_family(shell.pid)
            printed = _last_lines(output)
            if status == 0:
                return printed[-1].strip() if printed else ""
            if status is None:
                how = f"did not end within {self.seconds:g} s; raise --command-timeout"
            else:
                how = f"ended with status {status}" if status > 0 else f"ended on signal {-status}"
            said = [*printed, *_last_lines(errors)]
            raise SetupError("\n  | ".join([f"in cycle {cycle}, {self.option} {how}", *said]))


def _last_lines(file: IO[bytes]) -> list[str]:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 8000))
    return [line for line in os.fsdecode(file.read()).splitlines() if line.strip()][-5:]
