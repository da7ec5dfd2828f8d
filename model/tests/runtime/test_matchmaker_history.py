"""To its clients, rival matchmakers over one store are one matchmaker."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from durcut.checker import assert_linearizable
from durcut.model._rollbaccine.core.messages import Collect, Config, MatchA, MatchB
from durcut.model._rollbaccine.runtime.errors import Unreachable
from durcut.model._rollbaccine.runtime.matchmaking import Registrar
from durcut.model._rollbaccine.runtime.stores import EtcdStore, FileStore

CONFIG = Config(("a",), "a", "a")


class Matchmaker:
    """Ballots rise, and one that registers learns of all before it that are not collected."""

    initial = (0, ())

    def step(self, state, op):
        issued, registered = state
        if op.f == "issue":
            if op.result == issued + 1:
                yield issued + 1, registered
        elif op.f == "collect":
            yield issued, tuple(ballot for ballot in registered if ballot >= op.value)
        elif registered and op.value < registered[-1]:
            if op.result == "refused":
                yield state
        elif op.result == registered:
            yield issued, (*registered, op.value)


class Client:
    def __init__(self, history, process, store):
        self.history, self.process, self.registrar = history, process, Registrar(0, store)

    def call(self, f, value, action):
        entry = {"process": self.process, "f": f, "value": value}
        self.history.append(entry | {"type": "invoke"})
        try:
            result = action()
        except Unreachable:
            self.history.append(entry | {"type": "info"})
            return None
        self.history.append(entry | {"type": "ok", "value": result})
        return result

    def register(self, ballot):
        answer = self.registrar.decide(MatchA(ballot, CONFIG))
        return [prior for prior, _ in answer.prior] if isinstance(answer, MatchB) else "refused"

    def collect(self, ballot):
        self.registrar.decide(Collect(ballot))

    def recover(self):
        if (ballot := self.call("issue", None, self.registrar.issue_ballot)) is not None:
            prior = self.call("register", ballot, lambda: self.register(ballot))
            if isinstance(prior, list) and len(prior) > 2:
                self.call("collect", ballot, lambda: self.collect(ballot))


class Flaky:
    """Loses some requests, and some answers."""

    def __init__(self, store):
        self.load, self._store, self._swaps = store.load, store, count(1)

    def swap(self, old, new):
        number = next(self._swaps) % 13
        swapped = number != 4 and self._store.swap(old, new)
        if number in (4, 9):
            raise Unreachable("timed out")
        return swapped


@pytest.mark.parametrize("kind", ["file", "etcd"])
def test_rival_matchmakers_are_linearizable(kind, request, tmp_path):
    url = kind == "etcd" and request.getfixturevalue("etcd").url
    history, together = [], threading.Barrier(4)

    def open_store():
        return EtcdStore(url, str(tmp_path)) if url else FileStore(tmp_path / "matchmaker.json")

    def run(process):
        client = Client(history, process, Flaky(open_store()))
        together.wait()
        for _ in range(8):
            client.recover()

    open_store().create()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(4)))
    tested = assert_linearizable(history, Matchmaker).tested
    assert tested.ok >= 16 and tested.unknown >= 4


def test_a_matchmaker_whose_store_is_rolled_back_is_not(tmp_path):
    path, history = tmp_path / "matchmaker.json", []
    FileStore(path).create()
    client = Client(history, 0, FileStore(path))
    client.call("issue", None, client.registrar.issue_ballot)
    client.call("issue", None, client.registrar.issue_ballot)
    before = path.read_bytes()
    client.call("register", 1, lambda: client.register(1))
    assert_linearizable(history, Matchmaker)
    path.write_bytes(before)
    client.call("register", 2, lambda: client.register(2))
    with pytest.raises(AssertionError, match=r"no order explains register 2 -> \[\]"):
        assert_linearizable(history, Matchmaker)
