"""Recovery and the orderly stop. Job n writes the value vn."""

from durcut.model._rollbaccine.core import messages as m
from durcut.model._rollbaccine.sim import choices as c


def test_recovery_fetches_only_the_pages_that_were_rolled_back(device):
    disk = device()
    disk.do(*(c.Request("a", "write", block, fua=True) for block in range(4)))
    disk.do(c.Crash("a"), c.RollBack("a", 1), c.Recover("ab", "a", "a"))
    assert disk["a"].repaired == 1
    assert [disk.read("a", block) for block in range(4)] == ["v0", "v1", "v2", "v3"]


def test_a_fenced_backup_takes_no_more_writes(device):
    disk = device()
    disk.do(c.Cut("a", "c"), c.Delay(m.Reconfig), c.Recover("bc", "c", "c"))
    job = disk.request("a", "write", 0, fua=True)
    disk.wait()
    assert (disk["b"].seen_ballot, disk["b"].copy) == (2, (1, 0))
    assert not disk.answered(job)


def test_a_leader_waits_until_at_most_f_have_not_answered(device):
    disk = device("abc")
    disk.do(c.Cut("ab", "de"), c.Recover("de", "d", "d"))
    disk.wait()
    assert disk["d"].ballot == 0
    disk.do(c.Crash("a"), c.Heal())
    assert disk["d"].serving()


def test_a_primary_serves_only_once_a_backup_has_its_copy(device):
    disk = device()
    disk.do(c.Crash("a"), c.Delay(m.Ack), c.Recover("ab", "a", "a"))
    disk.wait()
    assert (disk["a"].ballot, disk["a"].serving()) == (2, False)
    disk.do(c.Heal())
    assert disk["a"].serving()


def test_a_deposed_primary_answers_no_read(device):
    disk = device()
    disk.do(c.Cut("a", "c"), c.Recover("bc", "c", "c"), c.Request("c", "write", 0, fua=True))
    assert disk["a"].serving()
    assert disk.read("a", 0) is None
    assert disk.read("c", 0) == "v0"


def test_a_primary_that_stays_keeps_its_requests_and_its_unreplicated_writes(device):
    disk = device()
    disk.do(c.Crash("b"), c.Request("a", "write", 0))
    flush = disk.request("a", "flush")
    disk.do(c.Recover("ac", "a", "c"))
    assert disk.answered(flush)
    disk.do(c.Crash("a"), c.Recover("cd", "d", "d"))
    assert disk.read("d", 0) == "v0"


def test_another_node_supplies_a_page_that_the_designated_one_has_lost(device):
    disk = device("abc")
    disk.do(c.Request("a", "write", 0, fua=True), c.RollBack("a", 1), c.Recover("cd", "d", "d"))
    disk.wait()
    assert not disk["a"].up
    assert disk.read("d", 0) == "v0"


def test_after_more_than_f_failures_nobody_serves(device):
    disk = device()
    disk.do(c.Request("a", "write", 0, fua=True), c.Crash("a"), c.Crash("b"))
    disk.do(c.Recover("ab", "a", "a"))
    disk.wait()
    assert list(disk.cluster.served) == [1]


def stopped(device):
    disk = device()
    disk.do(c.Request("a", "write", 0), c.Unmount("a"))
    assert not disk["a"].up
    assert not disk["b"].up
    return disk


def test_a_restart_repairs_a_disk_that_was_rolled_back_meanwhile(device):
    disk = stopped(device)
    disk.do(c.RollBack("a", 99), c.Recover("ab", "a", "a"))
    disk.wait()
    assert disk.read("a", 0) == "v0"


def test_a_restart_refuses_if_every_disk_was_rolled_back(device):
    disk = stopped(device)
    disk.do(c.RollBack("a", 99, "the data"), c.RollBack("b", 99, "the data"))
    disk.do(c.Recover("ab", "a", "a"))
    disk.wait()
    assert list(disk.cluster.served) == [1]
    assert disk["a"].trouble == "no node has a good copy of block 0"


def test_the_record_serves_one_restart_only(device):
    disk = stopped(device)
    disk.do(c.Recover("ab", "a", "a"), c.Request("a", "write", 0, fua=True))
    disk.do(c.Crash("a"), c.Crash("b"), c.RollBack("a", 1), c.RollBack("b", 1))
    disk.do(c.Recover("ab", "a", "a"))
    disk.wait()
    assert list(disk.cluster.served) == [1, 2]
