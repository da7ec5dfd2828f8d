"""The observer core under the simulator: a crash at each step, D1, D2, and Hypothesis."""

import pytest

from durcut.model._dog.sim import SYSTEM
from durcut.model._dog.sim.choices import (
    Answer,
    Ask,
    Audit,
    Crash,
    Land,
    LosePower,
    Receive,
    Start,
    Step,
    Take,
    Tamper,
)
from durcut.model._sim import Run
from durcut.model._sim.hypothesis import explore


def work(observer):
    """Enough moves for one batch, in any order of steps."""
    return [Step(observer), Land(observer)] * 7


def call(observer):
    requested = [Ask(), Take(observer), *work(observer)]
    return [*requested, Answer(observer), *work(observer), Receive(), Receive()]


ONE_CALL = [Start(), *work(1), *call(1)]
AUDIT = [Audit(), Audit()]


def play(schedule, core="repaired"):
    return Run(SYSTEM, core).play(schedule, conclude=False)


def crashed_runs(core):
    """A crash after each move. Its append lands before, during or after the restart."""
    failures = [Crash(1), LosePower(None), LosePower(0, torn=True), LosePower(1)]
    for moves in range(1, len(ONE_CALL) + 1):
        for failure in failures:
            for delay in range(0, 9, 2):
                restart = [Start(), *work(2)]
                restart.insert(delay, Land(1))
                again = [Crash(2), Start(), *work(3), *call(3), *AUDIT]
                yield play([*ONE_CALL[:moves], failure, *AUDIT, *restart, *AUDIT, *again], core)


def test_no_crash_raises_an_alarm_or_keeps_a_later_call_from_being_served():
    reached = set()
    for run in crashed_runs("repaired"):
        assert not run.failures, run.tell(next(iter(run.failures)))
        assert run.world.verifier.verified[-1] in run.world.received
        reached |= run.world.reached.keys()
    assert {name for name in SYSTEM.hard_states if name.startswith("crash-before")} <= reached
    assert {"late-append-commits", "late-append-refused", "restart-refused"} <= reached


@pytest.mark.parametrize("core", ["d1-store-first", "d1-no-fence", "d1-no-sync", "d1-no-trim"])
def test_each_part_of_the_repair_is_needed(core):
    assert any("NoFalseAlarm" in run.failures for run in crashed_runs(core))


def evidence(run):
    return run.world.store.records, run.world.disk.lines


def crashes_and_truncations(core):
    crashes = [play([*ONE_CALL[:moves], Crash(1)], core) for moves in range(1, len(ONE_CALL))]
    truncated = play([*ONE_CALL, Crash(1), Tamper("truncate", at=1)], core)
    assert truncated.world.received and truncated.world.disk.lines == [b"request 1 a"]
    return list(map(evidence, crashes)), evidence(truncated)


def test_in_the_papers_order_a_crash_and_a_truncation_leave_the_same_evidence():
    crashes, truncation = crashes_and_truncations("d1-store-first")
    assert truncation in crashes


def test_in_the_repaired_order_they_never_do():
    crashes, truncation = crashes_and_truncations("repaired")
    assert truncation not in crashes


def test_an_overtaken_observer_releases_nothing_more():
    run = play([*ONE_CALL, Start(), *work(2), *call(1)])
    assert run.world.up == [2]
    assert run.world.served == [b"request 1 a"]


def test_a_later_audit_misses_an_edit_of_what_was_audited_unless_it_starts_over():
    edited = [*ONE_CALL, *AUDIT, Tamper("edit", at=1)]
    assert play([*edited, *AUDIT]).world.verifier.alarm == 0
    assert play([*edited, Audit(from_the_start=True), Audit()]).world.verifier.alarm == 2


def test_hypothesis_breaks_no_property():
    reached = explore(SYSTEM, examples=100)
    assert reached["release-after-two-crashes"] and reached["twin-refused"]
    assert reached["found-truncated"] and reached["audit-goes-on"]


@pytest.mark.parametrize(
    ("core", "broken"),
    [("early-response", "AllTrafficIsSeen"), ("d1-store-first", "NoFalseAlarm")],
)
def test_hypothesis_catches_a_broken_core(core, broken):
    with pytest.raises(AssertionError, match=f"{broken} breaks"):
        explore(SYSTEM, core, only=broken, examples=300)
