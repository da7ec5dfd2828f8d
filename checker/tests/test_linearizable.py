"""`check_linearizable` and `assert_linearizable`, with built-in models and with a user's."""

import random
import re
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
    assert seen == [("a", {"b": {1}}, Fraction(1, 2), 0.5, 2**64 + 1, ("t", None))]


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
