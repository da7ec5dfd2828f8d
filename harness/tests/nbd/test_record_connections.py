"""Several connections, with and without CAN_MULTI_CONN."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import durcut
from durcut.harness._record.ranges import RangeSet

A, B = b"a" * 512, b"b" * 512
PRIVATE = "cache=private without=multi-conn"


def verdict_after_crash(lab, options):
    lab.kill_server()
    lab.serve(lab.mock(options))
    lab.client().ask("read", 0, 4096)
    return durcut.check(lab.history).verdict


def start(lab, options):
    lab.serve(lab.mock(options))
    lab.record()
    first, second = lab.client(), lab.client()
    first.ask("read", 0, 4096)
    return first, second


@pytest.mark.parametrize("writer_leaves", [False, True])
@pytest.mark.parametrize(
    ("options", "verdict"), [(PRIVATE, "consistent"), ("cache=private", "violation")]
)
def test_a_flush_covers_others_only_if_advertised(lab, options, verdict, writer_leaves):
    writer, flusher = start(lab, options)
    writer.ask("write", 0, A)
    if writer_leaves:
        writer.leave()
    flusher.ask("flush")
    assert verdict_after_crash(lab, options) == verdict
    assert ("CAN_MULTI_CONN" in lab.stop_recorder()) == (options == PRIVATE)


def test_a_flush_still_covers_its_own_connection(lab):
    options = f"{PRIVATE} disk=nth-flush-ignored"
    first, second = start(lab, options)
    first.ask("write", 0, A)
    second.ask("write", 512, B)
    first.ask("flush")
    assert verdict_after_crash(lab, options) == "violation"


def test_clients_that_take_turns_and_flush_lose_no_precision(lab):
    lab.serve(lab.mock(PRIVATE))
    lab.record()
    for data in (A, B):
        client = lab.client()
        client.ask("read", 0, 512)
        client.ask("write", 0, data)
        client.ask("flush")
        client.leave()
    assert "warning" not in lab.stop_recorder()
    assert not lab.lines(op="discard")


@pytest.mark.parametrize("seed", range(3))
def test_private_caches_never_raise_a_false_alarm(lab, seed):
    rng = random.Random(seed)
    options = f"{PRIVATE} disk=evicting"
    lab.serve(lab.mock(options))
    lab.record()
    for _ in range(5):
        clients = [lab.client() for _ in range(rng.randint(1, 3))]
        for _ in range(150):
            client, offset = rng.choice(clients), rng.randrange(40) * 512
            match rng.choice("wwwrrrfl"):
                case "w":
                    client.ask("write", offset, rng.randbytes(1024), fua=rng.random() < 0.2)
                case "r":
                    client.ask("read", offset, 1024)
                case "f":
                    client.ask("flush")
                case "l":
                    clients[clients.index(client)] = lab.client()
                    client.leave()
        lab.kill_server()
        lab.serve(lab.mock(options))
        reader = lab.client()
        reader.ask("read", 0, 41 * 512)
        reader.leave()
    result = durcut.check(lab.history)
    assert result
    assert result.tested.crashes == 5


ranges = st.builds(range, st.integers(0, 30), st.integers(0, 30))


@given(st.lists(ranges), ranges)
def test_range_set_is_a_set(added, asked):
    blocks = RangeSet()
    blocks.update(added)
    expected = set().union(*added)
    assert [block for part in blocks for block in part] == sorted(expected)
    assert blocks.overlaps(asked) == bool(expected.intersection(asked))
