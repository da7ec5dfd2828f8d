"""Records checker/tests/traces/samples again: `python record_traces.py FOLDER [RUN...]`.

Each run is a guest with two processors on a disk that nbdkit serves. Beside its traces goes
`counts.json`, with the counters of the guest's kernel, which no parser of ours has touched.
"""

import asyncio
import base64
import io
import json
import lzma
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._vm.guest import prepare, resumed
from durcut.harness._vm.machine import Machine

PRELUDE = """
mount -t debugfs none /sys/kernel/debug
mkdir out; cd out
name() { basename $(readlink -f $1); }
counters() { for d in $TRACED; do echo $(name $d) $(cat /sys/block/$(name $d)/stat); done; }
start() {
    TRACED=$*
    blktrace $(for d; do echo -d $d; done) > ../blktrace.out & TRACER=$!
    for d; do until [ -e $(name $d).blktrace.1 ]; do sleep 0.2; done; done
    sleep 2
    counters > before
}
stop() { sleep 1; counters > after; kill -INT $TRACER; wait $TRACER; cat ../blktrace.out >&2; }
files() {
    for cpu in 0 1; do
        taskset -c $cpu sh -ec 'for n in 1 2 3 4 5 6; do
            yes $n | head -c $((n * 30000)) > /mnt/$0.$n; sync /mnt/$0.$n; done' $cpu &
        eval writer$cpu=$!
    done
    wait $writer0 $writer1
}
direct() {
    fio --name=direct --filename=$1 --offset=8m --size=1m --direct=1 --ioengine=libaio \\
        --iodepth=8 --rw=randrw --bs=4k --number_ios=60 --zero_buffers $2 > /dev/null
}
"""

EXT4 = """
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 $DISK 8m
mount $DISK /mnt
sync
start $DISK
files
fstrim /mnt
umount /mnt
direct $DISK --sync=dsync
direct $DISK "--fsync=8 --end_fsync=1"
stop
blkparse $(name $DISK) > blkparse.txt
"""

XFS = """
mkfs.xfs -q $DISK
echo 64 > /sys/block/$(name $DISK)/queue/max_sectors_kb
modprobe dm-log-writes
dmsetup create top --table "0 $(blockdev --getsz $DISK) log-writes $DISK $LOG"
start /dev/dm-0 $DISK
mount /dev/dm-0 /mnt
files
dmsetup message top 0 mark files-written
umount /mnt
stop
dmsetup remove top
head -c $((8 << 20)) $LOG > dm-log-writes.img
blkparse dm-0 $(name $DISK) > blkparse.txt
"""

MAPPED = """
modprobe -a dm-crypt xts
KEY=$(printf %032d 1)$(printf %032d 2)
printf "{table}" | dmsetup create top
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/dm-0 8m
mount /dev/dm-0 /mnt
sync
{fault}
start /dev/dm-0 $DISK
files
umount /mnt
direct /dev/dm-0 --sync=dsync
stop
"""
CRYPT = "0 24576 crypt aes-xts-plain64 $KEY 0 $DISK 2048"
SHUFFLED = r"0 4104 linear $DISK 24576\n4104 20472 linear $DISK 0"
# The kernel then drops each flush and FUA on its way from the target to the disk.
NO_CACHE = "echo write through > /sys/block/$(name $DISK)/queue/write_cache"


@dataclass(frozen=True)
class Run:
    script: str
    device: str = "virtio-blk"
    sector: int = 512
    size: int = 16 << 20
    keep: tuple[str, ...] = ()  # of the host's logs


RUNS = {
    "nvme": Run(EXT4, "nvme", keep=("nbdkit.log",)),
    "virtio-blk": Run(EXT4, keep=("nbdkit.log", "blklogwrites.img")),
    "virtio-scsi": Run(EXT4, "virtio-scsi", 4096, keep=("nbdkit.log", "blklogwrites.img")),
    "xfs": Run(XFS, sector=4096, size=300 << 20),
    "dm-crypt": Run(MAPPED.format(table=CRYPT, fault="")),
    "dm-crypt-no-flush": Run(MAPPED.format(table=CRYPT, fault=NO_CACHE)),
    "dm-shuffled": Run(MAPPED.format(table=SHUFFLED, fault="")),
    "dm-shuffled-no-flush": Run(MAPPED.format(table=SHUFFLED, fault=NO_CACHE)),
}


async def in_guest(saved, run, scratch):
    """The files that the run's script leaves."""
    disk = {"driver": "nbd", "server": {"type": "unix", "path": "disk.sock"}}
    if "blklogwrites.img" in run.keep:
        log = {"driver": "file", "filename": "blklogwrites.img"}
        disk = {"driver": "blklogwrites", "file": disk | {"discard": "unmap"}, "log": log}
        disk["log-sector-size"] = run.sector
    spare = {"driver": "file", "filename": "log.img"}
    async with resumed(saved, scratch) as guest:
        variables = {
            "DISK": await guest.plug("disk", disk, run.device, run.sector),
            "LOG": await guest.plug("log", spare, "virtio-blk", run.sector),
        }
        lines = []
        script = f"{PRELUDE}{run.script}tar cz . | base64"
        ended = await guest.start(script, variables, lines.append).wait()
    assert ended.status == 0 and "dropped 0)" in ended.errors, ended.errors
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode("".join(lines)))) as files:
        return {Path(f.name).name: files.extractfile(f).read() for f in files if f.isfile()}


def counts(before, after):
    """Documentation/block/stat.rst in Linux has the columns."""
    columns = {"reads": 1, "writes": 5, "sectors_written": 7, "discards": 12, "flushes": 16}
    rows = zip(
        *(map(str.split, text.decode().splitlines()) for text in (before, after)), strict=True
    )
    return {
        old[0]: {name: int(new[at]) - int(old[at]) for name, at in columns.items()}
        for old, new in rows
    }


def record(saved, run, scratch, folder):
    for name, size in {"disk.img": run.size, "log.img": 32 << 20, "blklogwrites.img": 0}.items():
        with open(scratch / name, "wb") as image:
            image.truncate(size)
    serve = (
        "nbdkit -f --exit-with-parent -U disk.sock --filter=log file disk.img logfile=nbdkit.log"
    )
    with subprocess.Popen(serve.split(), cwd=scratch) as server:
        try:
            files = asyncio.run(asyncio.wait_for(in_guest(saved, run, scratch), 600))
        finally:
            server.terminate()
    files |= {name: (scratch / name).read_bytes() for name in run.keep}
    folder.mkdir(parents=True, exist_ok=True)
    counted = counts(files.pop("before"), files.pop("after"))
    (folder / "counts.json").write_text(json.dumps(counted) + "\n")
    for name, content in files.items():
        (folder / f"{name}.xz").write_bytes(lzma.compress(content))


if __name__ == "__main__":
    machine = prepare(Machine(packages=("blktrace",), cpus=2), print)
    for name in sys.argv[2:] or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            record(machine, RUNS[name], Path(scratch), Path(sys.argv[1], name))
        print("recorded", name, flush=True)
