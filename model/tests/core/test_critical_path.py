"""When a primary answers, and with what. Job n writes the value vn."""

import pytest

from durcut.model._rollbaccine.core.effects import Job
from durcut.model._rollbaccine.sim import choices as c


def test_a_read_sees_the_last_write_and_a_trim(device):
    disk = device()
    assert disk.read("a", 1) == "0"
    disk.request("a", "write", 1)
    assert disk.read("a", 1) == "v1"
    disk.request("a", "write", 1, blank=True)
    assert disk.read("a", 1) == "0"


@pytest.mark.parametrize(
    ("settings", "op", "flags", "waits"),
    [
        ({}, "write", {}, False),
        ({}, "write", {"fua": True}, True),
        ({}, "write", {"preflush": True}, True),
        ({}, "flush", {}, True),
        ({}, "read", {}, True),
        ({"synchronous": True}, "write", {}, True),
        ({"fenced_reads": False}, "read", {}, False),
    ],
)
def test_what_waits_for_the_backup(device, settings, op, flags, waits):
    disk = device(**settings)
    disk.do(c.Cut("a", "b"))
    job = disk.request("a", op, 0, **flags)
    assert disk.answered(job) != waits
    disk.do(c.Heal())
    assert disk.answered(job)


def test_f_backups_are_enough_and_fewer_are_not(device):
    disk = device("abcde", f=2)
    disk.do(c.Cut("a", "de"))
    assert disk.answered(disk.request("a", "flush"))
    disk.do(c.Cut("a", "c"))
    assert not disk.answered(disk.request("a", "flush"))


def test_a_backup_acknowledges_before_its_disk_has_the_write(device):
    disk = device()
    disk.do(c.Stall("b"))
    assert disk.answered(disk.request("a", "write", 0, fua=True))
    assert len(disk["b"].queue) == 1


def test_a_preflush_write_cannot_be_read_until_it_is_replicated(device):
    disk = device(fenced_reads=False)
    disk.do(c.Cut("a", "b"))
    disk.request("a", "write", 0, preflush=True)
    assert disk.read("a", 0) is None
    assert disk.read("a", 1) == "0"


def test_lost_writes_are_sent_again(device):
    disk = device()
    disk.do(c.Cut("a", "b"))
    job = disk.request("a", "write", 0, fua=True)
    disk.do(c.Heal(lose=True))
    assert not disk.answered(job)
    disk.wait(3)
    assert disk.answered(job)


def test_a_silent_backup_holds_the_client_back(device):
    disk = device(window=3)
    disk.do(c.Cut("a", "b"), *[c.Request("a", "write", 0)] * 10)
    assert (disk["a"].write_index, disk["a"].room()) == (3, 0)
    disk.do(c.Heal())
    assert disk["a"].room() == 3


@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize(
    "attack",
    [c.RollBack("a", 99), c.Corrupt("a", ("data", 1)), c.Misplace("a", 0, 1)],
    ids=lambda attack: type(attack).__name__,
)
def test_an_attacked_page_stops_the_node(device, attack, layers):
    disk = device(layers=layers)
    disk.do(c.Request("a", "write", 0), c.Request("a", "write", 1), attack)
    disk.do(c.Request("a", "read", 1))
    assert not disk["a"].up
    assert "fails its integrity check" in disk["a"].trouble
    assert not disk.answered(disk.cluster.jobs[-1])


def test_a_block_that_was_never_written_is_verified_too(device):
    disk = device()
    disk.do(c.Corrupt("a", ("data", 3)))
    assert disk.read("a", 3) is None
    assert disk["a"].trouble == "block 3 fails its integrity check"


@pytest.mark.parametrize(
    ("machine", "job", "cause"),
    [
        ("a", Job(9, "read", 4), "block 4 is outside the device"),
        ("a", Job(9, "write", 0, b"short"), "a block has 16 bytes, not 5"),
        ("a", Job(0, "flush"), "job 0 is already in flight"),
        ("b", Job(9, "flush"), "b1 is not serving"),
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(device, machine, job, cause):
    disk = device()
    disk.do(c.Cut("a", "b"), c.Request("a", "flush"))
    before = disk[machine].copy
    with pytest.raises(ValueError, match=cause):
        disk[machine].request(job)
    assert disk[machine].copy == before
