"""The step function of the Coq proof must take what the core does, and nothing that is wrong."""

import subprocess

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load
from durcut.harness._conform import acceptor
from durcut.harness._conform.log import parse_log
from durcut.harness._conform.merge import merge
from durcut.harness._tools.process import Deadline
from durcut.model._rollbaccine.broken import BROKEN, REPAIRED
from durcut.model._rollbaccine.sim import simulate
from durcut.model._rollbaccine.sim.parameters import Fixed

FENCED = Fixed(None, None, None, None, "fenced")


@pytest.fixture(scope="module")
def program():
    return acceptor.build(Deadline(600))


@pytest.fixture
def follow(program, tmp_path):
    def follow(*logs, order=lambda log: merge(log).steps):
        return acceptor.follow(program, [(g.f, order(g)) for g in logs], tmp_path, Deadline(60))

    return follow


def log_of(run):
    return parse_log([("run", run.protocol_log)])


def as_logged(log):
    return sorted((step for steps in log.steps.values() for step in steps), key=lambda s: s.line)


def test_the_sample_is_a_run_with_a_crash_in_its_history(follow, sample):
    [result] = follow(sample.log())
    assert (result.refused, len(result.steps)) == (None, len(sample.steps))
    assert [line["type"] for line in result.history] == ["invoke", "ok", "crash", "invoke", "ok"]
    assert result.history[0]["value"] == result.history[-1]["value"] != 0


@pytest.mark.parametrize(
    ("node", "action", "change", "guard"),
    [
        ("p", "MatchA", {"members": ["p"]}, "WellFormed"),
        ("matchmaker", "MatchB", {"prior": [20]}, "prior"),
        ("p", "Reconfig", {"copy": [0, 1]}, "copy"),
        ("b", "Join", {"index": 1}, "index"),
        ("p", "Serve", {"acks": {}}, "Established"),
        ("p", "Invoke", {"index": 10**30}, "index"),
        ("b", "Replicate", {"value": "y"}, "value"),
        ("b", "Replicate", {"block": None}, "value"),
        ("p", "Respond", {"acks": {"b": 0}}, "Persisted"),
        ("p", "Respond", {"acks": {"b": 1, "stranger": 1}}, "acks"),
        ("q", "Reconfig", {"answers": {}}, "Covers"),
        ("q", "Reconfig", {"answers": {"b": [1, 0]}}, "answers"),
        ("q", "Execute", {"value": "0"}, "Intact"),
        ("q", "Respond", {"value": "0"}, "value"),
        ("q", "Respond", {"acks": {"b": 1}}, "Confirmed"),
    ],
)
def test_a_wrong_field_is_refused_at_its_step(follow, sample, node, action, change, guard):
    [result] = follow(sample.change(node, action, **change).log(), order=as_logged)
    assert (result.refused.node, result.refused.action, result.guards) == (node, action, (guard,))


def test_only_the_primary_serves(follow, sample):
    usurper = {"node": "b", "action": "Serve", "ballot": 1}
    [result] = follow(sample.after("b", "Join", 0, usurper).log(), order=as_logged)
    assert (result.refused.node, result.guards) == ("b", ("node",))


@pytest.mark.parametrize(
    ("core", "guard"),
    [
        ("r2-one-p1b", "Covers"),
        ("r3-serve-alone", "Established"),
        ("r4-local-reads", "Confirmed"),
        ("r7-early-collection", "Complete"),
        ("r11-released-at-once", "Released"),
        ("r12-primary-optional", "HasPrimary"),
        ("acknowledge-across-a-gap", "index"),
        ("answer-before-replication", "Persisted"),
        ("deposed-primary-returns", "Admissible"),
        ("no-conflict-queue", "IsNext"),
    ],
)
def test_a_broken_core_is_refused_by_the_guard_that_it_lacks(follow, core, guard):
    def refused(seeds):
        results = follow(*(log_of(simulate(seed, BROKEN[core], FENCED)) for seed in seeds))
        return any(guard in result.guards for result in results)

    assert any(refused(range(first, first + 8)) for first in range(0, 80, 8))


def shape(history):
    """A history without its names: blocks and values are numbered as they appear."""
    blocks, values, flying, lines = {}, {"0": 0}, {}, []
    for line in history:
        if line["type"] == "invoke":
            flying[line["id"]] = (len(lines), line["op"])
        invoked, op = flying.get(line.get("id"), (None, None))
        shown = (line["type"], op) in (("invoke", "write"), ("ok", "read"))
        value = values.setdefault(str(line["value"]), len(values)) if shown else None
        block = blocks.setdefault(line["block"], len(blocks)) if "block" in line else None
        lines.append((line["type"], invoked, op, block, value, line.get("flags")))
    return lines


def test_the_proved_history_is_the_one_that_the_simulator_records(follow):
    runs = [simulate(seed, REPAIRED, FENCED) for seed in range(40)]
    results = follow(*map(log_of, runs), order=as_logged)
    for run, result in zip(runs, results, strict=True):
        assert result.refused is None
        assert shape(result.history) == shape(run.history[1:])
    left_out = sum(step.action == "Invoke" for result in results for step in result.steps)
    left_out -= sum(line["type"] == "invoke" for result in results for line in result.history)
    assert left_out > 0
    assert sum(line["type"] == "crash" for result in results for line in result.history) > 20


@pytest.mark.parametrize(
    "text", ["Do Crash 0", "log 1\nDo Crash", "log 1\nDo Crash 0 0", "log 1\nDo Fly 0", "log -1"]
)
def test_the_driver_rejects_a_malformed_line(program, tmp_path, text):
    (tmp_path / "entries").write_text(text)
    done = subprocess.run([program, tmp_path / "entries"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"line {len(text.splitlines())}: ")


def outcome(folder, keys):
    (folder / "claims.toml").write_text(
        '[[claim]]\nid = "c"\nstatement = "S."\nsource = "-"\nbounds = "-"\n'
        f'engine = "sim"\nform = "extracted"\nruns = 2\n{keys}\n'
    )
    [check] = load([folder])
    return check.run(folder, Deadline(600))


REFUTED = 'expect = "refuted"\nproperty = "Accepted"\n'


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ('expect = "holds"\nreads = "local"\nf = 1', "a step is refused"),
        ('expect = "holds"\nreads = "fenced"\nat_least = { steps = 99999 }', "vacuous: only"),
        (f'{REFUTED}guard = "Fence"\nreads = "fenced"', "all is accepted"),
        (f'{REFUTED}guard = "Fence"\nreads = "local"\nf = 1', "but not by Fence"),
    ],
)
def test_a_claim_fails_without_its_evidence(tmp_path, keys, reason):
    result = outcome(tmp_path, keys)
    assert result.status == "failed"
    assert reason in result.reason


def test_a_refuted_claim_must_name_its_guard(tmp_path):
    with pytest.raises(ClaimError, match="guard"):
        outcome(tmp_path, REFUTED)
