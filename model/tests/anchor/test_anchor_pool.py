"""The public API, on real files."""

import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import durcut
from durcut.model._anchor import pool as runtime
from durcut.model._trusted import Folder
from durcut.model.anchor import Pool, PoolFull, StorageError, Tampered

KEY = bytes(range(16))


@pytest.fixture
def opened(tmp_path):
    def open_pool(key=KEY, counters="counters", **options):
        return Pool(tmp_path / "pool", key, counters=tmp_path / counters, **{"delay": 0, **options})

    return open_pool


def write_root(pool, data):
    with pool.transaction() as tx:
        tx.write(Pool.ROOT, data)


def in_another_thread(call, *arguments):
    return ThreadPoolExecutor().submit(call, *arguments).result(timeout=60)


def files(tmp_path):
    return {file.name: file.read_bytes() for file in (tmp_path / "pool").iterdir()}


def test_the_manuals_example_runs_twice_and_loads_no_broken_core(tmp_path):
    page = (Path(__file__).parents[3] / "docs/anchor.md").read_text()
    example = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    script = example + "import sys; assert 'durcut.model._anchor.broken' not in sys.modules"
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        assert printed == "b'hello'\n"


def test_commits_outlive_the_pool_and_are_encrypted(opened, tmp_path):
    with opened() as pool:
        assert pool.read(Pool.ROOT) == b""
        with pool.transaction() as tx:
            kept, freed = tx.allocate(b"a secret"), tx.allocate()
        with pool.transaction() as tx:
            tx.write(kept, bytearray(b"a longer secret"))
            tx.free(freed)
            assert tx.read(kept) == b"a longer secret"
    assert not any(b"secret" in data for data in files(tmp_path).values())
    with opened() as pool:
        assert pool.read(kept) == b"a longer secret"
        with pytest.raises(KeyError, match=f"no object {freed}"):
            pool.read(freed)


def test_an_exception_or_an_abort_leaves_nothing(opened):
    with opened() as pool:
        with pytest.raises(ZeroDivisionError), pool.transaction() as tx:
            tx.write(Pool.ROOT, b"no")
            raise ZeroDivisionError
        with pool.transaction() as tx:
            oid = tx.allocate(b"no")
            tx.abort()
            with pytest.raises(RuntimeError, match="has ended"):
                tx.write(Pool.ROOT, b"no")
        assert pool.read(Pool.ROOT) == b""
    with opened() as pool, pytest.raises(KeyError):
        pool.read(oid)


def test_a_transaction_that_only_reads_writes_nothing(opened, tmp_path):
    with opened() as pool:
        before = files(tmp_path)
        with pool.transaction() as tx:
            assert tx.read(Pool.ROOT) == b""
        assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda pool, tx: tx.write(0, b"123456789"), ValueError, "8 bytes at most, not 9"),
        (lambda pool, tx: tx.write(0, "text"), TypeError, "bytes, not str"),
        (lambda pool, tx: tx.write(0, 5), TypeError, "bytes, not int"),
        (lambda pool, tx: tx.write(True, b""), TypeError, "an int, not bool"),
        (lambda pool, tx: tx.write(-1, b""), KeyError, "no object -1"),
        (lambda pool, tx: tx.free(7), KeyError, "no object 7"),
        (lambda pool, tx: tx.free(Pool.ROOT), ValueError, "root"),
        (lambda pool, tx: tx.allocate(), PoolFull, "all 2 objects"),
        (lambda pool, tx: in_another_thread(tx.write, 0, b"no"), RuntimeError, "only the thread"),
        (lambda pool, tx: in_another_thread(tx.abort), RuntimeError, "only the thread"),
        (lambda pool, tx: pool.compact(), RuntimeError, "inside a transaction"),
        (lambda pool, tx: write_root(pool, b""), RuntimeError, "inside a transaction"),
    ],
)
def test_a_refused_call_does_not_harm_its_transaction(opened, call, error, message):
    with opened(objects=2, object_size=8) as pool, pool.transaction() as tx:
        oid = tx.allocate(b"12345678")
        with pytest.raises(error, match=message):
            call(pool, tx)
    with opened() as pool:
        assert [pool.read(Pool.ROOT), pool.read(oid)] == [b"", b"12345678"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"key": bytes(16)}, Tampered, "with this key"),
        ({"key": b"short"}, ValueError, "not 5"),
        ({"key": "k" * 16}, TypeError, "not str"),
        ({"counters": "other"}, StorageError, "knows of no pool"),
        ({"counters": "pool/counters"}, ValueError, "rolled back with it"),
        ({"objects": 5}, ValueError, "has objects=1024, not 5"),
        ({"object_size": 0}, ValueError, "object_size must be from 1"),
        ({"delay": -1}, ValueError, "delay"),
        ({"delay": "1"}, TypeError, "delay is a number"),
    ],
)
def test_a_refused_open_loses_nothing(opened, tmp_path, options, error, message):
    with opened() as pool:
        write_root(pool, b"kept")
    before = files(tmp_path)
    with pytest.raises(error, match=message):
        opened(**options)
    assert files(tmp_path) == before
    with opened() as pool:
        assert pool.read(Pool.ROOT) == b"kept"


def test_another_pools_counters_are_refused_and_lose_nothing(opened, tmp_path):
    Pool(tmp_path / "twin", KEY, counters=tmp_path / "twins-counters", delay=0).close()
    with opened() as pool:
        pool.compact()
        write_root(pool, b"kept")
    before = files(tmp_path)
    with pytest.raises(Tampered):
        opened(counters="twins-counters")
    assert files(tmp_path) == before


def test_the_files_stay_where_they_were_opened(opened, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("counters")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    with Pool("pool", KEY, counters="link", delay=0) as pool:
        monkeypatch.chdir("elsewhere")
        write_root(pool, b"kept")
    with opened() as pool:
        assert pool.read(Pool.ROOT) == b"kept"


def test_a_commit_is_stable_when_it_returns(opened, tmp_path):
    script = f"""
import os
from durcut.model.anchor import Pool
with Pool("pool", {KEY}, counters="counters").transaction() as tx:
    tx.write(Pool.ROOT, b"new")
os._exit(0)
"""
    opened().close()
    before = files(tmp_path)["pool"]
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    # Had TX_FINISH not been stable, recovery would undo the commit, and find this heap in order.
    (tmp_path / "pool/pool").write_bytes(before)
    with opened() as pool, pytest.raises(Tampered, match="object 0"):
        pool.read(Pool.ROOT)


def test_the_lowest_block_that_is_safe_to_use_is_allocated(opened):
    with opened(objects=4) as pool:
        with pool.transaction() as tx:
            assert [tx.allocate(), tx.allocate(), tx.allocate()] == [1, 2, 3]
            tx.free(2)
            assert tx.allocate() == 2
        with pool.transaction() as tx:
            tx.free(1)
            with pytest.raises(PoolFull):
                tx.allocate()
        with pool.transaction() as tx:
            assert tx.allocate() == 1


def test_one_instance_at_a_time(opened):
    with opened() as pool, pytest.raises(StorageError, match="in use"):
        opened()
    with pytest.raises(StorageError, match="closed"):
        pool.read(Pool.ROOT)


@pytest.mark.parametrize("compact", [False, True])
def test_a_folder_that_is_rolled_back_or_emptied_is_refused(opened, tmp_path, compact):
    with opened() as pool:
        write_root(pool, b"old")
        shutil.copytree(tmp_path / "pool", tmp_path / "copy")
        if compact:
            pool.compact()
        write_root(pool, b"new")
    shutil.rmtree(tmp_path / "pool")
    with pytest.raises(Tampered, match="directory"):
        opened()
    shutil.copytree(tmp_path / "copy", tmp_path / "pool", dirs_exist_ok=True)
    with pytest.raises(Tampered, match="directory" if compact else "manifest-a"):
        opened()


def test_an_object_that_is_rolled_back_halts_the_pool(opened, tmp_path):
    with opened() as pool:
        write_root(pool, b"old")
        old = files(tmp_path)["pool"]
        write_root(pool, b"new")
        (tmp_path / "pool/pool").write_bytes(old)
        with pytest.raises(Tampered, match="object 0"):
            pool.read(Pool.ROOT)
        with pytest.raises(Tampered), pool.transaction():
            pass


def test_a_commit_that_the_disk_fails_needs_a_recovery(opened, monkeypatch):
    def full(folder, name, offset, data):
        if name == "pool":
            raise StorageError("the disk is full")
        write(folder, name, offset, data)

    write = Folder.write
    with opened() as pool:
        write_root(pool, b"old")
        with pytest.raises(StorageError, match="disk is full"), pool.transaction() as tx:
            tx.write(Pool.ROOT, b"new")
            monkeypatch.setattr(Folder, "write", full)
        monkeypatch.undo()
        with pytest.raises(StorageError, match="open it again"):
            pool.read(Pool.ROOT)
    with opened() as pool:
        assert pool.read(Pool.ROOT) == b"old"


def test_commits_keep_the_manifest_short(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_SLACK", 8)
    sizes = []
    with opened() as pool:
        for n in range(18):
            write_root(pool, b"%d" % n)
            sizes.append(sum(len(data) for name, data in files(tmp_path).items() if "man" in name))
    assert max(sizes[9:]) <= max(sizes[:9])
    with opened() as pool:
        assert pool.read(Pool.ROOT) == b"17"


def test_the_history_of_threads_is_linearizable(opened):
    history = []

    def client(process):
        for n in range(4):
            new = f"{process}.{n}"
            call = {"process": process, "f": "txn"}
            history.append({**call, "type": "invoke", "value": [["r", 0, None], ["w", 0, new]]})
            with pool.transaction() as tx:
                old = tx.read(Pool.ROOT).decode()
                tx.write(Pool.ROOT, new.encode())
            history.append({**call, "type": "ok", "value": [["r", 0, old], ["w", 0, new]]})

    with opened(delay=0.002) as pool, ThreadPoolExecutor() as threads:
        list(threads.map(client, range(3)))
    durcut.assert_linearizable(history, "multi-register", initial="")


def test_a_pool_of_version_1_still_opens(tmp_path):
    shutil.copytree(Path(__file__).parent / "version-1", tmp_path, dirs_exist_ok=True)
    with Pool(tmp_path / "pool", KEY, counters=tmp_path / "counters.json", delay=0) as pool:
        assert [pool.read(0), pool.read(1)] == [b"root", b"committed"]
