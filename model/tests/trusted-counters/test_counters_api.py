"""`durcut.model.counters` as a user meets it: real files, real time and threads."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import durcut
from durcut.model.counters import Aborted, StorageError, Store, Tampered

KEY = bytes(range(32))
DOCS = Path(__file__).parents[3] / "docs" / "trusted-counters.md"


@pytest.fixture(params=["pessimistic", "optimistic"])
def control(request):
    return request.param


@pytest.fixture
def opened(tmp_path):
    def open_store(control="pessimistic", **options):
        given = {"key": KEY, "counters": tmp_path / "counters", "delay": 0.001} | options
        return Store(tmp_path / "data", control=control, **given)

    return open_store


def put(store, **values):
    with store.transaction() as txn:
        for key, value in values.items():
            txn.put(key, value)


def get(store, *keys):
    with store.transaction() as txn:
        return [txn.get(key) for key in keys]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_example_of_the_manual_prints_what_it_says(tmp_path, monkeypatch, capsys):
    example = re.search(r"```python\n(.*?)```", DOCS.read_text(), re.S)[1]
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*# (.*)", example) != []


def test_commits_outlive_the_store_and_its_choice_of_control(opened, control):
    with opened(control) as store:
        put(store, a=b"1", b=b"2", empty=b"", **{"": b"no name", "clé\n": b"\0\xff"})
        with store.transaction() as txn:
            txn.put("a", b"3")
            txn.delete("b")
            assert (txn.get("a"), txn.get("b")) == (b"3", None)
    with opened() as store:
        found = get(store, "a", "b", "empty", "", "clé\n", "unknown")
    assert found == [b"3", None, b"", b"no name", b"\0\xff", None]


def test_an_exception_or_an_abort_leaves_no_write_and_no_lock(opened, control):
    with opened(control, lock_timeout=0) as store:
        with pytest.raises(ZeroDivisionError), store.transaction() as txn:
            txn.put("a", b"1")
            raise ZeroDivisionError
        with store.transaction() as txn:
            txn.put("a", b"2")
            txn.abort()
        assert get(store, "a") == [None]


def test_a_conflict_aborts_one_of_the_two(opened, control):
    with opened(control, lock_timeout=0) as store:
        first, second = store.transaction(), store.transaction()
        first.put("a", b"first")
        with pytest.raises(Aborted, match=r"stayed locked|has written"):
            second.put("a", b"second")
            first.commit()
            second.commit()
        if control == "pessimistic":
            first.commit()
        assert get(store, "a") == [b"first"]


def test_validation_sees_a_key_that_was_written_and_deleted_again(opened):
    with opened("optimistic") as store:
        slow = store.transaction()
        assert slow.get("a") is None
        put(store, a=b"1")
        with store.transaction() as txn:
            txn.delete("a")
        with pytest.raises(Aborted):
            slow.commit()


def test_a_swallowed_abort_does_not_pass_for_a_commit(opened):
    with opened(lock_timeout=0) as store:
        store.transaction().get("a")
        with pytest.raises(Aborted, match="has been aborted"), store.transaction() as txn:
            txn.put("b", b"1")
            with pytest.raises(Aborted):
                txn.put("a", b"1")
        assert get(store, "b") == [None]


def test_a_finished_transaction_refuses_more(opened):
    with opened() as store:
        txn = store.transaction()
        with pytest.raises(ValueError, match="not been committed"):
            txn.wait()
        txn.commit()
        for call in (txn.commit, txn.abort, lambda: txn.get("a"), lambda: txn.delete("a")):
            with pytest.raises(ValueError, match="has been committed"):
                call()


def test_closing_keeps_commits_and_drops_the_rest(opened, control):
    opened().close()  # making a store waits for its counters
    with opened(control, delay=3600) as store:
        committed, left_open = store.transaction(), store.transaction()
        committed.put("a", b"1")
        left_open.put("b", b"2")
        committed.commit(wait=False)
    committed.wait()
    for call in (left_open.commit, store.transaction):
        with pytest.raises(StorageError, match="closed"):
            call()
    with opened() as store:
        assert get(store, "a", "b") == [b"1", None]


def test_threads_lose_no_update_and_the_checker_agrees(opened, control):
    history = []

    def count(process):
        done = 0
        while done < 8:
            mine = f"{process}.{done}"
            entry = {"process": process, "f": "txn"}
            history.append(
                entry | {"type": "invoke", "value": [["r", "k", None], ["w", "k", mine]]}
            )
            try:
                with store.transaction() as txn:
                    seen = txn.get("k")
                    txn.put("k", mine.encode())
                    txn.put("count", (txn.get("count") or b"") + b"+")
            except Aborted:
                history.append(entry | {"type": "fail"})
                continue
            value = [["r", "k", seen and seen.decode()], ["w", "k", mine]]
            history.append(entry | {"type": "ok", "value": value})
            done += 1

    with opened(control, lock_timeout=120) as store, ThreadPoolExecutor(4) as threads:
        list(threads.map(count, range(4)))
        assert get(store, "count") == [b"+" * 32]
    durcut.assert_linearizable(history, "multi-register")


def test_a_killed_process_keeps_what_was_stable_and_raises_no_alarm(tmp_path, opened, control):
    with opened() as store:
        put(store, stable=b"1")
    script = f"""
import os
from durcut.model.counters import Store
txn = Store("data", key={KEY}, counters="counters", control="{control}", delay=3600).transaction()
txn.put("unstable", b"2")
txn.commit(wait=False)
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=200)
    with opened(control) as store:
        assert get(store, "stable", "unstable") == [b"1", None]


def test_the_files_show_no_key_and_no_value(tmp_path, opened):
    with opened() as store:
        put(store, salary=b"a million")
    assert not re.search(b"salary|million", b"".join(files(tmp_path / "data").values()))


@pytest.mark.parametrize("attack", ["roll back", "empty", "flip a bit"])
def test_an_attack_is_reported_and_undoing_it_loses_nothing(tmp_path, opened, attack):
    data = tmp_path / "data"
    with opened() as store:
        put(store, a=b"old")
        old = (data / "wal").read_bytes()
        put(store, a=b"new")
    good = shutil.copytree(data, tmp_path / "good")
    if attack == "empty":
        shutil.rmtree(data)
    else:
        new = (data / "wal").read_bytes()
        flipped = new[:-1] + bytes([new[-1] ^ 1])
        (data / "wal").write_bytes(old if attack == "roll back" else flipped)
    with pytest.raises(Tampered):
        opened()
    shutil.copytree(good, data, dirs_exist_ok=True)
    with opened() as store:
        assert get(store, "a") == [b"new"]


@pytest.mark.parametrize("commits", [0, 1])
def test_the_wrong_key_or_counters_change_nothing(tmp_path, opened, commits):
    with opened() as store:
        for _ in range(commits):
            put(store, a=b"1")
    Store(tmp_path / "other", key=KEY, counters=tmp_path / "others", delay=0).close()
    before = files(tmp_path / "data")
    with pytest.raises(StorageError, match="typo knows of no store"):
        opened(counters=tmp_path / "typo")
    with pytest.raises(Tampered):
        opened(counters=tmp_path / "others")
    with pytest.raises(Tampered, match="with this key"):
        opened(key=bytes(32))
    assert files(tmp_path / "data") == before


@pytest.mark.parametrize("name", ["identity", "notes.txt"])
def test_a_new_store_leaves_a_folder_of_other_files_alone(tmp_path, opened, name):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / name).write_text("mine")
    with pytest.raises(StorageError, match="data is not empty"):
        opened()
    assert files(tmp_path / "data") == {name: b"mine"}


@pytest.mark.parametrize("kept", [0, 1, 20, None])
def test_a_crash_while_the_store_is_made_raises_no_alarm(tmp_path, opened, kept):
    opened().close()
    identity = tmp_path / "data" / "identity"
    identity.write_bytes(identity.read_bytes()[:kept])
    (tmp_path / "data" / "wal").unlink()
    (tmp_path / "counters").unlink()
    with opened() as store:
        put(store, a=b"1")
    with opened() as store:
        assert get(store, "a") == [b"1"]


def test_a_missing_folder_is_named_and_not_made(tmp_path, opened):
    opened().close()
    with pytest.raises(Tampered, match=r"typo .* is missing"):
        Store(tmp_path / "typo", key=KEY, counters=tmp_path / "counters")
    assert not (tmp_path / "typo").exists()


def test_a_change_of_directory_loses_no_commit(tmp_path, monkeypatch, opened):
    monkeypatch.chdir(tmp_path)
    with opened(counters="counters") as store:
        (tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir("elsewhere")
        put(store, a=b"1")
    with opened() as store:
        assert get(store, "a") == [b"1"]


def test_a_link_to_the_counters_loses_no_commit(tmp_path, opened):
    opened().close()
    (tmp_path / "link").symlink_to("counters")
    with opened(counters=tmp_path / "link") as store:
        put(store, a=b"1")
    with opened() as store:
        assert get(store, "a") == [b"1"]


def test_a_store_opens_once_at_a_time_by_any_name(tmp_path, opened):
    (tmp_path / "link").symlink_to("counters")
    with opened():
        for name in ("counters", "link"):
            with pytest.raises(StorageError, match="in use"):
                opened(counters=tmp_path / name)


def test_a_store_of_version_1_still_opens(tmp_path, opened):
    """It has a deletion, a record that a mark voids, and a later commit with the same timestamp."""
    shutil.copytree(Path(__file__).parent / "version-1", tmp_path, dirs_exist_ok=True)
    with opened() as store:
        assert get(store, "kept", "deleted", "voided", "later") == [b"1", None, None, b"4"]


def test_a_failed_write_stops_the_store_until_it_is_opened_again(opened, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with opened() as store:
        put(store, a=b"1")
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            with pytest.raises(StorageError, match="No space left"):
                put(store, a=b"2")
        with pytest.raises(StorageError, match="open it again"):
            store.transaction()
    with opened() as store:
        assert get(store, "a") == [b"1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": b"short"}, "16, 24 or 32 bytes"),
        ({"key": "k" * 32}, "must be bytes"),
        ({"control": "naive"}, "'pessimistic' or 'optimistic'"),
        ({"delay": -1}, "delay"),
        ({"lock_timeout": float("nan")}, "lock_timeout"),
        ({"lock_timeout": None}, "lock_timeout must be a number"),
        ({"delay": 1e18}, "delay must be from 0 to"),
        ({"counters": "data/counters"}, "outside"),
    ],
)
def test_a_bad_option_is_named_and_makes_no_file(tmp_path, monkeypatch, opened, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((TypeError, ValueError), match=message):
        opened(**options)
    assert not list(tmp_path.iterdir())


def test_a_bad_key_or_value_leaves_the_transaction_usable(opened):
    with opened() as store:
        with store.transaction() as txn:
            for key, value in ((b"a", b""), ("a", "text"), ("a", None), ("\ud800", b"")):
                with pytest.raises((TypeError, UnicodeEncodeError)):
                    txn.put(key, value)
            buffer = bytearray(b"1")
            txn.put("a", buffer)
            buffer[0] = 0
        assert get(store, "a") == [b"1"]
