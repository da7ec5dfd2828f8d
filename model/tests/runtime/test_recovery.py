"""Crashes, rollbacks and partitions of a device that is being served."""

import os
import socket
from dataclasses import replace

import pytest

from durcut.model._nbd import Command
from durcut.model._rollbaccine.runtime import stored
from durcut.model._rollbaccine.runtime.device import Trusted
from durcut.model._rollbaccine.runtime.errors import Refused, SetupError

BLOCK = 4096


def test_recovery_fetches_only_the_pages_that_fail_the_scan(either_rig):
    rig, data = either_rig, bytearray(os.urandom(100 * BLOCK))
    server = rig.serve()
    rig.write(0, data)
    for disk in "ab":
        rig.attacker.snapshot("a", "old")
        data[: 7 * BLOCK] = os.urandom(7 * BLOCK)
        rig.write(0, data[: 7 * BLOCK])
        rig.ctl("crash", disk)
        assert rig.status(disk)["state"] == "down"
        (rig.device / "snapshots/old/a").rename(rig.device / "snapshots/old" / disk)
        rig.attacker.roll_back(disk, "old")
        rig.attacker.corrupt(disk, range(200, 202))  # never written
        assert sorted(rig.ctl("recover")[-1]["repaired"].values()) == [0, 9]
        assert rig.read(0, 1 << 20) == data.ljust(1 << 20, b"\0")
    server.stop()


@pytest.mark.parametrize("block", [0, 9], ids=["written", "never-written"])
def test_a_read_of_a_bad_page_is_a_crash_and_then_a_repair(rig, block):
    server = rig.serve()
    rig.write(0, b"old")
    rig.attacker.snapshot("a", "old")
    rig.write(0, b"new")
    if block:
        rig.attacker.corrupt("a", range(block, block + 1))
    else:
        rig.attacker.roll_back("a", "old")
    with pytest.raises(ConnectionError):
        rig.read(block * BLOCK, 3)
    server.expect("failed", f"block {block} fails its integrity check")
    server.expect("serving", "repaired 1 page")
    assert rig.read(0, 10 * BLOCK) == b"new".ljust(10 * BLOCK, b"\0")


def test_a_page_is_good_only_at_its_own_address(rig):
    server = rig.serve("-f", 0)
    rig.write(0, b"x" * 2 * BLOCK)
    with open(rig.device / "disks/a/pages", "r+b") as pages:
        os.pwrite(pages.fileno(), os.pread(pages.fileno(), BLOCK, BLOCK), 2 * BLOCK)
    assert rig.read(0, 1) == b"x"
    with pytest.raises(ConnectionError):
        rig.read(BLOCK, 1)
    server.ends(1)


@pytest.mark.parametrize("reads", ["fenced", "local"])
def test_a_deposed_primary_answers_a_read_only_if_reads_are_local(rig, reads):
    rig.serve("--reads", reads)
    rig.write(0, b"old")
    with rig.client() as stale:
        rig.ctl("partition", "primary")
        rig.ctl("failover")
        rig.write(0, b"new")
        assert (rig.status("a")["role"], rig.status("c")["role"]) == ("deposed", "primary")
        if reads == "local":
            assert stale.read(0, 3) == b"old"
        else:
            stale.send(Command.READ, 0, 3)
        stale.send(Command.FLUSH)
        plain = stale.send(Command.WRITE, BLOCK, BLOCK, data=b"x" * BLOCK)
        assert stale.receive()[0] == plain
        rig.ctl("heal")
        with pytest.raises(ConnectionError):
            stale.receive()
    assert rig.read(0, 2 * BLOCK) == b"new".ljust(2 * BLOCK, b"\0")


def test_the_matchmaker_is_needed_only_for_recovery(either_rig):
    rig = either_rig
    server = rig.serve()
    rig.ctl("crash", "matchmaker")
    rig.write(0, b"data")
    rig.ctl("crash", "primary")
    assert rig.ctl("recover")[-1]["ballot"] == 2
    assert rig.read(0, 4) == b"data"
    server.stop()


def test_after_more_than_f_failures_it_refuses_and_changes_nothing(either_rig):
    rig = either_rig
    server = rig.serve()
    rig.write(0, b"data")
    rig.ctl("crash", "primary", "backup")
    store = Trusted(rig.device / "trusted").store()
    before = rig.fingerprint(), store.load()
    with pytest.raises(Refused, match=r"2 of the 2 nodes .* more than f = 1"):
        rig.ctl("recover")
    server.process.terminate()
    server.ends(1)
    rig.launch().ends(1).expect("refused", "a rollback could not be noticed")
    assert (rig.fingerprint(), store.load()) == before
    assert rig.processes() == []


def test_a_recovery_waits_for_etcd_and_clients_do_not(rig, etcd):
    server = rig.serve("--etcd", etcd.url)
    with etcd.down():
        rig.write(0, b"data")
        rig.node_process("a").kill()
        server.expect("progress", "cannot reach the key")
    server.expect("serving")
    assert rig.read(0, 4) == b"data"


def test_a_recovery_that_can_finish_outlives_a_second_failure(rig):
    """So dies a spare backup that lacks more pages than it may keep aside."""
    server = rig.serve("--nodes", 3, size="32M")
    rig.write(0, data := os.urandom(32 << 20))
    spare = rig.node_process("c")
    rig.attacker.corrupt("c", range(len(data) // BLOCK))
    rig.node_process("a").kill()
    rig.wait_until(lambda: (c := rig.status("c"))["scanned"] is not None or c["ballot"] == 2)
    spare.kill()
    server.expect("failed", "c-")
    server.expect("serving")
    assert rig.read(0, len(data)) == data
    server.stop()


def test_a_failover_to_a_disk_that_cannot_be_used_is_given_up(rig):
    server = rig.serve()
    rig.write(0, b"data")
    (rig.device / "disks/c").write_text("not a folder")
    rig.ctl("pause", "primary")
    with pytest.raises(SetupError, match="disks/c"):
        rig.ctl("failover")
    server.expect("failed", "the failover to c is given up")
    rig.ctl("resume")
    assert rig.ctl("recover")[-1]["ballot"] == 1
    assert rig.read(0, 4) == b"data"
    rig.ctl("crash", "primary")
    assert rig.ctl("recover")[-1]["primary"].startswith("a-")
    assert rig.read(0, 4) == b"data"
    server.stop()


def test_disks_are_tampered_with_after_etcd_has_moved_and_while_it_is_down(rig, etcd):
    rig.serve("--etcd", etcd.url).stop()
    trusted = Trusted(rig.device / "trusted")
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        old = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        stored.write(trusted.folder / "device.json", replace(trusted.device, etcd=old))
        rig.serve("--etcd", etcd.url).stop()
        assert rig.attacker.disks(("backup",)) == ["b"]
    with etcd.down():
        assert rig.attacker.disks(("b",)) == ["b"]
