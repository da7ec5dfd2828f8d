"""The workload and its data, with no server."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from durcut.harness._nbd.wire import Command
from durcut.harness._probe.payload import Payloads
from durcut.harness._probe.workload import FILLER_AREA, Shape, rounds


@st.composite
def shapes(draw):
    unit = draw(st.sampled_from([512, 4096, 65536]))
    size = draw(st.integers(unit, 2 << 20) | st.integers(unit, 1 << 62))
    abilities = draw(st.tuples(*[st.booleans()] * 4))
    return Shape(size, unit, unit * draw(st.integers(1, 4096)), *abilities)


@settings(deadline=None)
@given(st.integers(), shapes())
def test_requests_suit_the_disk_and_lie_where_it_is_read_back(seed, shape):
    offered = {Command.FLUSH: shape.flush, Command.TRIM: shape.trim}
    offered[Command.WRITE_ZEROES] = shape.zeroes
    for round_ in itertools.islice(rounds(seed, shape), 15):
        assert all(window.stop <= shape.size for window in round_.windows)
        for step in round_.steps:
            request = step.request
            assert offered.get(request.command, True)
            assert shape.fua or not request.fua
            if request.command != Command.FLUSH:
                assert 0 < request.length <= shape.max_request
                assert request.offset % shape.unit == request.length % shape.unit == 0
                areas = [FILLER_AREA] if step.filler else round_.windows
                assert any(request.offset in a and request.end - 1 in a for a in areas)
                assert request.end <= shape.size
            if step.filler:  # it would hide what the round is about
                assert not any(request.offset in w or request.end - 1 in w for w in round_.windows)


def test_a_default_run_ends_a_round_on_each_count_of_flushes():
    shape = Shape(1 << 30, 512, 1 << 20, flush=True, fua=True, trim=True, zeroes=True)
    counts = set()
    for round_ in itertools.islice(rounds(0, shape), 120):
        requests = [step.request for step in round_.steps]
        if requests[-1].command == Command.FLUSH and not any(r.fua for r in requests):
            counts.add(sum(r.command == Command.FLUSH for r in requests))
    assert counts >= set(range(1, 33))


def test_a_sector_has_its_name_only_if_every_bit_is_right():
    payloads = Payloads(b"salt")
    payloads.fresh(512)
    sector = payloads.fresh(1024)[512:]
    assert payloads.name(sector) == "w2.1"
    assert not payloads.name(sector[:-1] + bytes([sector[-1] ^ 1])).startswith("w")
    assert not Payloads(b"another run").name(sector).startswith("w")
