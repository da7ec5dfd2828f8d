"""Logs that Linux and QEMU keep of ext4 in a guest, recorded as the tests start."""

import asyncio
import dataclasses
import itertools
import json
import os
import subprocess

import pytest

from durcut.harness._cuts.disk import created
from durcut.harness._cuts.explore import Outcome, Plan, explore
from durcut.harness._cuts.log import FLUSH, FUA, MARK, read_log
from durcut.harness._cuts.verdict import judge_image
from durcut.harness._vm import guest
from durcut.harness._vm.machine import Machine

SIZE = 16 << 20
WORKLOAD = """
    modprobe dm-log-writes
    echo "0 $(blockdev --getsz $DISK) log-writes $DISK $LOG" | dmsetup create $NAME
    mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/$NAME
    mount -o $OPTIONS /dev/mapper/$NAME /mnt
    dmsetup message $NAME 0 mark 0
    for n in 1 2 3 4; do
        seq $((n * 1500)) > /mnt/draft
        sync /mnt/draft
        mv /mnt/draft /mnt/$n
        sync /mnt
        dmsetup message $NAME 0 mark $n
    done
    # Each freeze writes the bitmaps home, so they go back to bytes that they held before.
    for step in mkdir rmdir mkdir rmdir; do
        $step /mnt/passing
        fsfreeze --freeze /mnt
        fsfreeze --unfreeze /mnt
    done
    umount /mnt
    dmsetup remove $NAME
"""
FSCK = "e2fsck -p -E journal_only {} && e2fsck -fn {}"
FILES = """
    for n in $(seq $DURCUT_MARK); do
        [ "$(debugfs -R "cat $n" {})" = "$(seq $((n * 1500)))" ] || exit 9
    done
"""
LOGS = ["ext4.dm", "ext4.qemu", "nobarrier.dm"]


async def record(running, folder, name, sector, options):
    """ext4, on dm-log-writes, on virtio-blk, on blklogwrites."""

    def blank(kind):
        path = folder / f"{name}.{kind}"
        with path.open("wb") as file:
            file.truncate(SIZE)
        return {"driver": "file", "filename": str(path)}

    logged = {"driver": "blklogwrites", "file": blank("img"), "log": blank("qemu")}
    disk = await running.plug(name, logged | {"log-sector-size": sector}, "virtio-blk", sector)
    log = await running.plug(f"{name}-log", blank("dm"), "virtio-blk", sector)
    variables = {"NAME": name, "DISK": disk, "LOG": log, "OPTIONS": options}
    ended = await running.start(WORKLOAD, variables, print).wait()
    assert ended.status == 0, ended.errors


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    saved = guest.prepare(Machine(), print)

    async def record_all():
        async with guest.resumed(saved, folder) as running:
            await record(running, folder, "ext4", 512, "defaults")
            await record(running, folder, "nobarrier", 4096, "barrier=0")

    asyncio.run(record_all())
    return folder


@pytest.fixture(autouse=True)
def e2fsprogs(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin:/sbin")


@pytest.mark.parametrize("name", LOGS)
def test_a_replay_is_the_real_disk_which_is_a_durable_cut(real, name, durcut, tmp_path):
    disk = (real / name).with_suffix(".img")
    assert durcut("replay", real / name, "--size", SIZE, "-o", "out").returncode == 0
    assert (tmp_path / "out").read_bytes() == disk.read_bytes()
    assert durcut("check", real / name, "--image", disk).returncode == 0


@pytest.mark.parametrize("name", ["ext4.dm", "ext4.qemu"])
def test_a_rollback_is_dated(real, name, durcut):
    durcut("replay", real / "ext4.dm", "--size", SIZE, "--mark", 2, "-o", "old")
    done = durcut("check", real / name, "--image", "old", "--json")
    assert done.returncode == 1
    when = json.loads(done.stdout)["rolled_back_to"]
    assert when["mark"] == ("2" if name == "ext4.dm" else None)
    durcut("replay", real / name, "--size", SIZE, "--entry", when["entry"], "-o", "then")
    assert durcut("check", real / name, "--image", "then").returncode == 1


@pytest.mark.parametrize("name", ["ext4.dm", "ext4.qemu"])
def test_a_disk_that_is_ahead_of_its_log_is_never_convicted(real, name, tmp_path):
    doubts = set()
    with read_log(str(real / name)) as log, created(tmp_path / "disk", SIZE) as disk:
        counts_at = FUA | MARK if log.is_from_linux else FLUSH
        points = [entry.number for entry in log.entries if entry.flags & counts_at]
        log.apply(disk, log.entries[: points[0]])
        for counted, reached in itertools.pairwise(points):
            log.apply(disk, log.entries[counted:reached])
            lagging = dataclasses.replace(log, entries=log.entries[:counted])
            result = judge_image(lagging, disk, "linux", in_order=False)
            assert result.verdict != "violation", (counted, result.comparison.runs)
            doubts |= {run.kind for run in result.comparison.runs}
    assert {"unknown-content", "perhaps-rewritten"} <= doubts


def cuts(durcut, log, command, *options):
    done = durcut("cuts", log, "--size", SIZE, "--from", 0, "--run", command, "--json", *options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_journalled_ext4_survives_every_sampled_crash(real, durcut):
    command = f"{FSCK} || exit 8; {FILES}"
    status, told = cuts(durcut, real / "ext4.dm", command, "--atomic", "4K", "--limit", 120)
    assert (status, told["images"]) == (0, 120), told["failure"]
    assert told["images_with_losses"] > 60


def test_it_needs_its_journal_replayed_for_that(real, durcut):
    status, told = cuts(durcut, real / "ext4.dm", FILES, "--atomic", "4K")
    assert (status, told["failure"]["status"]) == (1, 9)


def test_without_barriers_ext4_loses_a_synced_file(real, durcut):
    status, told = cuts(durcut, real / "nobarrier.dm", f"{FSCK} || exit 8; {FILES}")
    failure = told["failure"]
    assert (status, failure["mark"], failure["status"]) == (1, "1", 9)
    assert len(failure["logged_late"]) == 1


def test_without_barriers_ext4_is_corrupted_by_a_few_lost_writes(real, durcut, tmp_path):
    status, told = cuts(durcut, real / "nobarrier.dm", FSCK)
    assert status == 1
    assert 1 <= len(told["failure"]["lost"]) <= 3
    assert durcut(*told["failure"]["replay"].split()[1:]).returncode == 0
    assert subprocess.run(FSCK.replace("{}", "crash.img"), shell=True, cwd=tmp_path).returncode


def test_the_checker_finds_real_crash_images_legal(real, is_legal):
    verdicts = []
    with read_log(str(real / "nobarrier.dm")) as log:

        def judge(image, cut):
            verdicts.append(is_legal(log, cut.end, image.read_bytes()))
            return Outcome(0)

        explore(log, Plan(SIZE, log.sector, 0, len(log.entries), 25, 1), judge)
    assert verdicts == [True] * 25


def test_qemu_logs_a_flush_only_after_a_write(tmp_path):
    """`check --image` counts on it."""
    files = {kind: {"driver": "file", "filename": str(tmp_path / kind)} for kind in ("file", "log")}
    for kind in files:
        (tmp_path / kind).write_bytes(bytes(1 << 16))
    steps = ["flush", "write 0 512", "flush", "flush", "write 512 512", "flush"]
    disk = "json:" + json.dumps({"driver": "blklogwrites"} | files)
    commands = [word for step in steps for word in ("-c", step)]
    subprocess.run(["qemu-io", "-t", "writeback", *commands, disk], check=True)
    with read_log(str(tmp_path / "log")) as log:
        assert [entry.flags for entry in log.entries] == [0, FLUSH, 0, FLUSH]
