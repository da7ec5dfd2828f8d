"""The claim form `logs`, on the protocol of `durcut new`. The tutorial's test sees it pass."""

import json
import threading
from pathlib import Path

import pytest

from durcut._new import layout
from durcut._new.names import Names
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load, select
from durcut.harness._claims.settle import Options, settle

CONSTANTS = {"Epochs": 2, "Slots": 2, "Value": {"#set": ["a", "b"]}}
WRITE = {"epoch": 1, "slot": 1, "value": "a"}
GOOD = [
    {"action": "TakeOver", "epoch": 1, "next": 1},
    *({"action": action, **WRITE} for action in ("Send", "Store", "Answer")),
]
REFUTED = {"expect": "refuted", "property": "Conforms", "guard": "Fence"}


@pytest.fixture(autouse=True)
def protocol(elsewhere):
    layout.write(elsewhere, layout.files(Names.of("p")))


def write(name, steps, /, **header):
    header |= {"durcut_protocol": 1, "system": "p", "constants": CONSTANTS}
    Path(name).write_text("".join(f"{json.dumps(line)}\n" for line in [header, *steps]))


def check(**keys):
    claim = {"id": "c", "statement": "S.", "source": "-", "bounds": "-", "expect": "holds"}
    claim |= {"engine": "sim", "form": "logs", "spec": "trace/TraceP.tla"} | keys
    lines = [f"{key} = {json.dumps(value)}" for key, value in claim.items()]
    Path("claims.toml").write_text("\n".join(["[[claim]]", *lines]))
    return select(load([Path()]), None, deep=False)[0]


def report(**keys):
    return settle(check(**keys), Options(), threading.Event())


def test_the_last_line_of_the_last_log_counts_even_after_a_cached_pass():
    write("1.jsonl", GOOD)
    write("2.jsonl", GOOD)
    assert report(logs="*.jsonl").outcome.reason == "8 steps in 2 logs"
    assert report(logs="*.jsonl").cached
    write("2.jsonl", [*GOOD, {"action": "TakeOver", "epoch": 2, "next": 1}])
    failed = report(logs="*.jsonl")
    assert failed.outcome.status == "failed"
    assert "  2.jsonl, line 6: TakeOver is not allowed" in failed.story
    assert "  `next` is 1 in the log, but 2 in the spec" in failed.story


@pytest.mark.parametrize(
    ("steps", "header", "status", "reason"),
    [
        (GOOD, {"steps": 5}, "undecided", "ends after 4 of its header's 5 steps"),
        ([], {}, "undecided", "the log has no step"),
        (GOOD[:3], {}, "failed", "vacuous: Answer never fired"),
        ([*GOOD, GOOD[2] | {"crc": 7}], {}, "failed", "does not read Store.crc"),
    ],
)
def test_a_log_that_shows_too_little_is_no_pass(steps, header, status, reason):
    write("run.jsonl", steps, **header)
    outcome = report(logs="run.jsonl").outcome
    assert outcome.status == status and reason in outcome.reason


def test_a_log_cannot_choose_a_laxer_spec_than_its_claim_names():
    Path("trace/TraceP.toml").write_text(
        "[readings.lax]\nmeaning = 'no fence'\noverride = ['Fence <- Lax']"
    )
    spec = Path("trace/TraceP.tla")
    spec.write_text(spec.read_text().replace("LoggedWrite ==", "Lax(w) == TRUE\nLoggedWrite =="))
    stale = [*GOOD[:2], {"action": "TakeOver", "epoch": 2, "next": 1}, *GOOD[2:]]
    write("run.jsonl", stale, readings=["lax"])
    cause = """run.jsonl, line 1: the claim's `readings` lacks "lax", which the log asks for"""
    with pytest.raises(ClaimError, match=cause):
        check(logs="run.jsonl")
    outcome = report(command='cp run.jsonl "$LOGS"').outcome
    assert (outcome.status, outcome.reason) == ("failed", cause)
    assert report(logs="run.jsonl", readings=["lax"]).outcome.status == "passed"


def test_each_log_that_is_kept_as_bad_must_be_refused():
    write("trace/then-good.jsonl", GOOD)
    outcome = report(logs="trace/*.jsonl", **REFUTED).outcome
    assert outcome.status == "failed"
    assert outcome.reason.startswith("trace/then-good.jsonl: expected Fence to be false")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("true", "the command wrote no log into $LOGS"),
        ('cp trace/*.jsonl "$LOGS"; echo oops; exit 4', "the command exited with 4\noops"),
        ('mkdir "$LOGS/a"; echo [] > "$LOGS/a/run.txt"', "a/run.txt, line 1: a line must be"),
        ('echo [] > "$SCRATCH/run"; ln -s "$SCRATCH" "$LOGS/a"', "a/run, line 1: a line must be"),
    ],
)
def test_a_command_must_succeed_and_write_only_logs(command, reason):
    outcome = report(command=command).outcome
    assert outcome.status == "failed" and outcome.reason.startswith(reason)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "exactly one of `logs` and `command`"),
        ({"logs": "absent/*.jsonl"}, "no file matches"),
        ({"logs": "README.md"}, "README.md, line 1: not JSON"),
        ({"command": "true", "idle": ["Stor"]}, "Stor is none of"),
        ({"command": "true", "spec": "P.tla"}, "a trace spec extends module TraceLog"),
    ],
)
def test_a_claim_that_cannot_run_is_bad_input(keys, cause):
    with pytest.raises(ClaimError, match=cause):
        check(**keys)
