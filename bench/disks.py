"""The servers that the replicator's benchmark compares, and what it reads off them."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from measure import BenchError

from durcut.model._rollbaccine.runtime import control
from durcut.model._rollbaccine.runtime.events import Event
from durcut.model._rollbaccine.runtime.served import Served
from durcut.model._rollbaccine.runtime.supervisor import Options

_POLL_SECONDS = 0.05
_RECOVERY_SECONDS = 600


@contextmanager
def nbdkit(folder: Path, size: int) -> Iterator[Path]:
    folder.mkdir()
    image, socket, ready = folder / "disk.img", folder / "nbd.sock", folder / "pid"
    image.write_bytes(bytes(size))
    plugin = Path(__file__).with_name("file_plugin.py").absolute()
    command = ["nbdkit", "--exit-with-parent", "-U", socket.name, "-P", ready.name, "python"]
    with subprocess.Popen([*command, plugin, f"file={image.name}"], cwd=folder) as server:
        try:
            while not ready.exists():
                if server.poll() is not None:
                    raise BenchError(f"nbdkit ended with status {server.returncode}")
                time.sleep(_POLL_SECONDS)
            yield socket
        finally:
            server.terminate()


@contextmanager
def replicator(folder: Path, options: Options, size: int) -> Iterator[Served]:
    with Served(folder, replace(options, size=size)) as device:
        yield device
    shutil.rmtree(folder)


def status_of(device: Served, role: str) -> Event:
    return next(line for line in device.tell("status") if line["role"] == role)


@dataclass(frozen=True)
class Memory:
    """In bytes."""

    resident: int
    peak: int


def memory_of_primary(device: Served) -> Memory:
    time.sleep(0.5)  # the leader lets go of the first copy at its next tick
    pid = status_of(device, "primary")["pid"]
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = dict(line.split(":", 1) for line in lines)
    return Memory(*(int(fields[name].split()[0]) * 1024 for name in ("VmRSS", "VmHWM")))


@dataclass(frozen=True)
class Recovery:
    seconds: float  # from the command until the device is served
    blocks_per_second: float | None  # of the new node's scan; None if it was too short to watch
    repaired: int


def recover(device: Served, role: str) -> Recovery:
    start = time.monotonic()
    control.send(device.folder, control.Command("recover"), lambda _: None)
    scan: list[tuple[float, int]] = []
    while not (line := status_of(device, role)).get("ballot"):
        if time.monotonic() > start + _RECOVERY_SECONDS:
            raise BenchError(f"the recovery is stuck: {line['message']}")
        if line.get("scanned"):
            scan.append((time.monotonic(), line["scanned"]))
        time.sleep(_POLL_SECONDS)
    repaired = sum(device.tell("recover")[-1]["repaired"].values())
    seconds = time.monotonic() - start
    if len(scan) < 2:
        return Recovery(seconds, None, repaired)
    (first_time, first_count), (last_time, last_count) = scan[0], scan[-1]
    return Recovery(seconds, (last_count - first_count) / (last_time - first_time), repaired)
