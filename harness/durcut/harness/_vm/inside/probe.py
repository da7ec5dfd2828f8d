"""The probe's rounds on a block device: `probe SEED ROUNDS DEVICE`.

It prints its history. It has the host `cut` the disk's power and `restore` it, by printing that
word and waiting for a line. So no request that the disk has seen is missing from the host's log.
"""

import asyncio
import itertools
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable

from ..._probe import workload
from ..._probe.device import Device
from ..._probe.driver import Driver
from ..._probe.payload import Payloads
from ..._probe.settings import Settings
from ..._record.journal import SECTOR, Journal
from ..._record.logfile import Line

_PATIENCE = 300


class Printer:
    def append(self, lines: Iterable[Line]) -> None:
        sys.stdout.writelines(json.dumps(line) + "\n" for line in lines)


def ask_host(wish: str) -> None:
    print(wish, flush=True)
    sys.stdin.readline()


async def main(seed: int, rounds: int, path: str) -> None:
    fd = os.open(path, os.O_RDWR | os.O_DIRECT | os.O_EXCL)
    settings = Settings.of(path, fd, buffered=False)
    device = Device(fd, settings.logical_sector or SECTOR)
    print(settings.promises())
    payloads = Payloads(str(seed).encode())
    journal = Journal(Printer(), name=payloads.name, header={"seed": seed})
    errors: Counter[str] = Counter()
    seen: set[range] = set()

    async def read(windows: Iterable[range]) -> None:
        reads = (read for window in windows for read in workload.reads_of(device.shape, window))
        if failed := await Driver(device, journal, payloads, errors, _PATIENCE).read(reads):
            sys.exit(f"every read at byte {failed[0].offset} fails")

    for round_ in itertools.islice(workload.rounds(seed, device.shape), rounds):
        await read(window for window in round_.windows if window not in seen)
        seen.update(round_.windows)
        driver = Driver(device, journal, payloads, errors, _PATIENCE)
        await driver.run(round_.steps, leave_in_flight=round_.in_flight)
        ask_host("cut")
        await device.abandon()
        journal.crash()
        ask_host("restore")
        await read(round_.windows)
    if errors:
        sys.exit(f"requests failed while the disk had power: {dict(errors)}")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
