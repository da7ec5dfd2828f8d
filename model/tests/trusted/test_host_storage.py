import itertools
import tempfile
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durcut.model._trusted import KEEP_ALL, LINE_SIZE, Attacker, Crash, Folder, Storage


def line(letter):
    return letter.encode() * LINE_SIZE


@pytest.mark.parametrize("kept", range(4))
def test_a_crash_cuts_an_unflushed_tail_at_any_byte(storage, kept):
    storage.append("log", b"safe")
    storage.flush("log")
    storage.append("log", b"ab")
    storage.append("log", b"c")
    storage.crash(lambda n: kept)
    assert storage.read("log") == b"safe" + b"abc"[:kept]


def test_each_line_is_left_at_any_version_since_its_flush():
    def after_crash(*choices):
        storage, choices = Storage(), iter(choices)
        storage.replace("pool", line("a") * 3)
        storage.write("pool", 0, line("b") * 3)
        storage.write("pool", 0, line("c"))
        storage.flush("pool", 2 * LINE_SIZE + 5, 1)
        storage.crash(lambda n: next(choices) % n)
        return storage.read("pool")

    images = {after_crash(*choices) for choices in itertools.product(range(3), repeat=3)}
    assert images == {line(x) + line(y) + line("b") for x in "abc" for y in "ab"}


def test_nothing_is_written_between_a_crash_and_the_restart(storage):
    storage.crash_after(1)
    storage.append("log", b"a")
    with pytest.raises(Crash, match="before the flush of log"):
        storage.flush("log")
    with pytest.raises(Crash, match="power is off"):
        storage.replace("log", b"b")
    storage.crash(KEEP_ALL)
    assert storage.read("log") == b"a"


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden"])
def test_a_name_cannot_leave_the_folder(storage, name):
    with pytest.raises(ValueError, match="bad file name"):
        storage.append(name, b"x")


def test_an_attack_says_whether_it_changed_anything(storage):
    storage.replace("f", b"aabb")
    attacker = Attacker(storage)
    before = attacker.snapshot()
    assert not attacker.roll_back(before)
    assert not attacker.corrupt("f", 4)
    assert not attacker.exchange("f", 0, 1, 1)
    assert not attacker.truncate("f", 4)
    assert attacker.exchange("f", 0, 2, 2)
    assert attacker.splice(before, "f", 0, 1)
    assert storage.read("f") == b"abaa"
    storage.append("new", b"x")
    assert attacker.roll_back(before)
    storage.crash()
    assert attacker.snapshot() == before


names, offsets, data = st.sampled_from("ab"), st.integers(0, 200), st.binary(max_size=100)
operations = st.one_of(
    st.tuples(st.sampled_from(["append", "replace"]), names, data),
    st.tuples(st.just("write"), names, offsets, data),
    st.tuples(st.sampled_from(["flush", "read"]), names, offsets, offsets),
    st.tuples(st.just("truncate"), names, offsets),
    st.tuples(st.sampled_from(["flush", "delete", "size", "crash"]), names),
)


@settings(max_examples=40, deadline=None)
@given(st.lists(operations, max_size=12), st.integers())
def test_memory_is_the_twin_of_a_folder(program, seed):
    def play(storage):
        random = Random(seed)
        for operation, *arguments in program:
            if operation == "crash":
                arguments = [random.randrange]
            yield getattr(storage, operation)(*arguments)
            yield {name: storage.read(name) for name in storage.names()}

    with tempfile.TemporaryDirectory() as folder:
        assert list(play(Storage(Folder(folder)))) == list(play(Storage()))
