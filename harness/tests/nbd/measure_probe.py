"""Measures how often the probe gives the right verdict, for the tables of docs/probe.md.

    measure_probe.py SEEDS [PATTERN]

Runs are bounded by the default number of crashes and not by time, so that the rates do not depend
on the machine's load. Ctrl-C prints the table so far.
"""

import csv
import itertools
import math
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir, suppress
from pathlib import Path

from durcut.harness._probe import Interrupted, probe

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
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("disk.img").touch()
        os.truncate("disk.img", 64 << 20)
        if "qcow2" in command:
            subprocess.run("qemu-img create -q -f qcow2 disk.qcow2 64M", shell=True, check=True)
        uri = "nbd+unix:///?socket=disk.sock"
        # The scan for data would stop at a server that fails reads at random.
        options = {"seconds": math.inf, "patience": 120, "destroy_data": True}
        return probe(uri, command, Path("out"), seed=seed, **options).result


def main(seeds, pattern=""):
    chosen = [server for server in servers() if re.search(pattern, " ".join(server[:2]))]
    results = defaultdict(list)
    with suppress(Interrupted, KeyboardInterrupt):
        for seed, (expected, name, command) in itertools.product(range(int(seeds)), chosen):
            result = run(command, seed)
            results[expected, name].append(result)
            print(name, seed, result.verdict, result.tested.crashes, sep="\t", file=sys.stderr)
    print("| server | expected | right | crashes, median | crashes, most |")
    print("| --- | --- | --- | --- | --- |")
    for (expected, name), runs in results.items():
        right = sum(result.verdict == expected for result in runs)
        crashes = [result.tested.crashes for result in runs]
        median, most = statistics.median_high(crashes), max(crashes)
        print(f"| {name} | {expected} | {right} of {len(runs)} | {median} | {most} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
