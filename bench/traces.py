"""Times `durcut import` and `durcut stats` on each format, beside blkparse if it is installed.

Each trace is generated twice, the second four times as long, to show that memory does not grow.
"""

import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

DURCUT = Path(sys.executable).with_name("durcut")
DEPTH = 32

# A time in nanoseconds, whether it is the start, an id, and the first sector; a flush has none.
Step = tuple[int, bool, int, int | None]


def steps(events: int) -> Iterator[Step]:
    """Random writes, 32 at a time, with a flush after each eighth batch."""
    rng, now, last = random.Random(1), 0, 0
    for batch in range(events // (2 * DEPTH)):
        sectors: list[int | None] = [8 * rng.randrange(1 << 28) for _ in range(DEPTH)]
        requests = list(enumerate(sectors + [None] * (batch % 8 == 7), last + 1))
        last += len(requests)
        for is_start in (True, False):
            for id, sector in requests:
                now += 2000
                yield now, is_start, id, sector


def blktrace(events: int) -> Iterator[bytes]:
    record = struct.Struct("<IIQQIIIIIHH")
    for number, (now, is_start, _, sector) in enumerate(steps(events), 1):
        kind, size = (0x105, 0) if sector is None else (0x102, 4096)
        action = kind << 16 | (0x40 << 16 | 7 if is_start else 0x80 << 16 | 8)
        yield record.pack(0x65617407, number, now, sector or 0, size, action, 7, 8 << 20, 0, 0, 0)


def blkparse(events: int) -> Iterator[bytes]:
    for number, (now, is_start, _, sector) in enumerate(steps(events), 1):
        what = f"  W {sector} + 8" if sector is not None else " FN" if is_start else " FN 0"
        event = f"D {what} [fio]" if is_start else f"C {what} [0]"
        yield f"  8,0    0 {number:8} {now / 1e9:15.9f}  4242  {event}\n".encode()


def nbdkit(events: int) -> Iterator[bytes]:
    for now, is_start, id, sector in steps(events):
        name = "Flush" if sector is None else "Write"
        where = "" if sector is None else f" offset={sector * 512:#x} count=0x1000 fua=0"
        event = f"{name} id={id}{where} ..." if is_start else f"...{name} id={id} return=0"
        yield f"2026-01-01 00:00:{now / 1e9:09.6f} connection=1 {event}\n".encode()


def fio(events: int) -> Iterator[bytes]:
    yield b"fio version 3 iolog\n"
    for now, is_start, _, sector in steps(2 * events):
        if is_start:
            event = "sync 0 0" if sector is None else f"write {sector * 512} 4096"
            yield f"{now // 1000} /dev/nvme0n1 {event}\n".encode()


def write_log(events: int) -> Iterator[bytes]:
    """Each write is one sector. Longer ones cost what it takes to read their data."""
    yield struct.pack("<QQQI484x", 0x6A736677736872, 1, events, 512)
    sectors = (sector for _, is_start, _, sector in steps(4 * events) if is_start)
    for _, sector in zip(range(events), sectors, strict=False):
        yield (
            struct.pack("<4Q480x", 0, 0, 1, 0)
            if sector is None
            else struct.pack("<4Q992x", sector, 1, 0, 0)
        )


FORMATS: dict[str, Callable[[int], Iterator[bytes]]] = {
    "blktrace": blktrace,
    "blkparse": blkparse,
    "nbdkit": nbdkit,
    "fio": fio,
    "log-writes": write_log,
}


def run(*command: str | Path) -> tuple[float, int]:
    """Seconds of processor time, and the peak of memory in MB."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise click.ClickException(f"{command[0]} failed: {child.communicate()[1].decode()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1000


@click.command()
@click.option("--events", default=2_000_000, show_default=True, help="In the longer trace.")
def main(events: int) -> None:
    print("| format | command | million events a second | MB, a quarter as long | MB |")
    print("| --- | --- | --: | --: | --: |")
    for name, generate in FORMATS.items():
        with tempfile.TemporaryDirectory() as scratch:
            trace = Path(scratch, "sda.blktrace.0" if name == "blktrace" else "trace")
            commands: dict[str, list[str | Path]] = {
                "import": [DURCUT, "import", trace, "-o", Path(scratch, "history")],
                "stats": [DURCUT, "stats", trace],
            }
            if name == "blktrace" and shutil.which("blkparse"):
                commands["blkparse"] = ["blkparse", "-D", scratch, "-i", "sda"]
            figures = []
            for length in (events // 4, events):
                with open(trace, "wb") as file:
                    file.writelines(generate(length))
                figures.append({label: run(*command) for label, command in commands.items()})
        for label, (seconds, memory) in figures[1].items():
            rate, shorter = events / seconds / 1e6, figures[0][label][1]
            print(f"| {name} | {label} | {rate:.1f} | {shorter} | {memory} |", flush=True)


if __name__ == "__main__":
    main()
