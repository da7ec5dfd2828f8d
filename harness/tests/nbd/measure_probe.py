"""Measures how often the probe gives the right verdict, for the tables of docs/probe.md.

measure_probe.py SEEDS [PATTERN]
"""

import csv
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from durcut.harness._probe import probe

HERE = Path(__file__).resolve().parent
NBDKIT = "nbdkit -f -U disk.sock"
REAL = [
    ("consistent", "nbdkit file", f"{NBDKIT} file disk.img"),
    ("consistent", "nbdkit writeback", f"{NBDKIT} --filter=cache file disk.img cache=writeback"),
    ("consistent", "qemu-nbd raw", "qemu-nbd -t -k $PWD/disk.sock -f raw --discard=unmap disk.img"),
    ("consistent", "qemu-nbd qcow2", "qemu-nbd -t -k $PWD/disk.sock --discard=unmap disk.qcow2"),
    ("violation", "nbdkit unsafe", f"{NBDKIT} --filter=cache file disk.img cache=unsafe"),
    (
        "violation",
        "nbdkit fuamode=discard",
        f"{NBDKIT} --filter=fua --filter=cache file disk.img cache=writeback fuamode=discard",
    ),
]


def servers():
    mock = shlex.join([sys.executable, "-S", str(HERE / "mock_server.py"), "disk.img", "disk.sock"])
    with open(HERE / "servers.tsv") as table:
        _, *rows = csv.reader(table, delimiter="\t")
    return [(verdict, name, f"{mock} {options}") for verdict, name, options in rows] + REAL


def run(command, seed):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("disk.img").touch()
        os.truncate("disk.img", 64 << 20)
        if "qcow2" in command:
            subprocess.run(
                ["qemu-img", "create", "-q", "-f", "qcow2", "disk.qcow2", "64M"], check=True
            )
        start = time.monotonic()
        result = probe("nbd+unix:///?socket=disk.sock", command, Path("out"), seed=seed).result
        return result, time.monotonic() - start


def main(seeds, pattern=""):
    print("| server | expected | right | crashes: median, most | seconds: median, most |")
    print("| --- | --- | --- | --- | --- |")
    for expected, name, command in servers():
        if re.search(pattern, f"{expected} {name}"):
            results, times = zip(*(run(command, seed) for seed in range(int(seeds))), strict=True)
            right = sum(result.verdict == expected for result in results)
            crashes = [result.tested.crashes for result in results]
            print(
                f"| {name} | {expected} | {right} of {seeds} "
                f"| {statistics.median_high(crashes)}, {max(crashes)} "
                f"| {statistics.median(times):.1f}, {max(times):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
