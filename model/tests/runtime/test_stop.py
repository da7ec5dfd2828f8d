"""The orderly stop, and the restart after it."""

import os
import shutil
from contextlib import suppress

import psutil

from durcut.model._nbd import Command
from durcut.model._rollbaccine.runtime.device import Trusted

BLOCK = 4096


def test_a_disk_rolled_back_while_stopped_is_repaired_or_refused(either_rig):
    rig = either_rig
    server = rig.serve()
    rig.write(0, b"old")
    server.stop().expect("stopped")
    assert rig.processes() == []
    assert not rig.socket.exists()
    for disk in "ab":
        rig.attacker.snapshot(disk, "old")

    server = rig.serve()
    assert rig.read(0, 3) == b"old"
    with rig.client() as client:
        client.write(0, b"new")  # not flushed
    server.stop()
    rig.attacker.snapshot("b", "new")

    for disk in "ab":
        rig.attacker.roll_back(disk, "old")
    store = Trusted(rig.device / "trusted").store()
    before = rig.fingerprint(), store.load()
    rig.launch().ends(1).expect("refused", "has the hashes of the last orderly stop")
    assert (rig.fingerprint(), store.load()) == before

    rig.attacker.roll_back("b", "new")
    server = rig.serve()
    assert sorted(server.serving["repaired"].values()) == [0, 1]
    assert rig.read(0, 3) == b"new"


def test_the_root_is_good_for_one_restart_only(either_rig):
    rig = either_rig
    rig.serve().stop()
    for disk in "ab":
        rig.attacker.snapshot(disk, "stopped")
    rig.serve()
    rig.write(0, b"after the restart")
    rig.cut_power()
    for disk in "ab":
        rig.attacker.roll_back(disk, "stopped")
    rig.launch().ends(1).expect("refused", "more than f = 1")


def test_each_page_needs_one_good_copy_on_any_disk(rig):
    data = os.urandom(4 * BLOCK)
    server = rig.serve()
    rig.write(0, data)
    server.stop()
    rig.attacker.snapshot("b", "good")
    rig.attacker.corrupt("a", range(2))
    rig.attacker.corrupt("b", range(1, 4))
    rig.launch().ends(1).expect("refused", "has a good copy of block 1")
    rig.attacker.roll_back("b", "good", range(1, 2))
    rig.serve()
    assert rig.read(0, len(data)) == data


def test_a_disk_that_is_deleted_is_rebuilt(rig):
    server = rig.serve()
    rig.write(0, b"data")
    shutil.rmtree(rig.device / "disks/b")  # under its running node
    server.stop()
    shutil.rmtree(rig.device / "disks/a")
    rig.serve()
    assert rig.read(0, 4) == b"data"


def test_sigterm_first_mends_what_the_operator_broke(rig):
    server = rig.serve()
    rig.write(0, b"data")
    rig.ctl("crash", "primary")
    rig.ctl("partition", "backup")
    rig.ctl("pause", "backup", "matchmaker")
    server.stop()
    assert rig.processes() == []
    rig.serve()
    assert rig.read(0, 4) == b"data"


def test_sigterm_to_every_process_under_load_is_an_orderly_stop(rig):
    server = rig.serve()
    with rig.client() as client:
        for block in range(200):
            client.send(Command.WRITE, block * BLOCK, BLOCK, data=b"x" * BLOCK)
        answered = [client.receive()[0] for _ in range(100)]
        for process in sorted(rig.processes(), key=lambda each: each.pid == server.process.pid):
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        server.ends()
    assert rig.processes() == []
    rig.serve()
    assert {rig.read((cookie - 1) * BLOCK, 1) for cookie in answered} == {b"x"}


def test_the_nodes_of_a_killed_supervisor_stop_in_order(rig):
    server = rig.serve()
    rig.write(0, b"data")
    server.kill()
    rig.wait_until(lambda: not rig.processes())
    rig.serve()
    assert rig.read(0, 4) == b"data"


def test_sigterm_during_the_first_ballot_leaves_a_device_that_starts(rig):
    server = rig.launch(size="64M")
    server.expect("ballot")
    server.stop()
    assert rig.processes() == []
    rig.serve(size="64M")
    assert rig.read(0, 4) == bytes(4)


def test_a_stop_waits_for_a_folder_that_was_moved_and_not_for_one_that_was_deleted(rig):
    server = rig.serve()
    moved = rig.device.rename(rig.folder / "moved")
    server.process.terminate()
    server.expect("progress", "stopping: ")
    assert server.process.poll() is None
    shutil.rmtree(moved)
    server.ends(2)
    assert "trusted was deleted" in server.output
    assert rig.processes() == []
