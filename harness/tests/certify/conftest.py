"""The proved code, and random small histories to put to it."""

import itertools
import json
import random
import subprocess

import pytest

import durcut
from durcut.harness._certify import prepare
from durcut.harness._certify.proved import Proved


class Unguarded(Proved):
    """Setting up the limits takes far longer than a small history does."""

    def _run(self, command, folder):
        return subprocess.check_output(command, cwd=folder, text=True, timeout=60).strip()


@pytest.fixture(scope="session")
def proved():
    return Unguarded(prepare())


@pytest.fixture(scope="session")
def small_histories():
    """As JSON Lines. They are consistent, or only just not."""
    histories = itertools.islice(_balanced(), 400)
    return ["".join(json.dumps(event) + "\n" for event in events).encode() for events in histories]


def _balanced():
    """Every model allows most histories, so only some of those are kept."""
    for rng in map(random.Random, itertools.count()):
        events = _at_the_edge(rng)
        if not durcut.check(events, "strict") or rng.random() < 0.2:
            yield events


def _at_the_edge(rng):
    values = rng.choice(["0ab", "0abcdef"])
    events, reads = _without_read_values(rng, values)
    for response in reads:
        for at in range(len(response["values"])):
            for value in rng.sample(values, len(values)):
                response["values"][at] = value
                result = durcut.check(events)
                if result or "consistent" in result.other_models.values() or rng.random() < 0.04:
                    break
    return events


def _without_read_values(rng, values):
    events, reads = [{"durcut": 1, "initial": rng.choice(["0", "0", None])}], []
    blocks = rng.choice([1, 1, 2, 3])
    eras = rng.randint(2, 4)
    for era in range(eras):
        events += [{"type": "crash"}] * (era > 0)
        in_flight, left = [], rng.randint(1, 4)
        while left or (in_flight and rng.random() < 0.75):
            if left and (not in_flight or rng.random() < 0.6):
                left -= 1
                in_flight.append(_request(rng, left, blocks, values, 0.2 + 0.6 * era / (eras - 1)))
                events.append(in_flight[-1])
                continue
            request = in_flight.pop(rng.randrange(len(in_flight)))
            events.append({"type": "fail" if rng.random() < 0.1 else "ok", "id": request["id"]})
            if request["op"] == "read" and events[-1]["type"] == "ok" and rng.random() < 0.95:
                events[-1]["values"] = [None] * request["count"]
                reads.append(events[-1])
    return events, reads


def _request(rng, number, blocks, values, reads):
    op = "read" if rng.random() < reads else rng.choice(["write"] * 8 + ["flush"] * 2 + ["discard"])
    block = rng.randrange(blocks)
    count = rng.randint(1, blocks - block)
    request = {"type": "invoke", "id": number, "op": op, "block": block, "count": count}
    request["flags"] = [flag for flag in ("fua", "preflush") if rng.random() < 0.35]
    if rng.random() < 0.5:
        return request | {"value": rng.choice(values[1:])}
    return request | {"values": rng.choices(values[1:], k=count)}
