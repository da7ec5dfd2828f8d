"""The cipher, and the hash table on a disk that an attacker owns."""

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from durcut.model._rollbaccine.broken.tables import TopPageOnly
from durcut.model._rollbaccine.core.cipher import HASH_SIZE, Cipher, IntegrityError
from durcut.model._rollbaccine.core.table import HashTable

DATA = b"sixteen letters!"
BLOCKS = st.integers(0, 4)
SETTINGS = settings(
    max_examples=150, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
)


def test_a_page_opens_only_with_its_own_block_hash_and_key():
    cipher = Cipher(bytes(32), len(DATA))
    entry, later = cipher.seal(3, 1, 1, DATA), cipher.seal(3, 1, 2, DATA)
    assert cipher.open(*entry) == DATA
    assert cipher.open(4, entry.hash, entry.page) is None
    assert cipher.open(3, later.hash, entry.page) is None
    assert Cipher(b"k" * 32, len(DATA)).open(*entry) is None


def test_the_same_data_never_gives_the_same_page():
    cipher = Cipher(bytes(32), len(DATA))
    pages = {cipher.seal(0, ballot, index, DATA).page for ballot in (1, 2) for index in (1, 2)}
    assert len(pages - {DATA}) == 4


class TableUnderAttack(RuleBasedStateMachine):
    """The table gives the hash that was stored last. It may raise only after an attack."""

    kind = HashTable

    @initialize(layers=st.integers(0, 2))
    def start(self, layers):
        self.pages, self.old, self.attacked, self.stopped = {}, [], False, False
        self.hashes = [bytes(HASH_SIZE)] * 5
        self.table = self.kind(layers, self.pages, page_size=64)
        self.table.replace(b"".join(self.hashes))

    def unless_caught(self, action):
        try:
            if not self.stopped:
                action()
        except IntegrityError:
            assert self.attacked
            self.stopped = True

    @rule(block=BLOCKS)
    def store(self, block):
        self.old += self.pages.items()
        self.hashes[block] = (len(self.old) + 1).to_bytes(HASH_SIZE)
        self.unless_caught(lambda: self.table.store(block, self.hashes[block]))

    @rule(first=BLOCKS)
    def look_up(self, first):
        def compare():
            assert self.table.look_up(first) == self.hashes[first]
            assert self.table.look_up_many(first, 5 - first) == b"".join(self.hashes[first:])

        self.unless_caught(compare)

    def stale_pages(self):
        return [(number, page) for number, page in self.old if self.pages[number] != page]

    @precondition(stale_pages)
    @rule(data=st.data())
    def roll_back(self, data):
        number, page = data.draw(st.sampled_from(self.stale_pages()))
        self.pages[number], self.attacked = page, True
        self.look_up(0)


def test_the_table_never_gives_a_stale_hash():
    run_state_machine_as_test(TableUnderAttack, settings=SETTINGS)


def test_a_table_that_checks_only_its_top_page_does():
    class Careless(TableUnderAttack):
        kind = TopPageOnly

    with pytest.raises(AssertionError):
        run_state_machine_as_test(Careless, settings=settings(SETTINGS, max_examples=3000))
