"""Hypothesis in place of the seeded scheduler, on the same core and under the same properties."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from durcut.model._rollbaccine.broken import BROKEN, REPAIRED
from durcut.model._rollbaccine.core.settings import Settings
from durcut.model._rollbaccine.sim import Run
from durcut.model._rollbaccine.sim import choices as c
from durcut.model._rollbaccine.sim.parameters import BLOCK_SIZE, Setup

LETTERS = "abcde"
MACHINES = st.sampled_from(LETTERS)
BLOCKS = st.integers(0, 1)
UNTIL = st.sampled_from(["", "", "", "P1b", "Reconfig", "Join", "Replicate", "Execute"])


class Replicator(RuleBasedStateMachine):
    """A subclass has the `core` to drive, and a count of the hard states `reached`."""

    run = None

    @initialize(
        shape=st.sampled_from([(1, 2), (1, 3), (2, 3), (0, 1)]),
        layers=st.integers(0, 2),
        batched=st.booleans(),
    )
    def start(self, shape, layers, batched):
        f, self.size = shape
        limits = Settings(2, BLOCK_SIZE, f, window=4, backlog=8, patience=1)
        self.run = Run(Setup(limits, self.size, layers, batched), self.core)
        self.do(c.Recover(LETTERS[: self.size], "a", "a"), c.Proceed())

    def do(self, *choices):
        for choice in choices:
            self.run.apply(choice)

    def primary(self, nth):
        """Most machines serve nobody, so a client picks among those that do."""
        serving = [name[0] for name, node in self.run.cluster.nodes.items() if node.serving()]
        return serving[nth % len(serving)] if serving else "a"

    @rule(nth=BLOCKS, block=BLOCKS, fua=st.booleans(), preflush=st.booleans(), until=UNTIL)
    def write(self, nth, block, fua, preflush, until):
        self.do(c.Request(self.primary(nth), "write", block, fua, preflush), c.Proceed(until))

    @rule(nth=BLOCKS, op=st.sampled_from(["read", "read", "flush"]), block=BLOCKS, until=UNTIL)
    def read_or_flush(self, nth, op, block, until):
        self.do(c.Request(self.primary(nth), op, block), c.Proceed(until))

    @rule(order=st.permutations(LETTERS), leader=st.integers(0, 2), until=UNTIL)
    def recover(self, order, leader, until):
        members = "".join(order[: self.size])
        self.do(c.Recover(members, members[0], members[leader % self.size]), c.Proceed(until))

    @rule(nth=BLOCKS, fua=st.booleans(), until=UNTIL)
    def replace_an_isolated_primary(self, nth, fua, until):
        """Random steps seldom line up like this."""
        old = self.primary(nth)
        rest = LETTERS.replace(old, "")
        self.do(c.Heal(), c.Cut(old, rest), c.Request(old, "write", 0, fua), c.Proceed())
        self.do(c.Recover(rest[-self.size :], rest[-1], rest[-1]), c.Proceed(until))

    @rule(nth=BLOCKS, until=UNTIL)
    def stop_in_order(self, nth, until):
        self.do(c.Unmount(self.primary(nth)), c.Proceed(until))

    @rule(machine=MACHINES, landed=st.integers(0, 7))
    def crash(self, machine, landed):
        self.do(c.Crash(machine, landed))

    @rule(machine=MACHINES, writes=st.integers(0, 6), block=BLOCKS)
    def attack(self, machine, writes, block):
        self.do(c.RollBack(machine, writes) if writes else c.Corrupt(machine, ("data", block)))

    @rule(nth=BLOCKS, writes=st.integers(1, 6), block=BLOCKS)
    def roll_back_under_a_reader(self, nth, writes, block):
        primary = self.primary(nth)
        self.do(c.RollBack(primary, writes, "the data"), c.Request(primary, "read", block))

    @rule(machine=MACHINES, both_ways=st.booleans())
    def isolate(self, machine, both_ways):
        self.do(c.Cut(machine, LETTERS.replace(machine, ""), both_ways))

    @rule(lose=st.booleans())
    def heal(self, lose):
        self.do(c.Heal(lose))

    @rule(data=st.data())
    def overtake(self, data):
        if pending := self.run.cluster.pending:
            event = pending[data.draw(st.integers(0, len(pending) - 1))]
            self.do(c.Deliver(event.sender[0], event.receiver[0], data.draw(st.integers(0, 1))))

    @rule(machine=st.sampled_from(LETTERS + "m"), age=st.integers(0, 12))
    def repeat(self, machine, age):
        self.do(c.Repeat(machine, age))

    @rule()
    def wait(self):
        self.do(c.Proceed(), c.Tick(), c.Proceed())

    @invariant()
    def no_property_breaks(self):
        assert self.run.failures == {}

    def teardown(self):
        if self.run and not self.run.failures:
            self.run.play([])  # faults cease, and the history is checked
            self.reached.update(self.run.cluster.reached)
            self.no_property_breaks()


def explore(core, examples, phases):
    machine = type("Machine", (Replicator,), {"core": core, "reached": Counter()})
    chosen = settings(
        max_examples=examples,
        stateful_step_count=30,
        phases=phases,
        deadline=None,
        derandomize=True,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=[HealthCheck.too_slow],
    )
    run_state_machine_as_test(machine, settings=chosen)
    return machine.reached


def test_the_core_keeps_every_property():
    reached = explore(REPAIRED, 400, [Phase.generate, Phase.shrink])
    wanted = ["crash-during-recovery", "two-live-primaries", "restart", "bad-page-detected"]
    assert [name for name in [*wanted, "durable-write-read-back"] if not reached[name]] == []


@pytest.mark.parametrize(
    ("core", "broken"),
    [
        ("answer-before-replication", "Durability"),
        ("no-integrity-check", "Strict"),
        ("no-probe", "RequestsFinish"),
    ],
)
def test_a_broken_core_is_found_out(core, broken):
    with pytest.raises(AssertionError, match=broken):
        explore(BROKEN[core], 2000, [Phase.generate])
