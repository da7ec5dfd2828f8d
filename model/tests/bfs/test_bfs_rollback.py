"""One offline rollback, over a plain disk and over the real replicator (B1)."""

import errno
import shutil

import pytest

from durcut.model import bfs
from durcut.model._rollbaccine.runtime.errors import Refused
from durcut.model._rollbaccine.runtime.served import Served
from durcut.model._rollbaccine.runtime.supervisor import Options
from durcut.model._rollbaccine.runtime.tampering import Attacker

SIZE = 1 << 20


def share(device, trusted):
    bfs.format(device, trusted)
    with bfs.Server(device, trusted) as server:
        alice = server.mount(1)
        alice.create("/balance", 0o600)
        alice.write("/balance", b"100")
        alice.setfacl("/balance", 2, 4)


def spend_and_revoke(device, trusted):
    """The server is left to crash."""
    alice = bfs.Server(device, trusted).mount(1)
    alice.setfacl("/balance", 2, None)
    alice.write("/balance", b"  0")
    alice.fsync()
    return alice


@pytest.fixture
def look(trusted, attempt):
    def look(device):
        with bfs.Server(device, trusted) as server:
            seen = [attempt(server.mount(user), "read", "/balance") for user in (1, 2)]
            assert server.alarms == []
            return seen

    return look


def test_over_a_plain_disk_it_goes_unnoticed(tmp_path, trusted, look):
    image, copy = tmp_path / "disk.img", tmp_path / "copy.img"
    with bfs.FileDevice(image, SIZE) as disk:
        share(disk, trusted)
        shutil.copyfile(image, copy)
        spend_and_revoke(disk, trusted)
        assert look(disk) == [b"  0", "EACCES"]
    shutil.copyfile(copy, image)
    with bfs.FileDevice(image) as disk:
        assert look(disk) == [b"100", b"100"]


def test_over_the_replicator_it_is_survived_or_refused(tmp_path, trusted, look, monkeypatch):
    folder, options = tmp_path / "device", Options("nbd.sock", SIZE, f=1)
    uri = "nbd+unix:///?socket=device/nbd.sock"
    monkeypatch.chdir(tmp_path)
    with Served(folder, options) as replicator:
        attacker = Attacker(folder)
        (primary,), every_disk = attacker.disks(("primary",)), attacker.disks(())
        with bfs.NbdDevice(uri) as disk:
            share(disk, trusted)
            for each in every_disk:
                attacker.snapshot(each, "before")
            alice = spend_and_revoke(disk, trusted)
            replicator.tell("crash", primary)
            with pytest.raises(OSError, match="Input/output") as failure:
                alice.read("/balance")
            assert failure.value.errno == errno.EIO
        attacker.roll_back(primary, "before")
        assert sum(replicator.tell("recover")[-1]["repaired"].values()) > 0
        with bfs.NbdDevice(uri) as disk:
            assert look(disk) == [b"  0", "EACCES"]

    # The stop alone is no reason to refuse.
    with Served(folder, options), bfs.NbdDevice(uri) as disk:
        assert look(disk) == [b"  0", "EACCES"]

    # Everything is down now, and every disk is put back.
    for each in every_disk:
        attacker.roll_back(each, "before")
    with pytest.raises(Refused, match="each has been rolled back"), Served(folder, options):
        pass


def test_a_second_server_undoes_an_fsync_on_any_disk(trusted, look):
    """The disk does all that it is asked, so the replicator would not help."""
    disk = bfs.MemoryDevice(SIZE)
    share(disk, trusted)
    fork = bfs.Server(disk, trusted)
    alice = bfs.Server(disk, trusted).mount(1)
    alice.write("/balance", b"  0")
    alice.fsync()
    assert bfs.Server(disk, trusted).mount(1).read("/balance") == b"  0"
    assert fork.mount(1).read("/balance") == b"100"
    fork.close()
    assert look(disk) == [b"100", b"100"]


def test_a_second_server_loses_a_block_whose_slots_were_both_rewritten(trusted, attempt):
    disk = bfs.MemoryDevice(SIZE)
    share(disk, trusted)
    fork = bfs.Server(disk, trusted)
    spend_and_revoke(disk, trusted)
    fork.close()
    server = bfs.Server(disk, trusted)
    assert attempt(server.mount(1), "read", "/balance") == "EIO"
    assert len(server.alarms) == 1
