"""What TLC makes of logs. It starts slowly, so all the logs of a test share one run."""

import pytest

from durcut.harness._conform import story
from durcut.harness._conform.log import parse_log
from durcut.harness._conform.validate import TRACE, Case, Validator
from durcut.harness._tla.modules import parse_module
from durcut.harness._tools.process import Deadline
from durcut.model._rollbaccine.broken import BROKEN
from durcut.model._rollbaccine.sim.parameters import Fixed
from durcut.model._rollbaccine.sim.trial import ReplicatorTrial
from durcut.model._sim.search import search

LATE_WRITE = {"ballot": 1, "index": 2, "block": 7, "value": "y"}


def fenced_too_late(log):
    invoke = {"node": "p", "action": "Invoke", "id": 2, "op": "write", "flags": []} | LATE_WRITE
    return log.after("b", "P1b", 1, invoke, {"node": "b", "action": "Replicate"} | LATE_WRITE)


def one_of_three_answers(log):
    return log.change("p", "MatchA", members=["p", "b", "c"])


def preflush(log, **execute):
    return log.change("p", "Invoke", flags=["preflush"]).change("p", "Execute", **execute)


# For each edit: the step that is refused, a definition that is false or the field that differs,
# and the reading that would allow the step.
REFUSED = {
    "late write": (fenced_too_late, "b Replicate", "Fence", "R1"),
    "small quorum": (one_of_three_answers, "q Reconfig", "Covers", "R2"),
    "serves alone": (lambda s: s.change("q", "Serve", acks={}), "q Serve", "Established", "R3"),
    "local read": (lambda s: s.with_a_local_read(), "q Respond", "Confirmed", "R4"),
    "early preflush": (lambda s: preflush(s, acks={"b": 0}), "p Execute", "Released", "R11"),
    "early answer": (
        lambda s: s.change("p", "Respond", acks={"b": 0}),
        "p Respond",
        "Persisted",
        "",
    ),
    "stale copy": (
        lambda s: s.change("q", "Reconfig", copy=[0, 0]),
        "q Reconfig",
        "Designated",
        "",
    ),
    "stale read": (lambda s: s.change("q", "Execute", value="0"), "q Execute", "value", ""),
    "other payload": (lambda s: s.change("b", "Replicate", value="z"), "b Replicate", "value", ""),
    "skipped index": (lambda s: s.change("q", "Probe", index=3), "q Probe", "index", ""),
    "forgotten ballot": (
        lambda s: s.change("matchmaker", "MatchB", 1, prior=[]),
        "matchmaker MatchB",
        "prior",
        "",
    ),
    "primary returns": (
        lambda s: s.change("q", "MatchA", members=["q", "b", "p"]),
        "matchmaker MatchB",
        "Admissible",
        "",
    ),
    "too many members": (
        lambda s: s.change("p", "MatchA", members=["p", "b", "c", "d"]),
        "p MatchA",
        "WellFormed",
        "",
    ),
    "step after a crash": (
        lambda s: s.after("p", "Execute", 0, {"node": "p", "action": "Crash"}),
        "p Respond",
        "Respond",
        "",
    ),
}
READINGS = {name: reading for name, (*_, reading) in REFUSED.items() if reading}


def validate(cases, folder):
    verdicts = Validator().validate(list(cases.values()), folder, Deadline(240))
    return dict(zip(cases, verdicts, strict=True))


@pytest.fixture(scope="module")
def verdicts(sample, tmp_path_factory):
    cases = {name: Case(edit(sample).log()) for name, (edit, *_) in REFUSED.items()}
    cases |= {f"{name} as read": Case(cases[name].log, [r]) for name, r in READINGS.items()}
    cases |= {
        "whole": Case(sample.log()),
        "by node": Case(parse_log(sample.files().items())),
        "patient preflush": Case(preflush(sample, acks={"b": 1}).log()),
        "unheard ack": Case(sample.change("q", "Respond", acks={"b": 1}).log()),
        "needless probe": Case(sample.log(), ["R4"]),
        "gap": Case(sample.log(lambda step: (step["node"], step["seq"]) != ("b", 6))),
        "violation before a gap": Case(
            sample.change("p", "Respond", acks={}).log(lambda step: step["action"] != "Probe")
        ),
        "invented ack": Case(sample.change("p", "Respond", acks={"b": 2}).log()),
    }
    return validate(cases, tmp_path_factory.mktemp("tlc"))


@pytest.mark.parametrize("name", ["whole", "by node", "patient preflush"])
def test_a_right_log_is_followed_to_its_end(verdicts, sample, name):
    assert (verdicts[name].name, verdicts[name].checked) == ("conforms", len(sample.steps))


@pytest.mark.parametrize("name", REFUSED)
def test_the_first_bad_step_is_named_with_what_is_false(verdicts, name):
    _, step, false, reading = REFUSED[name]
    refusal = verdicts[name].refusal
    assert verdicts[name].name == "violation"
    assert f"{refusal.step.node} {refusal.step.action}" == step
    assert false in refusal.names
    assert refusal.accepted_with == ((reading,) if reading else ())


@pytest.mark.parametrize("name", READINGS)
def test_the_reading_allows_what_its_repair_refuses(verdicts, name):
    assert verdicts[f"{name} as read"].name == "conforms"


def test_each_guard_is_quoted_from_its_line_of_the_spec(verdicts):
    modules = Validator().modules
    guards = [guard for name in REFUSED for guard in verdicts[name].refusal.guards]
    assert len(guards) > len(REFUSED)
    for guard in guards:
        rest = modules[guard.module].text.split("\n")[guard.line - 1 :]
        assert " ".join(" ".join(rest).split()).index(guard.text) < len(rest[0])


def test_the_story_goes_down_to_the_false_conjunct(verdicts):
    told = "\n".join(story.tell(verdicts["late write"]))
    assert "run, line 18: b's Replicate is not allowed" in told
    assert "needs seenBallot[n] = b" in told
    assert "b has seenBallot 20 and copy [1, 1]" in told
    assert '`value` is "0" in the log, but "x" in the spec' in story.tell(verdicts["stale read"])[3]


def test_a_preflush_write_is_refused_for_want_of_acknowledgements(verdicts):
    """`Released` tries every ballot. The story must follow the primary's own."""
    assert verdicts["early preflush"].refusal.names[-2:] == ["Released", "Replicated"]


def test_a_gap_is_no_pass_and_hides_no_violation_before_it(verdicts):
    assert (verdicts["gap"].name, verdicts["gap"].refusal) == ("undecided", None)
    both = verdicts["violation before a gap"]
    assert (both.name, len(both.gaps)) == ("violation", 1)


@pytest.mark.parametrize("name", ["invented ack", "unheard ack"])
def test_an_acknowledgement_counts_only_if_it_was_both_sent_and_heard(verdicts, name):
    assert verdicts[name].refusal.step.action == "Respond"


def test_a_reading_that_forbids_a_step_is_named(verdicts):
    assert verdicts["needless probe"].refusal.accepted_without == ("R4",)


@pytest.mark.parametrize(
    ("crash", "verdict"),
    [
        ("Crash(n)", "conforms"),
        ("up' = {} /\\ UNCHANGED <<seenBallot, copy, served, matchmaker, sent>>", "undecided"),
    ],
    ids=["as it is", "with a step of its own"],
)
def test_the_trace_module_takes_only_steps_of_the_spec(sample, tmp_path, crash, verdict):
    validator = Validator()
    validator.config = validator.config.with_sections(PROPERTY=("StaysInReplication",))
    text = validator.modules[TRACE].text.replace("-> Crash(n)", f"-> {crash}")
    validator.modules[TRACE] = parse_module(TRACE, text)
    log = sample.after("q", "Respond", 0, {"node": "q", "action": "Crash"}).log()
    assert validator.validate([Case(log)], tmp_path, Deadline(240))[0].name == verdict


CAUGHT = {
    "r2-one-p1b": "Covers",
    "r3-serve-alone": "Established",
    "r4-local-reads": "Confirmed",
    "r7-early-collection": "Complete",
    "r11-released-at-once": "Released",
    "r12-primary-optional": "HasPrimary",
    "answer-before-replication": "Persisted",
    "deposed-primary-returns": "Admissible",
}


def test_the_logs_of_broken_cores_are_refused_by_the_guard_that_they_lack(tmp_path):
    cases = {}
    for core in CAUGHT:
        found = search(ReplicatorTrial(BROKEN[core], Fixed(f=1)), range(1000))
        readings = [] if found.run.setup.settings.fenced_reads else ["R4"]
        cases[core] = Case(parse_log([(core, found.run.protocol_log)]), readings)
    for core, verdict in validate(cases, tmp_path).items():
        assert CAUGHT[core] in verdict.refusal.names, core
