"""The processes of one `durcut serve`, by label: the matchmaker, and a node for each disk.

Each holds a lock on a file that has its name. So they are found again after their supervisor dies.
"""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from ..._cause import cause
from ..core.messages import MATCHMAKER
from . import locks
from .errors import SetupError
from .host import Tuning
from .layout import Layout
from .network import new_name

POLL_SECONDS = 0.03
SUPERVISOR_LOCK = "serve.lock"


@dataclass(frozen=True)
class Run:
    """What all processes of a run share. The next supervisor needs it, if this one is killed."""

    matchmaker: str
    etcd: str
    tuning: Tuning


@dataclass(frozen=True)
class Orders:
    """What a child process is to be."""

    root: bytes
    label: str
    name: str
    run: Run
    listener: int | None  # an inherited descriptor


def child_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.child", *arguments]


@dataclass
class Member:
    name: str
    lock: int
    process: subprocess.Popen[bytes] | None = None  # unless it was inherited
    paused: bool = False

    @property
    def pid(self) -> int | None:
        if self.process:
            return self.process.pid if self.process.poll() is None else None
        return locks.holder(self.lock)


class Fleet:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.members: dict[str, Member] = {}
        for path in sorted(layout.run.glob("*.name")):
            member = Member(path.read_text(errors="replace"), locks.open_lock(path))
            if member.pid is None:
                os.close(member.lock)
            else:
                self.members[path.stem] = member

    def is_alive(self, label: str) -> bool:
        return label in self.members and self.members[label].pid is not None

    def nodes(self) -> dict[str, str]:
        """The name of each node that is alive, by label."""
        labels = (label for label in self.members if label != MATCHMAKER)
        return {label: self.members[label].name for label in labels if self.is_alive(label)}

    def paused(self) -> list[str]:
        return [member.name for member in self.members.values() if member.paused]

    def spawn(self, label: str, terms: Run, listener: socket.socket | None) -> None:
        run = self._layout.run
        name = label if label == MATCHMAKER else new_name(label)
        descriptor = listener.fileno() if listener else None
        root = os.fsencode(self._layout.root)
        orders = Orders(root, label, name, terms, descriptor)
        try:
            run.mkdir(mode=0o700, exist_ok=True)
            with open(run / f"{label}.err", "wb") as errors:
                # In a session of its own, so that Ctrl-C reaches the supervisor alone.
                process = subprocess.Popen(
                    child_command("member", msgspec.json.encode(orders).decode()),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    pass_fds=() if descriptor is None else (descriptor,),
                    start_new_session=True,
                )
        except OSError as error:
            raise SetupError(f"cannot start {name}: {cause(error)}") from None
        self._forget(label)
        self.members[label] = Member(name, -1, process)

    def signal(self, label: str, number: signal.Signals) -> None:
        if (member := self.members.get(label)) and (pid := member.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
            member.paused = number == signal.SIGSTOP

    async def end(self, *labels: str) -> None:
        for label in labels:
            self.signal(label, signal.SIGKILL)
        while any(map(self.is_alive, labels)):
            await asyncio.sleep(POLL_SECONDS / 4)
        for label in labels:
            self._forget(label)

    def reap(self) -> dict[str, str]:
        """Forgets those that have ended by themselves. Returns their last words, by name."""
        ended = {}
        for label, member in list(self.members.items()):
            if member.pid is None:
                ended[member.name] = self._last_words(label, member)
                self._forget(label)
        return ended

    def _last_words(self, label: str, member: Member) -> str:
        status = member.process.returncode if member.process else None
        if status == 0:
            return ""
        if status and status < 0:
            return f"it was killed by signal {-status}"
        with suppress(OSError, IndexError):
            return (self._layout.run / f"{label}.err").read_text(errors="replace").splitlines()[-1]
        return f"it ended with status {status}" if status else ""

    def _forget(self, label: str) -> None:
        if (member := self.members.pop(label, None)) and not member.process:
            os.close(member.lock)
