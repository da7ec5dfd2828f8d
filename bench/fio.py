"""Runs fio on an NBD socket."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from measure import BenchError

_GRACE_SECONDS = 300


@dataclass(frozen=True)
class Workload:
    """Random requests of 4 KiB."""

    direction: Literal["read", "write"]
    depth: int = 32
    fsync: bool = False  # after every write


@dataclass(frozen=True)
class Speed:
    iops: float
    microseconds: float  # the mean for one request


def run(socket: Path, workload: Workload, seconds: float) -> Speed:
    options = {
        "rw": f"rand{workload.direction}",
        "bs": "4k",
        "iodepth": workload.depth,
        "fsync": int(workload.fsync),
        "time_based": 1,
        "runtime": f"{seconds * 1000:.0f}ms",
    }
    figures = _job(socket, options, seconds)[workload.direction]
    if not figures["total_ios"]:
        raise BenchError(f"fio completed no {workload.direction} on {socket}")
    return Speed(figures["iops"], figures["lat_ns"]["mean"] / 1000)


def fill(socket: Path) -> None:
    """Writes every block, since a blank one is read and scanned without the cipher."""
    _job(socket, {"rw": "write", "bs": "1m", "iodepth": 4, "end_fsync": 1})


def _job(socket: Path, options: dict[str, Any], seconds: float = 0) -> Any:
    command = ["fio", "--name=job", "--ioengine=nbd", f"--uri=nbd+unix:///?socket={socket.name}"]
    command += ["--output-format=json", *(f"--{name}={value}" for name, value in options.items())]
    done = subprocess.run(
        command, cwd=socket.parent, capture_output=True, text=True, timeout=seconds + _GRACE_SECONDS
    )
    if done.returncode:
        raise BenchError(f"fio failed on {socket}: {done.stderr or done.stdout[:500]}")
    return json.loads(done.stdout[done.stdout.index("{") :])["jobs"][0]
