"""The thesis's main effect, in simulated time."""

import pytest

from durcut.model._counters.naive import CountThenStore
from durcut.model._counters.optimistic import Optimistic
from durcut.model._counters.pessimistic import Pessimistic
from durcut.model._counters.throughput import LOG_TIME, PUTS, simulate

ASYNCHRONOUS = [Pessimistic, Optimistic]


def run(core, keys, delay=0.06, epochs=20):
    return simulate(core, keys=keys, clients=8, delay=delay, seconds=epochs * delay)


@pytest.mark.parametrize("delay", [0.06, 0.25])
@pytest.mark.parametrize("keys", [PUTS, 10**9])
def test_the_naive_counter_allows_one_commit_per_delay(keys, delay):
    result = run(CountThenStore, keys, delay)
    assert 19 <= result.commits <= 20
    assert set(result.exposures) == {0}


@pytest.mark.parametrize("core", ASYNCHRONOUS)
def test_without_conflicts_only_the_log_limits_the_rate(core):
    result = run(core, 10**12, epochs=4)
    assert result.rate == pytest.approx(1e6 / LOG_TIME, rel=0.01)
    assert result.commit_waits == result.aborts == 0
    assert min(result.exposures) < 0.01 and 0.05 < max(result.exposures) <= 0.06


def test_if_all_conflict_an_epoch_has_one_commit_at_most():
    assert run(Pessimistic, PUTS).commits == 20
    assert 0 < run(Optimistic, PUTS).commits <= 20


@pytest.mark.parametrize("core", ASYNCHRONOUS)
def test_the_rate_falls_with_contention(core):
    rates = [run(core, keys, epochs=5).rate for keys in (10**5, 10**4, 10**3)]
    assert rates[0] > 2 * rates[1] > 4 * rates[2]


def test_only_the_optimistic_protocol_aborts():
    assert run(Pessimistic, 1000).aborts == 0 < run(Optimistic, 1000).aborts
