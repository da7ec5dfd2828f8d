"""Seeds, shrinking, Hypothesis and `durcut sim --system`, on the toy system."""

import dataclasses
import json
import shlex
from collections import Counter

import pytest

from durcut.model._sim import Run
from durcut.model._sim.hypothesis import explore
from durcut.model._sim.search import Search, search
from durcut.model._sim.shrink import shrink


def test_a_seed_or_its_schedule_repeats_a_run(toy):
    logs = set()
    for seed in range(8):
        run = toy.trial().simulate(seed)
        assert toy.trial().simulate(seed).protocol_log == run.protocol_log
        assert run.again(run.schedule, conclude=True).protocol_log == run.protocol_log
        assert toy.trial(fixed=run.settings).simulate(seed).protocol_log == run.protocol_log
        logs.add(run.protocol_log)
    assert len(logs) > 4


def test_a_shrunk_run_has_the_fewest_and_simplest_choices(toy, moves):
    found = search(toy.trial("credulous"), range(30))
    short = shrink(found.run, found.broken)
    assert short.schedule == [moves.Write("x"), moves.Crash(), moves.RollBack(0), moves.Recover()]
    assert list(short.failures) == ["Fresh"]


def test_a_search_misses_only_what_its_settings_allow(toy):
    found = search(toy.trial(fixed={"host": "honest"}), range(10))
    assert list(found.reached) == ["honest-recovery"]
    assert search(toy.trial(fixed={"moves": 1}), range(10)).unreached == ["recovery-after-attack"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda world: 1 / 0, "ZeroDivisionError"),
        (lambda world: world.reach("typo"), "no hard state typo"),
        (lambda world: world.fail("Typo", "how"), "no property Typo"),
        (lambda world: world.log("Write", value=b"x"), "cannot hold b'x'"),
    ],
)
def test_a_mistake_in_a_world_is_never_passed_over(toy, moves, mistake, cause):
    system = dataclasses.replace(toy, world=type("Odd", (moves.ToyWorld,), {"judge": mistake}))
    assert cause in search(system.trial(), range(1), "Fresh").unjudged
    with pytest.raises(AssertionError, match="Exception breaks"):
        explore(system, only="Fresh")


def test_one_of_a_thing_is_counted_in_the_singular():
    counts = Counter(["runs", "crashes", "recoveries", "writes", "steps", "steps"])
    assert Search(counts).tally == "1 run, 1 crash, 1 recovery, 1 write, 2 steps"


def test_a_run_leaves_no_file(toy, moves):
    run = Run(toy)
    assert run.world.register.file.exists()
    assert not run.play([moves.Write("x")]).world.folder.exists()


def test_hypothesis_reaches_the_hard_states_and_finds_out_a_broken_core(toy):
    assert explore(toy, examples=60).keys() == toy.hard_states.keys()
    with pytest.raises(AssertionError, match=r"(?s)4\. The register recovers.*Fresh breaks"):
        explore(toy, "credulous", only="Fresh", examples=500)


def test_a_failure_is_repeated_by_the_command_that_it_prints(durcut, tmp_path):
    first = durcut("sim", "--system", "toy", "--core", "Nervous", "--set", "moves=20")
    assert first.exit_code == 1
    again = durcut(*shlex.split(first.stdout.split("To repeat it: durcut ")[1]))
    assert (again.exit_code, again.stdout) == (1, first.stdout)


def test_the_checker_rejects_the_history_that_is_written(durcut, tmp_path):
    result = durcut("sim", "--system", "toy", "--core", "credulous", "-o", tmp_path, "--json")
    assert json.loads(result.stdout)["violation"]["property"] == "Fresh"
    assert durcut("check", tmp_path / "history.jsonl").exit_code == 1


@pytest.mark.parametrize(("moves", "status"), [(12, 0), (1, 3)])
def test_a_search_passes_only_if_it_reaches_each_hard_state(durcut, moves, status):
    result = durcut("sim", "--system=toy", "--runs", 30, "--set", f"moves={moves}", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["system"], report["runs"]) == (status, "toy", 30)
    assert report["steps"] > report["writes"] > 0


@pytest.mark.parametrize("order", [1, -1])
def test_the_help_lists_the_names_of_the_system(durcut, order):
    shown = durcut("sim", *["--system=toy", "--help"][::order]).stdout
    assert all(word in shown for word in ("credulous", "NoFalseAlarm", "hostile, honest"))
    assert "r2-one-p1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--system tot", "one of rollbaccine, trusted-counters"),
        ("--system toy --core r2-one-p1b", "one of repaired, credulous, nervous"),
        ("--system toy --property Strict", "one of Fresh, NoFalseAlarm"),
        ("--system toy --nodes 2", "--nodes is for rollbaccine"),
        ("--system toy --set host", "NAME=VALUE"),
        ("--system toy --set guest=honest", "one of host, moves"),
        ("--system toy --set moves=2", "one of 12, 20, 1"),
        ("--system toy --core credulous --set host=honest", "needs host = hostile"),
        ("--set f=1", "takes no --set"),
    ],
)
def test_bad_usage_names_its_cause(durcut, arguments, cause):
    result = durcut("sim", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
