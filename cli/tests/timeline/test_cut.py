"""The shaded cut, against the definitions in docs/histories.md and against the checker."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

import durcut
from durcut._timeline import block_page
from durcut._timeline.page import Mark
from durcut.checker import MODELS
from durcut.checker._snapshot import Snapshot

NEVER = float("inf")


@dataclass(eq=False)
class Request:
    op: str
    blocks: list
    flags: list
    invoked: int
    answered: float = NEVER


def random_era(seed, base):
    chance = random.Random(seed)
    events, requests, flying = [], [], []
    for line in range(1, 25):
        if flying and chance.random() < 0.55:
            request = flying.pop(chance.randrange(len(flying)))
            kind = "ok" if chance.random() < 0.9 else "fail"
            request.answered = line if kind == "ok" else NEVER
            events.append({"type": kind, "id": request.invoked})
            continue
        op = chance.choices(["read", "write", "discard", "flush"], [4, 6, 1, 0.5])[0]
        block = base + chance.randrange(6)
        count = chance.randint(1, min(3, base + 6 - block))
        odds = {"fua": 0.3, "preflush": 0.05} if op in ("write", "discard") else {}
        flags = [flag for flag in odds if chance.random() < odds[flag]]
        event = {"type": "invoke", "id": line, "op": op}
        if op == "flush":
            requests.append(Request(op, [None], ["preflush"], line))
        else:
            requests.append(Request(op, list(range(block, block + count)), flags, line))
            event |= {"block": block, "count": count, "flags": flags}
        events.append(event)
        flying.append(requests[-1])
    return events, requests


def least_cut(requests):
    def happens_before(a, b):
        shares_block = a[1] == b[1] and a[1] is not None
        flushes = a[0].op != "read" and "preflush" in b[0].flags
        return a[0].answered < b[0].invoked and (shares_block or flushes)

    operations = [(request, block) for request in requests for block in request.blocks]
    cut = {it for it in operations if it[0].flags and it[0].answered != NEVER}
    while more := {a for a in operations for b in cut if happens_before(a, b)} - cut:
        cut |= more
    return cut


def required(requests, durable):
    flushes = [it for it in requests if "preflush" in it.flags and it.answered != NEVER]
    return {
        (write, block)
        for write in requests
        for block in write.blocks
        if write.op in ("write", "discard") and write.answered != NEVER
        if durable & set(write.flags) or any(write.answered < it.invoked for it in flushes)
    }


def shaded(events, model):
    marks = block_page(Snapshot.of(events), durcut.check(events, model)).requests.marks
    return [mark & (Mark.IN_CUT | Mark.PARTLY_IN_CUT) for mark in marks]


@pytest.mark.parametrize("base", [0, 2**64 - 6])
@pytest.mark.parametrize("model", MODELS)
def test_the_cut_is_the_least_that_the_definition_allows(model, base):
    seen = Counter()
    for seed in range(0, 200, 2):
        events, expected = [], []
        for era, requests in (random_era(seed, base), random_era(seed + 1, base)):
            durable = {"fua"} if model == "linux" else {"fua", "preflush"}
            cut = least_cut(requests) if model == "durable-cut" else required(requests, durable)
            for request in requests:
                inside = [(request, block) in cut for block in request.blocks]
                expected.append(Mark.IN_CUT if all(inside) else Mark.PARTLY_IN_CUT * any(inside))
            events += [*era, {"type": "crash"}]
        assert shaded(events[:-1], model) == expected, seed
        seen.update(expected)
    assert len(seen) == (3 if model == "durable-cut" else 2)


@pytest.mark.parametrize("model", MODELS)
def test_losing_a_write_is_a_violation_just_if_it_is_shaded(model):
    seen = set()
    for seed in range(60):
        era, requests = random_era(seed, 0)
        for request in requests:  # Each gets a block of its own.
            era[request.invoked - 1] |= {"block": request.invoked, "count": 1, "value": "new"}
        events = [{"durcut": 1, "initial": "old"}, *era, {"type": "crash"}]
        for request, mark in zip(requests, shaded(events, model), strict=True):
            if request.op == "write":
                read = {"type": "invoke", "id": 0, "op": "read", "block": request.invoked}
                result = durcut.check(
                    [*events, read, {"type": "ok", "id": 0, "value": "old"}], model
                )
                assert result.verdict == ("violation" if mark else "consistent"), seed
                seen.add(result.verdict)
    assert len(seen) == 2
