"""Both trusted stores take only the next index, and a trace stops when its store does."""

import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from durcut.model._dog import stores
from durcut.model._dog.core.records import Record
from durcut.model.dog import EtcdStore, FileStore, ObserverError, Trace, audit


def record(index, name=b"a"):
    return Record(index, "start", 0, name * 32)


@pytest.fixture(params=["file", "etcd"])
def open_store(request, tmp_path):
    opened = []

    def open_store():
        if request.param == "file":
            opened.append(FileStore(tmp_path / "store"))
        else:
            opened.append(EtcdStore(request.getfixturevalue("etcd").url, str(tmp_path)))
        return opened[-1]

    yield open_store
    for store in opened:
        store.close()


def test_only_the_next_index_is_taken(open_store, monkeypatch):
    monkeypatch.setattr(stores, "_PAGE", 2)
    store = open_store()
    offers = [record(2), record(1), record(1, b"b"), record(3), record(2), record(3)]
    assert [store.append(offer) for offer in offers] == [False, True, False, False, True, True]
    snapshot = open_store().records()
    assert store.append(record(4))
    assert list(snapshot) == [record(1), record(2), record(3)]


def test_each_index_goes_to_one_of_several_rivals(open_store):
    def offer(store, name):
        return [index for index in range(1, 16) if store.append(record(index, name))]

    with ThreadPoolExecutor(3) as pool:
        won = pool.map(offer, [open_store() for _ in "abc"], [b"a", b"b", b"c"])
    assert sorted(index for some in won for index in some) == list(range(1, 16))


def test_an_overtaken_observer_commits_nothing_more(open_store, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    with Trace(here, open_store()) as first:
        first.append(b"one")
        first.commit()
        there.write_bytes(here.read_bytes())
        with Trace(there, open_store(), if_exists="append") as twin:
            twin.append(b"two")
        first.append(b"two")
        for _ in range(2):
            with pytest.raises(ObserverError, match="another observer"):
                first.commit()
    assert audit(there, open_store()).verified == 2


def test_a_late_commit_of_a_dead_observer_is_shut_out(open_store, tmp_path):
    path, store, delayed = tmp_path / "trace", open_store(), []
    with Trace(path, store) as dying:
        dying.append(b"one")
        dying.commit()
        store.append = delayed.append
        dying.append(b"never released")
        with pytest.raises(ObserverError):
            dying.commit()
    assert audit(path, open_store()).verdict == "unconfirmed"
    with Trace(path, open_store(), if_exists="append") as heir:
        heir.start()
        assert not open_store().append(delayed[0])
        heir.append(b"two")
    assert (path.read_text(), heir.set_aside.read_text()) == ("one\ntwo\n", "never released\n")
    assert audit(path, open_store()).verdict == "intact"


def test_a_record_torn_at_any_byte_is_left_behind(tmp_path):
    store = FileStore(tmp_path / "store")
    store.append(record(1)), store.append(record(2)), store.close()
    whole = store.path.read_bytes()
    for size in range(len(whole)):
        store.path.write_bytes(whole[:size])
        kept = len(list(store.records()))
        assert kept == whole[:size].count(b"}")
        assert store.append(record(kept + 1, b"b"))
        assert len(list(store.records())) == kept + 1
        store.close()


@pytest.mark.parametrize("content", ["precious", "precious\n", '{"durcut":1}', "\0" * 9])
def test_a_file_that_is_no_store_is_left_alone(tmp_path, content):
    (store := FileStore(tmp_path / "store")).path.write_text(content)
    with pytest.raises(ObserverError, match="something other"):
        store.append(record(1))
    store.close()
    assert store.path.read_text() == content


def test_whole_records_are_never_cut_off_as_torn(tmp_path):
    store = FileStore(tmp_path / "store")
    store.append(record(1)), store.append(record(2)), store.close()
    store.path.write_bytes(resaved := store.path.read_bytes().replace(b"\n", b"\r"))
    with pytest.raises(ObserverError, match="damaged at record 1"):
        store.append(record(1))
    store.close()
    assert store.path.read_bytes() == resaved


def test_etcd_takes_a_repeated_commit_as_done_and_outlives_a_kill(etcd, tmp_path):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        store = EtcdStore(f"http://127.0.0.1:{dead.getsockname()[1]},{etcd.url}", str(tmp_path))
        assert store.append(record(1)) and store.append(record(1))
        assert not store.append(replace(record(1), limit=9))
        with etcd.down():
            pass
        assert store.append(record(2))
        assert list(store.records()) == [record(1), record(2)]
    assert list(EtcdStore(etcd.url, str(tmp_path.parent)).records()) == []
    store.close()
