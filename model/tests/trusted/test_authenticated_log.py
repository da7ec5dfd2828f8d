import itertools
from contextlib import suppress
from random import Random

import pytest

from durcut.model._trusted import (
    KEEP_ALL,
    LOSE_ALL,
    START,
    Attacker,
    AuthenticatedLog,
    Counters,
    Crash,
    PublishedLog,
    Sealer,
    Storage,
    StorageError,
    Tampered,
)

both_logs = pytest.mark.parametrize("kind", [AuthenticatedLog, PublishedLog])


class Machine:
    def __init__(self, storage, kind=AuthenticatedLog):
        self.storage, self.kind, self.counters = storage, kind, Counters()
        self.attacker = Attacker(storage)
        self.reboot()

    def open(self, name="wal", base=START, key=bytes(16)):
        sealer = Sealer(key, self.counters.nonce)
        return self.kind(self.storage, name, self.counters[name], sealer, base)

    def reboot(self, choose=KEEP_ALL, base=START):
        self.storage.crash(choose)
        self.counters.crash()
        self.log = self.open(base=base)
        return self.log.recover()

    def commit(self, *payloads):
        for payload in payloads:
            self.log.counter.wait(self.log.append(payload))


def test_recovery_returns_the_stable_entries_and_the_log_goes_on(storage):
    machine = Machine(storage)
    machine.commit(b"a secret", b"")
    machine.log.append(b"unstable")
    assert b"secret" not in storage.read("wal")
    assert machine.reboot() == [b"a secret", b""]
    machine.commit(b"c")
    assert machine.reboot() == [b"a secret", b"", b"c"]


@pytest.mark.parametrize("choose", [LOSE_ALL, KEEP_ALL, lambda n: n // 2])
def test_two_crashes_at_any_points_lose_nothing_stable_and_raise_no_alarm(choose):
    def work(machine, points):
        machine.storage.on_point = lambda _: machine.counters.stabilize()
        machine.storage.crash_after(points)
        with suppress(Crash):
            payloads = machine.log.recover()
            for payload in (b"0", b"1", b"2")[len(payloads) :]:
                machine.log.append(payload)
        stable = machine.counters["wal"].stable
        machine.storage.crash(choose)
        machine.counters.crash()
        assert machine.log.verify() == [b"0", b"1", b"2"][:stable]
        return stable

    reached = set()
    for first, second in itertools.product(range(7), repeat=2):
        machine = Machine(Storage())
        reached.add((work(machine, first), work(machine, second)))
    assert {(0, 0), (0, 2), (1, 2), (2, 2)} <= reached


@both_logs
@pytest.mark.parametrize(
    ("move", "arguments", "message"),
    [
        ("keep", [2], "log wal has been tampered with: it ends at entry 2, but 3 is stable"),
        ("put", [None], "it ends at entry 0"),
        ("drop", [0], "entry 1 of log wal .* entry 2 is in its place"),
        ("reorder", [1, 2], "entry 2 of log wal .* entry 3 is in its place"),
        ("repeat", [1], "entry 3 of log wal .* entry 2 is in its place"),
        ("corrupt", [30], "entry 1 of log wal .* not sealed"),
    ],
)
def test_an_attack_is_named_and_the_evidence_is_kept(storage, kind, move, arguments, message):
    machine = Machine(storage, kind)
    machine.commit(b"a", b"b", b"c")
    assert getattr(machine.attacker, move)("wal", *arguments)
    evidence = machine.attacker.snapshot()
    with pytest.raises(Tampered, match=message):
        machine.reboot()
    assert machine.attacker.snapshot() == evidence


@both_logs
def test_each_byte_is_covered(kind):
    machine = Machine(Storage(), kind)
    machine.commit(b"a", b"b")
    for offset in range(machine.storage.size("wal")):
        machine.attacker.corrupt("wal", offset)
        with pytest.raises(Tampered):
            machine.log.verify()
        machine.attacker.corrupt("wal", offset)
    assert machine.log.verify() == [b"a", b"b"]


@both_logs
def test_an_entry_is_good_only_in_its_own_log_and_under_its_own_key(kind):
    machine = Machine(Storage(), kind)
    machine.commit(b"a")
    with pytest.raises(Tampered, match="not sealed"):
        machine.open(key=b"k" * 16).verify()
    other = machine.open("other")
    other.recover()
    other.append(b"a")
    machine.attacker.swap_in("wal", 0, *machine.attacker.seen("other"))
    with pytest.raises(Tampered, match="not sealed"):
        machine.reboot()


def with_an_abandoned_entry_swapped_in(kind):
    machine = Machine(Storage(), kind)
    machine.log.append(b"abandoned")
    machine.reboot()
    machine.commit(b"committed")
    assert machine.attacker.swap_in("wal", 0, machine.attacker.seen("wal")[0])
    return machine


def test_c1_breaks_the_published_log_and_not_the_repaired_one():
    assert with_an_abandoned_entry_swapped_in(PublishedLog).reboot() == [b"abandoned"]
    with pytest.raises(Tampered, match="not the ones that became stable"):
        with_an_abandoned_entry_swapped_in(AuthenticatedLog).reboot()


def test_an_id_that_is_used_again_gets_a_new_nonce():
    machine = Machine(Storage())
    for _ in range(3):
        assert machine.log.append(b"same") == 1
        machine.reboot()
    assert len(set(machine.attacker.seen("wal"))) == 3


def test_random_attacks_never_change_what_is_recovered():
    caught = set()
    for seed in range(200):
        random, machine = Random(seed), Machine(Storage())
        for payload in (b"a", b"b", b"c"):
            machine.log.append(b"abandoned")
            machine.reboot()
            machine.commit(payload)
        machine.log.append(b"unstable")
        move = machine.attacker.attack_log("wal", random.randrange)
        try:
            assert machine.reboot() == [b"a", b"b", b"c"]
        except Tampered:
            caught.add(move)
    assert caught == {"truncate", "drop", "reorder", "repeat", "swap", "corrupt"}


def test_a_restarted_log_refuses_its_earlier_life():
    machine = Machine(Storage())
    machine.commit(b"old")
    earlier = machine.attacker.snapshot()
    base = machine.log.restart()
    machine.commit(b"new")
    assert machine.reboot(base=base) == [b"new"]
    machine.attacker.roll_back(earlier)
    with pytest.raises(Tampered, match="entry 1 is in its place"):
        machine.reboot(base=base)


def test_a_batch_is_counted_only_once_it_is_flushed():
    log = Machine(Storage()).log
    assert (log.write(b"a"), log.write(b"b"), log.counter.value) == (1, 2, 0)
    log.flush()
    assert log.counter.value == 2


def test_after_a_failed_write_the_log_takes_no_more():
    def full(point):
        raise StorageError("the disk is full")

    machine = Machine(Storage())
    machine.storage.on_point = full
    with pytest.raises(StorageError):
        machine.log.append(b"a")
    machine.storage.on_point = None
    with pytest.raises(RuntimeError, match="must be recovered"):
        machine.log.append(b"b")
