"""The pure observer and the pure audit."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durcut.model._dog.core.audit import Auditor, Finding
from durcut.model._dog.core.observer import Commit, Observer, Release, Sync, Trim, Write
from durcut.model._dog.core.records import MemoryStore, mark

ENTRIES = [b"entry %d" % number for number in range(1, 11)]
audit = Auditor().audit


class World:
    """Crashes the observer when `fuel` effects have been carried out."""

    def __init__(self):
        self.trace, self.released, self.trusted = [], [], MemoryStore()
        self.store = self.trusted.records

    def run(self, entries, *, limit=4, fuel=1000, stop=True):
        self.fuel = fuel
        observer = Observer(self.trusted.last, limit=limit)
        self.drive(observer, observer.start(b"name"))
        for entry in entries:
            observer.observe(entry)
        while effects := observer.cut():
            self.drive(observer, effects)
        if stop and observer.idle:
            self.drive(observer, observer.stop())
        return self

    def drive(self, observer, effects):
        while effects and self.fuel:
            self.fuel -= 1
            match effects.pop(0):
                case Write(first, entries):
                    assert first == len(self.trace) + 1
                    self.trace += entries
                    effects += observer.done()
                case Trim(keep):
                    del self.trace[keep:]
                    effects += observer.done()
                case Sync():
                    effects += observer.done()
                case Commit(record):
                    assert self.trusted.append(record)
                    effects += observer.committed()
                case Release(_, entries):
                    self.released += entries
        if effects:
            observer.refused()


def test_entries_are_batched_and_released_in_order():
    world = World().run(ENTRIES)
    assert world.released == world.trace == ENTRIES
    assert [record.counter for record in world.store] == [0, 4, 8, 10, 10]
    assert audit(world.trace, world.store) == Finding("intact", 10)
    assert audit(world.trace[4:], world.store[2:], world.store[1]) == Finding("intact", 10)


def test_a_refused_observer_releases_nothing_more():
    observer = Observer()
    observer.start(b"a"), observer.committed(), observer.done(), observer.done()
    observer.observe(b"x")
    effects = observer.cut() + observer.done() + observer.done()
    assert [type(effect) for effect in effects] == [Write, Sync, Commit]
    observer.observe(b"y")
    assert observer.refused() + observer.cut() == []


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 16), st.integers(1, 5)), max_size=4))
def test_no_crash_looks_like_tampering_or_loses_what_was_released(lives):
    world = World()
    for life, (fuel, limit) in enumerate(lives):
        world.run([b"%d %b" % (life, entry) for entry in ENTRIES], fuel=fuel, limit=limit)
        finding = audit(world.trace, world.store)
        assert finding.verdict != "tampered"
        assert set(world.released) <= set(world.trace[: finding.verified])


@pytest.mark.parametrize("at", range(10))
def test_the_first_bad_entry_is_named_wherever_it_is_in_its_batch(at):
    def fault(trace):
        finding = audit(trace, store)
        assert (finding.verdict, finding.first_bad) == ("tampered", at + 1)
        return finding.fault

    store = World().run(ENTRIES, stop=False).store
    before, entry, after = ENTRIES[:at], ENTRIES[at], ENTRIES[at + 1 :]
    assert fault([*before, b"other", *after]) == "edited"
    assert fault([*before, b"other", entry, *after]) == "inserted"
    assert fault(before) == "truncated"
    if after:
        assert fault(before + after) == "deleted"
        assert fault([*before, *after, entry]) == "reordered"


def test_a_tail_is_excused_only_if_a_crash_could_leave_it():
    crashed, stopped = World().run(ENTRIES, stop=False).store, World().run(ENTRIES).store
    assert audit(ENTRIES + [b"x"] * 4, crashed) == Finding("unconfirmed", 10, extra=4)
    assert audit(ENTRIES + [b"x"] * 5, crashed) == Finding("tampered", 10, "extended", 5)
    assert audit([*ENTRIES, b"x"], stopped) == Finding("tampered", 10, "extended", 1)
    assert audit(ENTRIES, []).verdict == "tampered"


def test_a_tail_is_measured_by_the_batches_of_the_observer_that_may_have_left_it():
    world = World().run(ENTRIES[:1], limit=5).run(ENTRIES[1:], limit=5, fuel=4)
    world.run([], limit=2, fuel=1)  # it dies before it trims
    assert audit(world.trace, world.store) == Finding("unconfirmed", 1, extra=5)
    world.run([b"x"], limit=2, stop=False)
    assert audit(world.trace + [b"y"] * 3, world.store).fault == "extended"


def test_a_moved_line_end_is_an_edit():
    store = World().run([b"ab", b"c"]).store
    assert audit([b"a", b"bc"], store).verdict == "tampered"


def test_the_last_digest_covers_every_batch():
    one, other = (World().run([first, b"same"], limit=1).store for first in (b"a", b"b"))
    assert one[-1].digest != other[-1].digest


def test_another_trace_is_unrelated():
    assert audit([b"a", b"b"], World().run(ENTRIES).store).fault == "unrelated"


def test_a_forged_mark_does_not_pass():
    start, batch, stop = World().run([b"a"]).store
    assert audit([b"b"], [start, replace(batch, marks=mark(b"b")), stop]).verdict == "tampered"
