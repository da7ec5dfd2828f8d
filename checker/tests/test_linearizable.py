"""`check_linearizable` and `assert_linearizable`, with built-in models and with a user's."""

import random
import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import pytest

from durcut import HistoryError, ModelError, assert_linearizable, check_linearizable

MANUAL = Path(__file__).parents[2] / "docs" / "linearizability.md"


def call(f, value=None, result=None, kind="ok", process=0, **more):
    entry = {"process": process, "f": f, **more}
    return [entry | {"type": "invoke", "value": value}, entry | {"type": kind, "value": result}]


def at_once(*calls):
    return [one[end] | {"process": p} for end in (0, 1) for p, one in enumerate(calls)]


class Register:
    def step(self, state, op):
        if op.f == "write":
            yield op.value
        elif op.f == "read" and op.result == state:
            yield state
        elif op.f == "cas" and op.value[0] == state:
            yield op.value[1]


class Log:
    initial = ()

    def step(self, state, op):
        if op.f == "add":
            yield (*state, op.value)


def model(**members):
    return type("Mine", (Register,), members)


def test_the_manuals_example_runs_as_printed():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(block, names)
    names["test_queue"]()
    history = call("enqueue", 1) + call("enqueue", 2) + call("dequeue", result=2)
    with pytest.raises(AssertionError, match=r"dequeue -> 2: impossible in the state \(1, 2\)"):
        assert_linearizable(history, names["Queue"])


def test_a_violation_tells_the_longest_order_and_why_nothing_follows():
    history = call("write", 1, 1) + at_once(
        call("cas", [1, 2], [1, 2]), call("cas", [1, 3], [1, 3])
    )
    (violation,) = check_linearizable(history).violations
    assert violation.lines == (4, 6)
    assert [(s.text, s.note) for s in violation.order] == [("write 1", "1"), ("cas [1 2]", "2")]
    assert [(s.text, s.note) for s in violation.next] == [
        ("cas [1 3]", "the register holds 2, not 1")
    ]


@pytest.mark.parametrize(
    ("name", "initial", "history"),
    [
        ("register", 0, call("read", result=0)),
        (Register, 0, call("read", result=0)),
        ("kv", "a", call("append", "b", key=1) + call("get", result="ab", key=1)),
        ("mutex", True, call("release")),
        ("multi-register", {"x": 1}, call("txn", [["r", "x", None]], [["r", "x", 1]])),
    ],
)
def test_the_initial_value_decides(name, initial, history):
    assert check_linearizable(history, name, initial=initial)
    assert check_linearizable(history, name).verdict == "violation"


def test_a_read_of_nil_says_nothing_where_the_initial_value_is_another():
    history = call("write", 1) + call("read")
    assert check_linearizable(history).verdict == "violation"
    result = check_linearizable(history, initial=0)
    assert result and "1 ignored" in result.warnings[-1]


def test_what_cannot_be_meant_is_refused():
    with pytest.raises(HistoryError, match="line 1: register has no :cas"):
        check_linearizable(call("cas", [1, 2]), "register")
    with pytest.raises(HistoryError, match="a mutex starts held"):
        check_linearizable(call("acquire"), initial=3)
    with pytest.raises(HistoryError, match="this is a block history"):
        check_linearizable([{"durcut": 1}])
    with pytest.raises(ValueError, match='no built-in model "queue"'):
        check_linearizable(call("read"), "queue")


@pytest.mark.parametrize("history", [call("read", kind="info"), call("write", 1, kind="fail")])
def test_the_assertion_fails_where_nothing_was_tested(history):
    with pytest.raises(AssertionError, match="nothing was tested"):
        assert_linearizable(history)


def test_the_assertion_fails_where_every_read_was_ignored():
    with pytest.raises(AssertionError, match="nothing was tested"):
        assert_linearizable(call("read"), initial=0)


def test_transactions_that_only_write_test_little():
    for value in [["w", "x", 1]], ["key", [["w", "x", 1]]]:
        result = check_linearizable(call("txn", value, value))
        assert result.warnings == ("little was tested: only writes completed",)


def test_values_in_a_field_of_another_name_are_refused():
    history = call("write", 1, 1) + call("read", result=2)
    for entry in history:
        entry["val"] = entry.pop("value")
    with pytest.raises(HistoryError, match="line 1: the :write has no :value"):
        check_linearizable(history)
    assert check_linearizable(call("write") + call("read"))


def test_a_response_may_not_leave_out_a_write():
    history = call("txn", [["w", "x", 1], ["r", "y", None]], [["r", "y", None]])
    with pytest.raises(HistoryError, match='line 1: the response leaves out the write of "x"'):
        check_linearizable(history)


@pytest.mark.parametrize(("seen", "verdict"), [(1, "consistent"), (2, "violation")])
def test_a_transaction_that_reads_may_be_invoked_with_nil(seen, verdict):
    history = call("write", [["w", "x", 1]]) + call("read", kind="info")
    result = check_linearizable(history + call("read", result=[["r", "x", seen]]))
    assert (result.model, result.verdict) == ("multi-register", verdict)


@pytest.mark.parametrize(
    "history",
    [
        call("put", ["k", 1]) + call("get", "k", 1),
        call("write", ["k", 1]) + call("read", "k", ["k", 1]),
        call("get", ["k", None], ["k", None]) + call("put", 1),
        call("acquire", ["k", None]) + call("acquire"),
    ],
)
def test_keys_in_only_some_values_are_refused(history):
    with pytest.raises(HistoryError, match=r"line 3: expected the value \[key ...\], as on line 1"):
        check_linearizable(history)


@pytest.mark.parametrize(("times", "warns"), [((1, 9, 2, 3), True), ((1, 2.5, 2.5, 9), False)])
def test_a_violation_says_if_the_entries_are_not_in_order_of_time(times, warns):
    entries = call("write", 1) + call("read", process=1)
    result = check_linearizable([e | {"time": t} for e, t in zip(entries, times, strict=True)])
    assert result.verdict == "violation"
    assert any("line 3 has an earlier :time than line 2" in w for w in result.warnings) == warns


def test_a_model_in_python_agrees_with_the_built_in_one():
    rng, verdicts = random.Random(1), set()
    for _ in range(300):
        history = []
        for _ in range(3):
            f = rng.choices(["read", "write", "cas"], [2, 3, 1], k=3)
            values = {"write": rng.randrange(2), "cas": [rng.randrange(2), rng.randrange(2)]}
            kinds = rng.choices(["ok", "info", "fail"], [4, 2, 1], k=3)
            calls = [call(f[at], values.get(f[at]), rng.randrange(2), kinds[at]) for at in range(3)]
            history += at_once(*calls)
        expected = check_linearizable(history, "cas-register").verdict
        hinted = model(is_read_only=lambda _, op: op.f == "read")
        assert {check_linearizable(history, m).verdict for m in (Register, hinted)} == {expected}
        verdicts.add(expected)
    assert verdicts == {"consistent", "violation"}


def test_a_model_may_be_nondeterministic():
    class Lossy(Register):
        def step(self, state, op):
            return [*super().step(state, op), *[state] * (op.f == "write")]

    history = call("write", 1) + call("write", 2)
    assert check_linearizable(history + call("read", result=1), Lossy)
    assert not check_linearizable(history + call("read", result=1) + call("read", result=2), Lossy)


def test_a_model_is_split_by_key_only_if_it_says_so():
    history = call("write", 1, key="a") + call("read", result=1, key="b")
    assert check_linearizable(history, Register)
    result = check_linearizable(history, model(part=lambda _, op: op.key))
    assert [violation.key for violation in result.violations] == ["'b'"]


def test_a_model_sees_the_process_only_if_it_asks():
    class Lock:
        def step(self, owner, op):
            if owner == (None if op.f == "lock" else op.process):
                yield op.process if op.f == "lock" else None

    with pytest.raises(ModelError, match="set needs_process = True"):
        check_linearizable(call("lock"), Lock)
    Lock.needs_process = True
    again = call("lock", process=1) + call("unlock", process=1) + call("lock", process=2)
    assert check_linearizable(again + call("unlock", process=2), Lock)
    assert not check_linearizable(again + call("unlock", process=1), Lock)


def test_values_arrive_hashable(tmp_path):
    path, seen = tmp_path / "history", []
    path.write_text(
        '0 :invoke :f [:a {"b" #{1}} 1/2 0.5 18446744073709551617 #t nil]\n0 :ok :f nil'
    )
    check_linearizable(path, model(step=lambda _, state, op: seen.append(op.value) or [op.value]))
    assert seen[0] == ("a", {"b": {1}}, Fraction(1, 2), 0.5, 2**64 + 1, ("t", None))


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"step": lambda *_: 1 / 0}, r"step failed .* line 1: ZeroDiv.*test_linearizable.py, line"),
        ({"step": lambda *_: (True, 1)}, r"must yield the next states, not return \(True, 1\)"),
        ({"step": lambda *_: None}, "must yield"),
        ({"step": lambda *_: [[]]}, "must be hashable"),
        ({"step": lambda *_: exit(0)}, "SystemExit"),
        ({"step": lambda _, state, op: [] if op.ok else [bool(op.result)]}, "test op.ok first"),
        ({"step": None}, "has no step"),
        ({"initial": {}}, "initial: a state must be hashable"),
        ({"initial": lambda _: 0}, "not a function"),
        ({"is_read_only": lambda _, op: op.ok}, "it changed the state"),
        ({"part": lambda *_: []}, "Mine.part failed"),
    ],
)
def test_a_broken_model_gives_no_verdict(members, cause):
    history = at_once(call("write", 1), call("write", 2, kind="info"))
    with pytest.raises(ModelError, match=cause):
        check_linearizable(history, model(**members))


@dataclass(unsafe_hash=True)
class Cell:
    value: object = None


class PlainCell:
    def __init__(self):
        self.value = None


@pytest.mark.parametrize(
    ("initial", "holder", "cause"),
    [
        (PlainCell, lambda _, state: state, "a state must be equal by value"),
        (Cell, lambda _, state: state, "gave two answers"),
        (lambda: (PlainCell(),), lambda _, state: state[0], "gave two answers"),
        (lambda: None, lambda self, _: self, "gave two answers"),
    ],
)
def test_a_model_that_changes_its_state_in_place_gives_no_verdict(initial, holder, cause):
    def step(self, state, op):
        if op.f == "write":
            holder(self, state).value = op.value
        if op.f == "write" or op.result == holder(self, state).value:
            yield state

    stale = call("write", 1) + call("read", result=1) + call("write", 2) + call("read", result=1)
    with pytest.raises(ModelError, match=cause):
        check_linearizable(stale, model(initial=initial(), value=None, step=step))


def test_a_state_that_a_generator_returns_is_no_violation():
    def step(_, state, op):
        if op.f == "write":
            return op.value
        yield state

    with pytest.raises(ModelError, match="must yield the next states, not return 1"):
        check_linearizable(call("write", 1), model(step=step))


def test_an_interrupt_passes_through():
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check_linearizable(call("read"), model(step=interrupt))


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"timeout": 0.05}, "time limit"), ({"memory": 2 << 20}, "memory"), ({"memory": 9}, "line")],
)
def test_a_limit_ends_in_undecided(limit, cause):
    history = at_once(*(call("add", n) for n in range(30))) + call("never")
    result = check_linearizable(history, Log, **limit)
    assert result.verdict == "undecided" and cause in result.undecided.reason
    with pytest.raises(AssertionError, match="undecided"):
        assert_linearizable(history, Log, **limit)


def test_a_hard_key_does_not_hide_a_fault_in_an_easy_one():
    class Logs(Log):
        def part(self, op):
            return op.key

    hard = at_once(*(call("add", n, key=1) for n in range(30))) + call("never", key=1)
    result = check_linearizable(hard + call("never", key=2), Logs)
    assert [violation.key for violation in result.violations] == ["2"]
