"""Seeds, shrinking, and the count of hard states."""

import pytest

from durcut.model._rollbaccine.broken import BROKEN, REPAIRED, Core
from durcut.model._rollbaccine.core.node import Node
from durcut.model._rollbaccine.core.settings import Settings
from durcut.model._rollbaccine.sim import Run, simulate
from durcut.model._rollbaccine.sim import choices as c
from durcut.model._rollbaccine.sim.hard_states import HARD_STATES
from durcut.model._rollbaccine.sim.parameters import BLOCK_SIZE, Fixed, Setup
from durcut.model._rollbaccine.sim.trial import ReplicatorTrial
from durcut.model._sim.search import search
from durcut.model._sim.shrink import shrink


class Exploding(Node):
    def join(self):
        if self.seen_ballot == 2:
            raise KeyError("boom")
        return super().join()


def test_the_schedule_alone_repeats_a_run():
    for seed in range(5):
        run = simulate(seed)
        assert Run(run.setup).play(run.schedule).steps == run.steps
        assert run.steps != simulate(seed + 1).steps


def test_schedules_use_every_kind_of_fault():
    used = {type(choice) for seed in range(40) for choice in simulate(seed).schedule}
    faults = {c.Crash, c.RollBack, c.Corrupt, c.Misplace, c.Cut, c.Delay, c.Pause, c.Stall}
    assert used >= faults | {c.Lose, c.Repeat, c.Deliver, c.Recover, c.Unmount}


def test_what_is_fixed_is_not_drawn():
    setups = [simulate(seed, fixed=Fixed(2, 4, 0, "synchronous", "local")).setup for seed in (0, 1)]
    shapes = {(each.settings.f, each.nodes, each.layers) for each in setups}
    modes = {(each.settings.synchronous, each.settings.fenced_reads) for each in setups}
    assert (shapes, modes) == ({(2, 4, 0)}, {(True, False)})


def test_a_shrunk_run_still_fails_and_needs_each_of_its_choices():
    found = search(ReplicatorTrial(BROKEN["r2-one-p1b"]), range(200), "Strict")
    short = shrink(found.run, "Strict")
    assert "Strict" in short.failures
    assert len(short.schedule) < len(found.run.schedule) / 4
    concluded = "Faults cease." in short.cluster.diary
    for at in range(len(short.schedule)):
        fewer = short.schedule[:at] + short.schedule[at + 1 :]
        assert "Strict" not in Run(short.setup, short.core).play(fewer, concluded).failures


def test_a_quiet_run_reaches_no_state_that_needs_a_fault():
    setup = simulate(0, fixed=Fixed(f=1, nodes=2)).setup
    quiet = [c.Recover("ab", "a", "a"), c.Proceed(), c.Request("a", "write", 0), c.Proceed()]
    run = Run(setup).play(quiet, conclude=False)
    assert run.cluster.served
    assert set(+run.cluster.reached) <= {"window-full"}


def test_a_crash_in_the_middle_of_a_batch_is_no_excess_of_memory():
    limits = Settings(2, BLOCK_SIZE, window=2, backlog=4)
    write = c.Request("a", "write", 0)
    start = [c.Recover("abc", "a", "a"), c.Proceed(), c.Cut("a", "c")]
    schedule = [*start, *[write, c.Proceed()] * 4, write, c.Crash("a")]
    run = Run(Setup(limits, 3, batched=True)).play(schedule, conclude=False)
    assert (run.cluster.nodes["a1"].term.backlog.kept, run.failures) == (5, {})


def test_a_search_misses_only_what_its_setups_allow():
    found = search(ReplicatorTrial(REPAIRED, Fixed(f=0, layers=0)), range(2))
    assert set() < set(found.unreached) < set(HARD_STATES)
    assert not {"two-live-primaries", "bad-tree-detected"} & set(found.reached)


@pytest.mark.parametrize(("only", "broken"), [("", "Exception"), ("Strict", "")])
def test_an_exception_in_the_core_is_never_passed_over(only, broken):
    found = search(ReplicatorTrial(Core("exploding", "Raises.", Exploding)), range(3), only)
    assert found.broken == broken
    assert "KeyError('boom') at test_search.py" in found.unjudged
