"""Runs a program under a deadline, and leaves none of its processes behind."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_REAPER = Path(__file__).with_name("reaper.py")


class OutOfTime(Exception):
    """The deadline passed, or the run was cancelled. `output` is what was printed until then."""

    def __init__(self, output: str = "") -> None:
        self.output = output


class Deadline:
    def __init__(self, seconds: float, cancelled: threading.Event | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._cancelled = cancelled or threading.Event()

    def remaining(self) -> float:
        return 0 if self._cancelled.is_set() else max(0, self._end - time.monotonic())


@dataclass(frozen=True)
class Finished:
    status: int
    output: str  # standard output and error, interleaved

    def last_lines(self, count: int = 15) -> str:
        return "\n".join(self.output.strip().splitlines()[-count:])


def cores() -> int:
    """Those that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def reaped(command: Sequence[str]) -> list[str]:
    """The command, under a parent that kills all that it started when standard input closes."""
    return [sys.executable, "-P", "-S", str(_REAPER), *command]


def kill_family(pid: int) -> None:
    """Kills a process that we started, or this one, and all that it has started."""
    import psutil  # slow to import

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        if pid != os.getpid():
            parent.suspend()  # so that it starts no more
        for each in (*parent.children(recursive=True), parent):
            with suppress(psutil.Error):
                each.kill()


def run(
    command: Sequence[str],
    deadline: Deadline,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Finished:
    with tempfile.TemporaryFile() as output:
        # Leaving this block closes the reaper's input, and waits while it cleans up.
        with subprocess.Popen(
            reaped(command),
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,  # out of reach of Ctrl-C, which would skip the clean-up
        ) as reaper:
            while (status := reaper.poll()) is None and deadline.remaining():
                time.sleep(0.02)
        output.seek(0)
        text = output.read().decode(errors="replace")
    if status is None:
        raise OutOfTime(text)
    return Finished(status, text)
