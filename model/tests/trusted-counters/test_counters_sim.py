"""The cores under the simulator: every crash point, every move on the WAL, and Hypothesis."""

from itertools import count, product

import pytest

from durcut.model._counters.core import CLOCK, WAL
from durcut.model._counters.sim import SYSTEM
from durcut.model._counters.sim.choices import Attack, PowerOff, Proceed, Restart, Stabilize, Touch
from durcut.model._counters.sim.host import MOVES
from durcut.model._sim import Run
from durcut.model._sim.hypothesis import explore

CONTROLS = SYSTEM.settings["control"]
MEMORY = {"files": "memory"}
TO_THE_END = 9
RECOVERY = [Restart(), Stabilize(WAL), Restart()]


def commit(name, *keys):
    return [*(Touch(name, key) for key in keys), Proceed(name, TO_THE_END)]


def stable(name, *keys):
    return [*commit(name, *keys), Stabilize(WAL), Stabilize(CLOCK), Proceed(name)]


def play(control, schedule, core="repaired", files="memory"):
    return Run(SYSTEM, core, {"control": control, "files": files}).play(schedule)


# t2 is voided by a mark, and t3's entry is cut off. A second restart stands by for each crash.
TWO_LIVES = [
    *stable("t1", "x", "y"),
    *commit("t2", "x"),
    Stabilize(WAL),
    *commit("t3", "y"),
    PowerOff(tear=1),
    Restart(),
    Restart(),
    *RECOVERY,
    *stable("t4", "x", "y"),
    *RECOVERY,
]


@pytest.mark.parametrize("control", CONTROLS)
def test_a_crash_at_any_persistence_point_of_real_files_breaks_nothing(control):
    hit = set()
    for start, tear in product((0, TWO_LIVES.index(Restart())), (0, 1, 2)):
        for points in count():
            schedule = [*TWO_LIVES[:start], PowerOff(points, tear), *TWO_LIVES[start:]]
            run = play(control, schedule, files="real")
            assert not run.failures
            crashes = {line for line in run.world.story if line.startswith("The machine crashes ")}
            if not crashes:
                break
            hit |= {(line, start, points) for line in crashes}
    # Each append and its flush; in recovery the cut, and the mark's append and flush.
    places = [line.removeprefix("The machine crashes ") for line, _, _ in hit]
    assert {place: places.count(place) for place in places} == {
        **{f"while t{n} is logged.": 2 for n in (1, 2, 3, 4)},
        "in recovery.": 3,
    }


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("move", MOVES)
def test_each_move_on_a_stable_entry_is_reported(control, move):
    before = [*commit("t1", "x"), PowerOff(), *RECOVERY]
    before += [*stable("t2", "x"), *stable("t3", "y"), *stable("t4", "x"), PowerOff()]
    reported = 0
    for first, second in product(range(3), range(3)):
        run = play(control, [*before, Attack(move, first, second), Restart()])
        assert not run.failures
        is_harmless = not run.world.counts["attacks"] or (move, first) == ("repeat", 2)
        assert (run.world.status == "halted") != is_harmless
        reported += not is_harmless
    assert reported >= 6


@pytest.mark.parametrize("control", CONTROLS)
def test_a_mark_must_be_stable_before_the_store_serves(control):
    schedule = [*commit("t1", "x"), Stabilize(WAL), PowerOff(), Restart(), Restart()]
    schedule += [*commit("t2", "y"), Stabilize(CLOCK), PowerOff()]
    assert not play(control, schedule).failures
    assert "RecoversPossibleState" in play(control, schedule, "c2-mark-not-awaited").failures


@pytest.mark.parametrize("control", CONTROLS)
def test_hypothesis_breaks_nothing(control):
    reached = explore(SYSTEM, fixed={"control": control}, examples=60)
    assert {"crash-in-commit", "second-recovery", "attack-reported"} <= reached.keys()


def test_hypothesis_has_the_checker_reject_a_lost_update():
    with pytest.raises(AssertionError, match="Serializable breaks"):
        explore(SYSTEM, "no-validation", MEMORY, only="Serializable", examples=500)


@pytest.mark.parametrize(
    ("core", "broken"),
    [
        ("naive-forgiving", "StableSurvives"),
        ("naive-store-first", "StableSurvives"),
        ("c2-else", "NoFalseAlarm"),
        ("c4-timestamp-alone", "Serializable"),
        ("c5-figure-3-4", "DistinctTimestamps"),
        ("c5-figure-3-5", "DistinctTimestamps"),
        ("c5-deleted-is-empty", "DistinctTimestamps"),
    ],
)
def test_a_search_finds_the_flaws_that_no_claim_searches_for(core, broken):
    assert any(broken in run.failures for run in runs(core, 1000))


@pytest.mark.parametrize(
    ("core", "possible"),
    [
        ("naive-count-first", {"NoFalseAlarm"}),
        ("naive-store-first", {"Serializable", "StableSurvives", "RecoversPossibleState"}),
    ],
)
def test_each_naive_order_fails_on_its_own_side_alone(core, possible):
    broken = {name for run in runs(core, 100) for name in run.failures}
    assert broken and broken <= possible


def runs(core, seeds):
    return map(SYSTEM.trial(core, MEMORY).simulate, range(seeds))
