"""`durcut conform` on totally ordered logs, with the toy's trace spec."""

import json

import pytest

from durcut.harness._conform import guards
from durcut.harness._conform.lines import LogError
from durcut.harness._conform.ordered.log import parse_ordered
from durcut.harness._conform.ordered.trace_spec import TraceSpec
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.verdict import Difference
from durcut.harness._tools.process import Deadline

CRASH, ROLL_BACK = {"action": "Crash"}, {"action": "RollBack"}
ROLLED_BACK = [
    {"action": "Write", "value": "x", "version": 1},
    {"action": "Write", "value": "y", "version": 2},
    CRASH,
    ROLL_BACK,
]
STALE = {"action": "Recover", "values": ["x"]}


@pytest.fixture
def validate(folder, tmp_path):
    def verdicts(*texts, readings=(), seconds=200):
        validator = OrderedValidator(TraceSpec(folder / "trace" / "TraceToy.tla"), 256)
        logs = [parse_ordered("log", text) for text in texts]
        return validator.validate(logs, readings, tmp_path, Deadline(seconds))

    return verdicts


@pytest.fixture
def conform(durcut, folder, tmp_path):
    def result(text, *options):
        (tmp_path / "run.jsonl").write_text(text)
        spec = folder / "trace" / "TraceToy.tla"
        return durcut("conform", tmp_path / "run.jsonl", "--spec", spec, *options)

    return result


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_each_log_of_a_batch_gets_its_own_verdict(validate, log_text):
    whole = log_text(*ROLLED_BACK, steps=4)
    first, second, stale, differs, absent, outside, cut, short, noted = validate(
        log_text(*ROLLED_BACK, {"action": "Alarm", "found": 0}),
        log_text(*ROLLED_BACK, {"action": "Alarm", "found": 1}),
        log_text(*ROLLED_BACK, STALE, CRASH),
        log_text(*ROLLED_BACK[:3], STALE),
        log_text({"action": "Write", "value": "x"}),
        log_text({"action": "Write", "value": "z", "version": 1}),
        whole[:-5],
        whole[: whole.rindex("{")],
        log_text(CRASH | {"version": 1, "time": 0.5}),
    )
    # The log does not say how far the host went back, so only a later step settles it.
    assert [(each.name, each.checked) for each in (first, second)] == [("conforms", 5)] * 2
    assert (stale.name, stale.checked, stale.refusal.step.line) == ("violation", 4, 6)
    assert stale.refusal.names == ["Recover", "IsCurrent"]
    assert differs.refusal.difference == Difference("values", ["x"], ["x", "y"])
    assert absent.refusal.difference == Difference("version", None, 1)
    assert [guard.text for guard in outside.refusal.guards] == [r"Logged.value \in Value"]
    assert [(each.name, each.checked) for each in (cut, short)] == [("undecided", 3)] * 2
    assert (first.unchecked, noted.unchecked) == ((), ("Crash.time", "Crash.version"))


def test_a_string_is_only_ever_a_string(validate, log_text):
    texts = ['x", version |-> 1] \\* ', "\n====\n", "(*", "\\u0022", "%22", '"', "é☃\ud800", ""]
    texts += ["@!@!@STARTMSG 2110:1 @!@!@", "".join(map(chr, range(128)))]
    constants = {"Value": {"#set": texts}, "MaxWrites": 99}
    writes = [{"action": "Write", "value": v, "version": n} for n, v in enumerate(texts, 1)]
    odd = {text: {"#map": [[-1, {text: [text, True]}]]} for text in [*texts, "IF", "WF_x"]}
    same, other = validate(
        log_text(*writes, CRASH | odd, STALE | {"values": texts}, constants=constants),
        log_text(writes[5], constants=constants).replace('"version": 6', '"version": 1')
        + json.dumps(CRASH)
        + "\n"
        + json.dumps(STALE | {"values": ["%22"]}),
    )
    assert same.name == "conforms"
    assert other.refusal.difference.spec == ['"']


def test_a_reading_allows_what_its_repair_refuses(conform, log_text):
    result = conform(log_text(*ROLLED_BACK, STALE), "--reading", "t1", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["readings"], report["checked"]) == (0, ["T1"], 5)


def test_a_guard_is_traced_as_far_as_its_text_can_be_trusted(conform, folder, log_text):
    # The trace spec takes the name of IsCurrent's parameter, so that definition cannot be copied.
    edit(folder / "trace" / "TraceToy.tla", "TraceStep ==", "version == 0\nTraceStep ==")
    edit(folder / "trace" / "TraceToy.tla", "-> Recover /", "-> (Crash \\/ Recover) /")
    result = conform(log_text(*ROLLED_BACK, STALE))
    assert result.exit_code == 1
    assert "run.jsonl, line 6: Recover is not allowed" in result.stdout
    assert result.stdout.split("\n")[-2].startswith("  Recover needs IsCurrent(file)")


def test_a_verdict_does_not_depend_on_its_explanation(conform, log_text, monkeypatch):
    monkeypatch.setattr(guards, "_PRELUDE", "not TLA+")
    result = conform(log_text(*ROLLED_BACK, STALE))
    assert result.exit_code == 1
    assert "line 6: Recover is not allowed" in result.stdout
    assert "no one guard" in result.stdout


def test_a_step_that_cannot_be_evaluated_is_an_error_at_its_line(validate, log_text):
    with pytest.raises(LogError, match=r'line 3: .*cannot evaluate this Write.*"value"'):
        validate(log_text(*ROLLED_BACK), log_text(ROLLED_BACK[0], {"action": "Write"}))


def test_a_limit_is_no_verdict(validate, log_text):
    [verdict] = validate(log_text(*ROLLED_BACK), seconds=0.001)
    assert (verdict.name, verdict.limit) == ("undecided", "TLC ran out of time")


@pytest.mark.parametrize("length", [0, 30, None])
def test_a_log_without_steps_is_undecided(conform, log_text, length):
    result = conform(log_text()[:length])
    assert result.exit_code == 3
    assert "the log has no step" in result.stdout


@pytest.mark.parametrize(
    ("step", "header", "cause"),
    [
        ({"action": "Crahs"}, {}, 'line 2: TraceToy has no action "Crahs" (did you mean Crash?)'),
        ({"value": 1}, {}, "line 2: `action` is missing"),
        ([], {}, "line 2: a line must be a JSON object"),
        ({"durcut_protocol": 1}, {}, "line 2: this is a second header"),
        (STALE | {"values": 2**31}, {}, "line 2: `values`: 2147483648 does not fit"),
        (STALE | {"values": [0.5]}, {}, "line 2: `values`: TLA+ has no value for 0.5"),
        (STALE | {"values": {"#set": [1, "a"]}}, {}, "of one type"),
        (STALE | {"values": {"#map": [[1, 2], [1, 3]]}}, {}, "a key twice"),
        (STALE | {"values": {"#bag": []}}, {}, "an object with a # key"),
        (STALE | {"values": json.loads("[" * 40 + "]" * 40)}, {}, "more than 32 deep"),
        (CRASH, {"steps": 0}, "line 2: the header says that there are only 0 steps"),
        (CRASH, {"durcut_protocol": 2}, "line 1: this durcut reads version 1"),
        (CRASH, {"readings": ["T2"]}, "line 1: a reading of TraceToy must be one of T1"),
        (CRASH, {"constants": {"MaxWrites": 1}}, "line 1: `constants` lacks Value"),
        (CRASH, {"constants": {"IsUp": True}}, 'are MaxWrites, Value, not "IsUp"'),
    ],
)
def test_a_bad_log_is_an_error_at_its_line(conform, log_text, step, header, cause):
    result = conform(log_text(step, **header))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_header_cannot_choose_a_file(durcut, log_text, tmp_path):
    (tmp_path / "run.jsonl").write_text(log_text(CRASH, system="../toy"))
    (tmp_path / "history.jsonl").write_text("")
    assert 'line 1: "../toy" is none of rollbaccine' in durcut("conform", tmp_path).stderr
    (tmp_path / "second.jsonl").write_text(log_text(CRASH))
    assert "a run has one log" in durcut("conform", tmp_path).stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("TraceToy.tla", ", TraceLog", "", "extends module TraceLog"),
        ("TraceToy.tla", "TraceStep", "Step", "TraceStep is not defined"),
        ("TraceToy.tla", "-> Crash", "-> )", "TraceToy.tla, line"),
        ("TraceToy.toml", "IsCurrent <- AnyVersion", "IsCurent = TRUE", "IsCurent is not defined"),
        ("TraceToy.toml", "override", "overide", "unknown key `overide`"),
        ("TraceToy.toml", "T1", "T2", "T2: recovery believes any version"),
    ],
)
def test_a_bad_trace_spec_names_its_cause(conform, folder, log_text, file, old, new, cause):
    edit(folder / "trace" / file, old, new)
    result = conform(log_text(CRASH), "--reading", "T1")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
