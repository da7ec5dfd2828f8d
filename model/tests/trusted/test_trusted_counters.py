import pytest

from durcut.model._trusted import Counters, PersistentCounters, StorageError, Tampered

NEVER = 3600


def test_a_crash_loses_just_the_unstable_increments():
    counters = Counters()
    counter = counters["a"]
    assert [counter.increment() for _ in range(3)] == [1, 2, 3]
    counter.stabilize(2)
    counter.stabilize(1)
    assert (counter.stable, counter.value) == (2, 3)
    counters.crash()
    assert (counter.stable, counter.value, counter.increment()) == (2, 2, 3)


def test_counters_become_stable_apart():
    counters = Counters()
    counters["a"].increment()
    counters["b"].increment()
    counters["b"].wait()
    assert counters.unstable() == [counters["a"]]


def test_a_value_that_was_not_issued_cannot_be_awaited():
    with pytest.raises(ValueError, match="counter a is at 0, and has not issued 1"):
        Counters()["a"].wait(1)


def test_the_digest_tells_two_uses_of_a_value_apart():
    counters = Counters()
    counters["a"].increment(b"first")
    first = counters["a"].mark
    counters.crash()
    counters["a"].increment(b"second")
    assert counters["a"].value == first.value
    assert counters["a"].mark != first


def test_of_two_instances_only_the_first_moves_a_counter():
    one = Counters()
    other = one.fork()
    one["a"].increment()
    one.stabilize()
    assert other["a"].increment() == 1
    with pytest.raises(Tampered, match="another instance"):
        other.stabilize()
    assert len({one.nonce(), other.nonce(), one.nonce()}) == 3


def test_a_persistent_counter_becomes_stable_by_itself(tmp_path):
    with PersistentCounters(tmp_path / "counters", delay=0.001) as counters:
        for _ in range(3):
            counters["a"].wait(counters["a"].increment(b"x"))
        mark = counters["a"].mark
        counters.crash()
    with PersistentCounters(tmp_path / "counters") as counters:
        assert counters["a"].stable_mark == mark


@pytest.mark.parametrize(("crash", "kept"), [(True, 0), (False, 1)])
def test_an_increment_within_the_delay_is_lost_by_a_crash_but_not_a_close(tmp_path, crash, kept):
    with PersistentCounters(tmp_path / "counters", delay=NEVER) as counters:
        counters["a"].increment()
        assert counters["a"].stable == 0
        if crash:
            counters.crash()
    with PersistentCounters(tmp_path / "counters") as counters:
        assert counters["a"].stable == kept


def test_a_file_of_counters_serves_one_instance(tmp_path):
    with PersistentCounters(tmp_path / "c") as first, pytest.raises(StorageError, match="in use"):
        PersistentCounters(tmp_path / "c")
    with pytest.raises(StorageError, match="closed"):
        first["a"].increment()


@pytest.mark.parametrize("content", [b"", b"\xff", b'{"format":"durcut-counters","version":2}'])
def test_a_damaged_file_is_not_taken_for_new_counters(tmp_path, content):
    (tmp_path / "c").write_bytes(content)
    for _ in range(2):  # the lock is given back
        with pytest.raises(StorageError, match="not a file of counters"):
            PersistentCounters(tmp_path / "c")
    assert (tmp_path / "c").read_bytes() == content


def test_a_write_that_fails_reaches_whoever_waits(tmp_path):
    counters = PersistentCounters(tmp_path / "c", delay=0)
    (tmp_path / "c").mkdir()
    with pytest.raises(StorageError, match="cannot write"):
        counters["a"].wait(counters["a"].increment())
    assert counters["a"].stable == 0
    with pytest.raises(StorageError, match="cannot write"):
        counters.close()
