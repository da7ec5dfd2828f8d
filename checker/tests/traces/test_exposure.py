"""Exposure and warnings, against a model that keeps every block apart."""

import random

import pytest

from durcut.checker._traces import stats

HEADER = {"durcut": 1, "block_size": 512}


def random_history(rng):
    events, in_flight = [HEADER], []
    for line in range(2, 120):
        if rng.random() < 0.01:
            event, in_flight = {"type": "crash"}, []
        elif in_flight and rng.random() < 0.55:
            kind = "fail" if rng.random() < 0.1 else "ok"
            event = {"type": kind, "id": in_flight.pop(rng.randrange(len(in_flight)))}
        else:
            op = rng.choice(["write"] * 6 + ["flush", "read", "discard"])
            flags = [f for f in ("fua", "preflush") if op == "write" and rng.random() < 0.12]
            place = {"block": rng.randrange(40), "count": rng.randint(1, 8), "flags": flags}
            event = {"type": "invoke", "id": line, "op": op} | place
            in_flight.append(line)
        events.append(event | {"time": line * 1000})
    return events


def at_risk(events):
    """The bytes at risk after each line, and whether two writes in flight ever overlapped."""
    dirty, started, curve, overlapped = {}, {}, {1: 0}, False
    for line, event in enumerate(events[1:], 2):
        if event["type"] == "crash":
            dirty, started = {}, {}
        elif event["type"] == "invoke":
            blocks = range(event["block"], event["block"] + event["count"])
            blocks = set(blocks) if event["op"] == "write" else set()
            overlapped |= any(blocks & others for _, others in started.values())
            started[line] = event, blocks
        else:
            request, blocks = started.pop(event["id"])
            if event["type"] == "ok":
                if request["op"] == "flush" or "preflush" in request["flags"]:
                    dirty = {block: since for block, since in dirty.items() if since > event["id"]}
                dirty |= dict.fromkeys(blocks, line)
                if "fua" in request["flags"]:
                    dirty = {block: since for block, since in dirty.items() if block not in blocks}
        curve[line] = 512 * len(dirty)
    return curve, overlapped


def test_exposure_agrees_with_the_model():
    for seed in range(300):
        events = random_history(random.Random(seed))
        curve, overlapped = at_risk(events)
        [report] = stats(events, points=1000)
        exposure, found = report["exposure"], {1: 0}
        plot = dict(exposure["plot"])
        for line in range(2, len(events) + 1):
            found[line] = plot.get(line, found[line - 1])
        assert found == curve, seed
        steps = list(curve.values())[1:-1]
        assert exposure["peak_bytes"] == max(curve.values()), seed
        assert exposure["mean_bytes"] == pytest.approx(sum(steps) / len(steps)), seed
        assert exposure["seconds_at_risk"] == pytest.approx(sum(map(bool, steps)) / 1e6), seed
        assert bool(report["overlapping_writes"]["count"]) == overlapped, seed
        [thinned] = stats(events, points=4)
        assert len(thinned["exposure"]["plot"]) <= 10
        assert max(value for _, value in thinned["exposure"]["plot"]) == exposure["peak_bytes"]


def test_a_flush_covers_only_what_was_acknowledged_before_it_began(traces):
    [report] = stats(
        traces.blkparse(
            *("D W 0 + 8 [a]", "C W 0 + 8 [0]", "D W 8 + 16 [a]", "D FN [a]"),
            *("C W 8 + 16 [0]", "D R 0 + 8 [a]", "C R 0 + 8 [0]", "C FN 0 [0]"),
        )
    )
    exposure = report["exposure"]
    assert (exposure["peak_bytes"], exposure["bytes_at_end"]) == (12288, 8192)
    assert exposure["longest_seconds"] == pytest.approx(0.006)
    assert report["warnings"] == ["writes never flushed: 1, at line 5"]


def test_beyond_its_memory_it_gives_an_upper_bound_and_says_so(traces):
    writes = [f"f write {n * 1024} 512\n" for n in range(270_000)]
    text = "".join(["fio version 2 iolog\n", *writes, writes[0], "f sync 0 0\n"])
    exposure = stats(traces.of(text))[0]["exposure"]
    assert (exposure["peak_bytes"], exposure["bytes_at_end"]) == (270_001 * 512, 0)
    assert not exposure["exact"]
