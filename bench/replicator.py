"""Runs fio on the replicator and on nbdkit's Python plugin, and prints Markdown tables.

The exit status is 0 if the target is met, 1 if it is missed, and 2 if the benchmark could not run.
The disks take about 5 GB under TMPDIR.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import click
import disks
import fio
from fio import Speed, Workload
from measure import BenchError

from durcut.model._rollbaccine.runtime.device import BLOCK_SIZE
from durcut.model._rollbaccine.runtime.errors import Refused, SetupError, Unreachable
from durcut.model._rollbaccine.runtime.host import Tuning
from durcut.model._rollbaccine.runtime.supervisor import Options
from durcut.model._rollbaccine.runtime.tampering import Attacker

MIB = 1 << 20
TARGET = 0.25  # of the baseline's random writes, with f = 1
SMALL = 64 * MIB
SOCKET = "nbd.sock"

BASELINE, STANDARD, LOCAL = "nbdkit's Python plugin", "f = 1", "f = 1, local reads"
CONFIGURATIONS = {
    "f = 0": Options(SOCKET, f=0),
    STANDARD: Options(SOCKET),
    "f = 2": Options(SOCKET, f=2),
    "f = 1, synchronous": Options(SOCKET, tuning=Tuning(synchronous=True)),
    "f = 1, L = 1": Options(SOCKET, tuning=Tuning(layers=1)),
    "f = 1, L = 2": Options(SOCKET, tuning=Tuning(layers=2)),
    LOCAL: Options(SOCKET, tuning=Tuning(fenced_reads=False)),
}
WRITES, SYNCED_WRITES = Workload("write"), Workload("write", fsync=True)
READS, LONE_READS = Workload("read"), Workload("read", depth=1)

Samples = dict[tuple[str, Workload], list[Speed]]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--runs", default=3, type=click.IntRange(1), help="Runs per median.")
@click.option("--seconds", default=1.5, type=click.FloatRange(0.1), help="Of one run of fio.")
@click.option(
    "--mib", default=1024, type=click.IntRange(128), help="Of the device that is recovered."
)
def main(runs: int, seconds: float, mib: int) -> None:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    click.echo(
        f"{cores} cores, load {load:.1f} at the start; medians of {runs} runs of {seconds} s"
    )
    try:
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
            samples = time_requests(Path(scratch), runs, seconds)
            print_speeds(samples)
            print_memory(Path(scratch), 2 * mib * MIB)
            print_recoveries(Path(scratch), mib * MIB)
    except (
        BenchError,
        OSError,
        Refused,
        SetupError,
        Unreachable,
        subprocess.TimeoutExpired,
    ) as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)
    share = iops(samples, STANDARD, WRITES) / iops(samples, BASELINE, WRITES)
    verdict = "met" if share >= TARGET else "MISSED"
    click.echo(f"\nWith f = 1, writes run at {share:.0%} of {BASELINE}. ", nl=False)
    click.echo(f"The target of {TARGET:.0%} is {verdict}.")
    sys.exit(0 if share >= TARGET else 1)


def time_requests(scratch: Path, runs: int, seconds: float) -> Samples:
    """The servers take turns in each run, so that a change of load falls on all alike."""
    samples: Samples = defaultdict(list)
    with ExitStack() as stack:
        sockets = {BASELINE: stack.enter_context(disks.nbdkit(scratch / "nbdkit", SMALL))}
        for number, (name, options) in enumerate(CONFIGURATIONS.items()):
            device = stack.enter_context(disks.replicator(scratch / str(number), options, SMALL))
            sockets[name] = device.socket
        for socket in sockets.values():
            fio.fill(socket)
        jobs = [
            (name, workload)
            for workload in (WRITES, SYNCED_WRITES, READS)
            for name in sockets
            if name != LOCAL or workload == READS
        ]
        for run in range(runs):
            click.echo(f"[fio, run {run + 1} of {runs}]", err=True)
            for name, workload in [*jobs, (STANDARD, LONE_READS), (LOCAL, LONE_READS)]:
                samples[name, workload].append(fio.run(sockets[name], workload, seconds))
    return dict(samples)


def iops(samples: Samples, name: str, workload: Workload) -> float:
    return median(speed.iops for speed in samples[name, workload])


def print_speeds(samples: Samples) -> None:
    def row(name: str) -> list[str]:
        writes = [speed.iops for speed in samples[name, WRITES]]
        return [
            name,
            f"{median(writes):,.0f}",
            f"{min(writes):,.0f} to {max(writes):,.0f}",
            f"{median(writes) / iops(samples, BASELINE, WRITES):.0%}",
            *(f"{iops(samples, name, workload):,.0f}" for workload in (SYNCED_WRITES, READS)),
        ]

    print_table(
        ["server", "writes/s", "range", "of nbdkit", "writes/s with fsync", "reads/s"],
        (row(name) for name in (BASELINE, *CONFIGURATIONS) if name != LOCAL),
    )
    print_table(
        ["reads, f = 1", "reads/s at depth 32", "reads/s at depth 1", "µs at depth 1"],
        (
            [
                kind,
                *(f"{iops(samples, name, workload):,.0f}" for workload in (READS, LONE_READS)),
                f"{median(speed.microseconds for speed in samples[name, LONE_READS]):,.0f}",
            ]
            for kind, name in (("fenced", STANDARD), ("local", LOCAL))
        ),
    )


def print_memory(scratch: Path, extra: int) -> None:
    def measure(layers: int, size: int) -> disks.Memory:
        options = Options(SOCKET, tuning=Tuning(layers=layers))
        with disks.replicator(scratch / "memory", options, size) as device:
            return disks.memory_of_primary(device)

    def row(layers: int) -> list[str]:
        small, large = measure(layers, SMALL), measure(layers, SMALL + extra)
        growth = (large.resident - small.resident, large.peak - small.peak)
        per_gib = (f"{amount * 1024 / extra:.1f}" for amount in growth)
        return [f"L = {layers}", f"{small.resident / MIB:.0f}", *per_gib]

    print_table(
        ["primary's memory", "MiB at 64 MiB", "MiB per GiB, serving", "MiB per GiB, peak"],
        map(row, range(3)),
    )


def print_recoveries(scratch: Path, size: int) -> None:
    with disks.replicator(scratch / "recovery", Options(SOCKET), size) as device:
        fio.fill(device.socket)
        attacker = Attacker(device.folder)

        def row(role: str, damaged: int) -> list[str]:
            device.tell("crash", role)
            if damaged:
                attacker.corrupt(attacker.disks((role,))[0], range(damaged))
            recovery = disks.recover(device, role)
            # A node that is killed may have writes that its disk has yet to take.
            if recovery.repaired < damaged:
                raise BenchError(f"{damaged} pages were damaged, and {recovery.repaired} repaired")
            rate = recovery.blocks_per_second
            scan = f"{rate * BLOCK_SIZE / MIB:,.0f}" if rate else "too short"
            return [role, f"{recovery.repaired:,}", scan, f"{recovery.seconds:.1f}"]

        damage = 100 * MIB // BLOCK_SIZE  # as in section 7.4
        print_table(
            [f"recovery of {size // MIB:,} MiB", "pages repaired", "scan, MiB/s", "s until served"],
            (row(*case) for case in (("primary", 0), ("primary", damage), ("backup", damage))),
        )


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    rule = ["---", *["---:"] * (len(headings) - 1)]
    click.echo("".join(f"\n| {' | '.join(cells)} |" for cells in (headings, rule, *rows)))


if __name__ == "__main__":
    main()
