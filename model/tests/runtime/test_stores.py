"""The matchmaker's store is a compare-and-swap register, in a file or in etcd."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from durcut.model._rollbaccine.core.matchmaker import State
from durcut.model._rollbaccine.core.messages import Config, Copy, MatchA, Origin, Stop
from durcut.model._rollbaccine.runtime.errors import SetupError, Unreachable
from durcut.model._rollbaccine.runtime.matchmaking import Registrar
from durcut.model._rollbaccine.runtime.stores import EtcdStore, FileStore, Ledger


@pytest.fixture(params=["file", "etcd"])
def open_store(request, tmp_path):
    if request.param == "file":
        return lambda: FileStore(tmp_path / "matchmaker.json")
    url = request.getfixturevalue("etcd").url
    return lambda: EtcdStore(url, str(tmp_path))


def test_a_missing_state_is_never_taken_for_a_new_device(open_store):
    with pytest.raises(SetupError, match="is missing"):
        open_store().load()


def test_a_swap_from_a_stale_state_fails(open_store):
    store, first = open_store(), Ledger(State(issued=1))
    store.create()
    assert store.swap(Ledger(), first)
    assert not open_store().swap(Ledger(), Ledger(State(issued=2)))
    assert open_store().load() == first


def test_rival_matchmakers_never_issue_one_ballot_twice(open_store):
    def issue(_):
        registrar = Registrar(1, open_store())
        return [registrar.issue_ballot() for _ in range(10)]

    open_store().create()
    with ThreadPoolExecutor(4) as pool:
        ballots = [ballot for some in pool.map(issue, range(4)) for ballot in some]
    assert sorted(ballots) == list(range(1, 41))


def test_the_record_of_a_stop_is_given_to_one_ballot(open_store):
    def decide(petition):
        return Registrar(0, open_store()).decide(petition)

    open_store().create()
    configs = [Config((name,), name, name) for name in ("a-1", "a-2", "a-3")]
    origin = Origin(Copy(1, 7), b"root")
    decide(MatchA(1, configs[0]))
    decide(Stop(origin))
    restart = decide(MatchA(2, configs[1]))
    assert (restart.prior, restart.origin) == ((), origin)
    assert decide(MatchA(3, configs[2])).prior == ((2, configs[1]),)


def test_what_etcd_has_taken_outlives_it(etcd, tmp_path):
    store = EtcdStore(etcd.url, str(tmp_path))
    store.create()
    assert Registrar(1, store).issue_ballot() == 1
    with etcd.down(), pytest.raises(Unreachable, match=etcd.url):
        store.load()
    assert Registrar(1, store).issue_ballot() == 2
