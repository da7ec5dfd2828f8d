"""`durcut serve` as a child process, for programs that use a device and attack it."""

import json
import subprocess
from pathlib import Path
from typing import Self

import msgspec

from . import control
from .errors import SetupError, raise_if_error
from .events import Event
from .fleet import child_command
from .supervisor import Options


class Served:
    """Is serving once entered, and stops in order when left. Raises what the supervisor met."""

    def __init__(self, folder: Path, options: Options) -> None:
        """The socket's path is relative to the folder, so it is short however deep that is."""
        self.folder = folder
        self.socket = folder / options.socket
        self._command = child_command("serve", ".", msgspec.json.encode(options).decode())

    def __enter__(self) -> Self:
        self.folder.mkdir(exist_ok=True)
        self._process = subprocess.Popen(
            self._command,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        try:
            self._await("serving")
        except BaseException:
            self._end()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        try:
            self._process.terminate()
            if kind is None:
                self._await("stopped")
        finally:
            self._end()

    def tell(self, verb: control.Verb, *targets: str) -> list[Event]:
        events: list[Event] = []
        control.send(self.folder, control.Command(verb, targets, seconds=600), events.append)
        return events

    def _await(self, kind: str) -> Event:
        assert self._process.stdout
        for line in self._process.stdout:
            told: Event = json.loads(line)
            raise_if_error(told)
            if told["event"] == kind:
                return told
        raise SetupError(f"the server of {self.folder} ended with status {self._process.wait()}")

    def _end(self) -> None:
        self._process.terminate()
        self._process.communicate()
