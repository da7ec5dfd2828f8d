"""`durcut sim`, as a whole process."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

DURCUT = Path(sys.executable).with_name("durcut")


def durcut(*arguments, **environment):
    command = [DURCUT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_failure_is_repeated_by_the_command_that_it_prints():
    options = ["--core", "r4-local-reads", "--nodes", 2, "--reads", "fenced", "--layers", 1]
    first = durcut("sim", *options, PYTHONHASHSEED="1")
    assert first.returncode == 1
    assert "DeposedAreMute breaks" in first.stdout
    command = shlex.split(first.stdout.split("To repeat it: durcut ")[1])
    again = durcut(*command, PYTHONHASHSEED="2")
    assert (again.returncode, again.stdout) == (1, first.stdout)


def test_a_seed_gives_the_same_files_in_any_process(tmp_path):
    for name in "12":
        result = durcut("sim", "--seed", 7, "-o", tmp_path / name, PYTHONHASHSEED=name)
        assert result.returncode == 0
        assert "all 10 properties hold: 1 run," in result.stdout
    for file in ("history.jsonl", "protocol.jsonl"):
        assert (tmp_path / "1" / file).read_text() == (tmp_path / "2" / file).read_text()


def test_the_checker_rejects_the_history_of_a_shrunk_run(tmp_path):
    result = durcut("sim", "--core", "r2-one-p1b", "--property", "strict", "-o", tmp_path, "--json")
    violation = json.loads(result.stdout)["violation"]
    assert violation["choices"] < violation["choices_before_shrinking"]
    assert durcut("check", tmp_path / "history.jsonl").returncode == 1


def test_a_search_that_misses_a_hard_state_does_not_pass():
    result = durcut("sim", "--runs", 2, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"]) == (3, "undecided")
    missed = [name for name, runs in report["hard_states"].items() if not runs]
    assert missed
    assert all(name in report["undecided"] for name in missed)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-f 1 --nodes 4", "f = 1 needs 2 to 3 nodes, not 4"),
        ("-f 3", "f must be from 0 to 2, not 3"),
        ("--layers -1", "layers must be from 0 to 2, not -1"),
        ("--runs 0", "--runs"),
        ("--core nonesuch", "r1-fence-on-ballot"),
        (f"-o {os.devnull}/x", "Not a directory"),
    ],
)
def test_bad_usage_names_its_cause(arguments, cause):
    result = durcut("sim", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
