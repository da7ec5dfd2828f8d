"""`durcut.check` as a program uses it."""

import pickle
import random
import time
from pathlib import Path

import pytest

import durcut

LITMUS = Path(__file__).parents[2] / "traces" / "litmus"
HEADER = {"durcut": 1, "initial": "0"}
CRASH = [{"type": "crash"}]


def request(op, reply=None, **fields):
    return [
        {"type": "invoke", "id": 1, "op": op, **fields},
        {"type": "ok", "id": 1, "value": reply},
    ]


def write(block, value, **fields):
    return request("write", block=block, value=value, **fields)


def read(block, value, **fields):
    return request("read", value, block=block, **fields)


FLUSH = request("flush")


@pytest.mark.parametrize(
    ("name", "kind", "block", "starts"),
    [
        ("torn-block", "never-written", 0, [5]),
        ("read-from-the-future", "read-from-the-future", 0, [2, 4]),
        ("stale-read", "stale-read", 0, [2, 4, 6]),
        ("fua-write-lost", "lost-fua-write", 0, [2, 4, 5]),
        ("second-flush-joins-the-first", "lost-flushed-write", 1, [5, 7, 10, 13]),
        ("preflush-payload-lost", "lost-preflush-write", 0, [2, 4, 5]),
        ("commit-record-before-journal", "payload-before-flush", 0, [2, 4, 5, 6, 8]),
        ("new-then-old-read", "conflicting-reads", 0, [2, 4, 5, 7]),
        ("lost-write-comes-back", "changed-across-crash", 0, [2, 4, 5, 7, 8]),
    ],
)
def test_each_kind_is_told_with_its_lines(name, kind, block, starts):
    result = durcut.check(LITMUS / f"{name}.jsonl")
    [violation] = result.violations
    assert not result
    assert (violation.kind, violation.block) == (kind, block)
    assert [step.line for step in violation.story] == starts


def test_the_story_names_the_first_flush_that_made_the_write_durable():
    events = [HEADER, *FLUSH, *write(0, "a"), *FLUSH, *FLUSH, *CRASH, *read(0, "0")]
    [violation] = durcut.check(events).violations
    assert violation.lines == (4, 5, 6, 7, 10, 11, 12)


def test_the_witness_keeps_the_write_that_a_stale_read_saw():
    events = [HEADER, *write(0, "a"), *write(0, "a"), *write(0, "b"), *read(0, "a")]
    [violation] = durcut.check(events).violations
    assert (violation.kind, violation.lines) == ("stale-read", (4, 5, 6, 7, 8, 9))


def test_the_model_is_the_callers_then_the_headers_then_durable_cut():
    body = [*write(0, "a", flags=["preflush"]), *CRASH, *read(0, "0")]
    default = durcut.check([HEADER, *body])
    assert (default.model, default.verdict) == ("durable-cut", "violation")
    assert default.other_models == {"linux": "consistent", "strict": "violation"}
    linux = [HEADER | {"model": "linux"}, *body]
    assert durcut.check(linux)
    assert not durcut.check(iter(linux), model="strict")


def test_a_pass_counts_what_was_tested():
    events = [HEADER, *write(0, "a"), *write(1, "b", flags=["fua"]), *write(2, "c"), *FLUSH]
    events += [*write(0, "d"), *write(0, "e"), *write(3, "f"), *write(4, "g"), *CRASH]
    events += [*read(0, "a"), *read(0, "a"), *read(1, "b"), *read(3, "0"), *read(4, "g")]
    result = durcut.check(events)
    assert result.tested == durcut.checker.Tested(
        requests=13, reads=5, crashes=1, durable_writes_read_back=2, unflushed_writes_lost=3
    )
    assert result.warnings == ()


@pytest.mark.parametrize(
    ("events", "warning"),
    [
        ([], "nothing was tested"),
        ([*write(0, "a"), *read(0, None)], "nothing was tested"),
        ([*write(0, "a"), *FLUSH, *read(0, "a")], "no crash"),
        ([*write(0, "a"), *CRASH, *read(0, "a")], "no durable write"),
        ([*write(0, "0"), *FLUSH, *CRASH, *read(0, "0")], "no durable write"),
        ([*write(0, "a"), *FLUSH, *CRASH, *write(0, "a"), *read(0, "a")], "no durable write"),
    ],
)
def test_a_pass_that_tested_nothing_warns(events, warning):
    result = durcut.check([HEADER, *events])
    assert result
    assert warning in result.warnings[0]


def test_a_value_written_over_itself_is_not_counted_as_read_back():
    def read_back(*events):
        return durcut.check(events).tested.durable_writes_read_back

    round_trip = [*write(0, "a", flags=["fua"]), *CRASH, *read(0, "a")]
    assert read_back(*read(0, "a"), *round_trip) == 0
    assert read_back(*read(0, "b"), *round_trip) == 1
    assert read_back(HEADER, *round_trip, *round_trip) == 1
    assert read_back(HEADER, *round_trip, *write(0, "b"), *round_trip) == 2


def test_a_request_may_cover_a_whole_disk():
    start = [HEADER, *write(5, "a"), *write(0, "z", count=2**60), *FLUSH, *CRASH]
    assert durcut.check([*start, *read(0, "z", count=2**60), *read(2**64 - 1, "0")])
    [violation] = durcut.check([*start, *read(0, "z", count=2**60 + 9)]).violations
    assert (violation.kind, violation.block) == ("never-written", 2**60)


def test_every_violating_block_is_counted_and_the_first_hundred_explained():
    events = [HEADER, *request("write", block=0, values=["a"] * 150), *FLUSH, *CRASH]
    result = durcut.check(events + [e for block in range(150, -1, -1) for e in read(block, "0")])
    assert result.violating_blocks == 150
    assert [violation.block for violation in result.violations] == list(range(149, 49, -1))


def hard_history(block):
    """Hundreds of requests in flight with few values, then a contradiction that only shows late."""
    rng = random.Random(1)
    events, in_flight = [HEADER], []
    for number in range(2, 6000):
        op, value = rng.choice(["read", "write"]), rng.randrange(1, 40)
        events.append({"type": "invoke", "id": number, "op": op, "block": block, "value": value})
        in_flight.append({"type": "ok", "id": number, "value": value})
        if len(in_flight) > 400:
            events.append(in_flight.pop(rng.randrange(len(in_flight))))
    return [*events, *in_flight, *read(block, 1), *read(block, 2)]


def test_a_search_past_its_limits_is_undecided():
    late = durcut.check(hard_history(7), timeout=0.2)
    assert (late.verdict, late.undecided.block, bool(late)) == ("undecided", 7, False)
    assert "time limit" in late.undecided.reason
    for memory, block in [(1 << 20, 7), (1000, None)]:
        full = durcut.check(hard_history(7), memory=memory)
        assert (full.verdict, full.undecided.block) == ("undecided", block)
        assert "memory limit" in full.undecided.reason


def check_within(seconds, events, **options):
    deadline = time.monotonic() + seconds

    def keep_to_deadline(*_):
        assert time.monotonic() < deadline, "the check ignores its time limit"

    return durcut.check(events, progress=keep_to_deadline, **options)


def failed(op, **fields):
    return [{"type": "invoke", "id": 1, "op": op, **fields}, {"type": "fail", "id": 1}]


def test_the_time_limit_holds_after_a_violation_is_found():
    events = [HEADER, *read(0, "x"), *request("write", block=1, values=["a"] * 100_000)]
    events += request("discard", block=1, count=2**30) * 50_000 + CRASH
    assert check_within(30, events, timeout=0.5).violations[0].kind == "never-written"


def test_many_failed_writes_to_one_block_are_decided():
    discards = [HEADER, *failed("discard", block=0) * 100_000, *CRASH, *read(0, "x")]
    assert check_within(30, discards)
    writes = [e for value in range(1, 8000) for e in failed("write", block=0, value=value)]
    reads = [e for value in range(1, 8000) for e in read(0, value)]
    assert check_within(30, [HEADER, *writes, *CRASH, *reads]).verdict == "violation"


def test_the_limits_hold_while_cuts_are_listed():
    """Each cut may end with any of the failed writes, or with one write that no other cut may."""
    events = [HEADER]
    for value in range(1, 40_000, 2):
        events += failed("write", block=0, value=value) + write(0, value + 1)
    events += CRASH + [e for value in range(1, 40_000) for e in read(0, value)]
    assert "time limit" in check_within(30, events, timeout=0.2).undecided.reason
    assert "memory limit" in check_within(30, events, memory=32 << 20).undecided.reason


def test_a_hard_block_does_not_hide_a_violation_in_another():
    result = durcut.check([*hard_history(7), *write(9, "a"), *read(9, "0")])
    assert [(violation.kind, violation.block) for violation in result.violations] == [
        ("stale-read", 9)
    ]


def test_an_error_in_the_progress_callback_ends_the_check():
    def interrupt(phase, done, total):
        raise InterruptedError(phase)

    with pytest.raises(InterruptedError, match=r"reading|checking"):
        durcut.check(hard_history(7), progress=interrupt)


@pytest.mark.parametrize("event", ["text", {"type": b"crash"}, {"type": "ok", "id": 1}])
def test_a_bad_event_is_named_by_its_position(event):
    with pytest.raises(durcut.HistoryError, match="<events>, line 2") as caught:
        durcut.check([HEADER, event])
    assert pickle.loads(pickle.dumps(caught.value)).line == 2


@pytest.mark.parametrize("options", [{"model": "posix"}, {"timeout": 0}, {"memory": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        durcut.check([HEADER], **options)
