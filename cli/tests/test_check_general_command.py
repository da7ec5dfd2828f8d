"""`durcut check` on Jepsen histories."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

DURCUT = Path(sys.executable).with_name("durcut")
BLOCKS = Path(__file__).parents[2] / "traces" / "litmus" / "read-sees-write.jsonl"
READS_ZERO = "{:process 0 :type :invoke :f :read}\n{:process 0 :type :ok :f :read :value 0}\n"
MODEL = """
from dataclasses import dataclass
from neighbour import ZERO

@dataclass
class Zero:
    initial: int = ZERO

    def step(self, state, op):
        print("a model may print")
        if op.result == state:
            yield state

class Broken:
    def step(self, state, op):
        yield state + 1
"""


@pytest.fixture
def check(tmp_path):
    (tmp_path / "h.edn").write_text(READS_ZERO)
    (tmp_path / "mine.py").write_text(MODEL)
    (tmp_path / "neighbour.py").write_text("ZERO = 0")
    (tmp_path / "typo.py").write_text("class :")

    def run(*arguments, **options):
        command = [DURCUT, "check", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, **options)
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr
        return done.returncode, done.stdout, done.stderr

    return run


def test_each_file_is_recognised_by_its_content(check):
    status, out, _ = check("-", BLOCKS, "--json", input=READS_ZERO)
    found = [(one["model"], one["verdict"]) for one in map(json.loads, out.splitlines())]
    assert (status, found) == (1, [("register", "violation"), ("durable-cut", "consistent")])


def test_a_violation_is_explained_and_its_witness_violates(check):
    status, out, _ = check("h.edn", "--witness", "w.edn")
    assert status == 1
    assert "      line 1  process 0  read -> 0: the register holds nil, not 0" in out.splitlines()
    assert check("w.edn")[0] == 1
    assert check("h.edn", "--initial", "0")[0] == 0


def test_text_from_the_history_stays_text(check):
    hostile = READS_ZERO.replace(":value 0", ':value "\x1b[2J"').replace(" 0 ", " a\x1bb ")
    status, out, _ = check("-", input=hostile)
    assert status == 1 and "\x1b" not in out


def test_a_model_of_ones_own(check):
    status, out, errors = check("h.edn", "--model", "mine.py:Zero", "--json")
    assert (status, json.loads(out)["model"]) == (0, "Zero")
    assert set(errors.splitlines()) == {"a model may print"}
    assert check("h.edn", "--model", "mine.py:Zero", "--initial", "1")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "mine.py:Broken"], "mine.py, line 16)"),
        (["--model", "mine.py:Missing"], "mine.py has no 'Missing'"),
        (["--model", "absent.py:Zero"], "absent.py is not a Python file"),
        (["--model", "typo.py:Zero"], "cannot load typo.py: SyntaxError"),
        (["--model", "queue"], "nor file.py:Name"),
        (["--model", "strict"], "--model strict is only for block histories"),
        (["--model", "strict", "--initial", "0"], "--initial is for Jepsen histories"),
        (["--model", "kv", "--certify"], "--certify is only for block histories"),
        (["--initial", "[1"], "not a value in EDN or JSON"),
        ([BLOCKS, "--model", "register"], "this is a block history"),
    ],
)
def test_a_mistake_is_named(check, arguments, cause):
    status, _, errors = check("h.edn", *arguments)
    assert status == 2 and cause in errors
