"""BFS beside a plain in-memory file system: with Hypothesis, and with concurrent clients."""

import random
import threading
import time
from contextlib import suppress
from itertools import pairwise

import msgspec
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import durcut
from durcut.model import bfs
from durcut.model._bfs import broken, core, inodes
from durcut.model._bfs.channel import Op
from durcut.model._bfs.sim.disk import CachingDisk
from durcut.model._trusted import Crash

SIZE = 1 << 20
USERS = st.sampled_from([1, 1, 1, 2, 0])
PATHS = st.sampled_from(["/a", "/d/a", "/b", "/d", "/d/e", "/d/e/a", "/a/a"])
FILES = st.sampled_from(["/a", "/d/a"]) | PATHS
# On each side of what fits an inode, and of a block.
PLACES = st.sampled_from([0, 1, 2047, 2048, 2049, 4095, 4096, 4097, 8192, 9000, 13000])
MODES = st.sampled_from([0o777, 0o700, 0o644, 0o606, 0o505, 0o303, 0o007])
DATA = st.builds(lambda byte, count: bytes([byte]) * count, st.integers(1, 255), PLACES)
DURABLE = ("fsync", "chmod", "setfacl", "rotate_key", "reencrypt")


def call(op, *arguments):
    return st.tuples(st.just(op), *arguments)


DATA_CALLS = st.one_of(
    call("write", FILES, DATA, PLACES),
    call("truncate", FILES, PLACES),
    call("read", FILES, PLACES, st.none() | PLACES),
)
NAME_CALLS = st.one_of(
    *(call(op, PATHS, MODES) for op in ("create", "mkdir", "chmod")),
    *(call(op, PATHS) for op in ("unlink", "rmdir", "stat")),
    call("listdir", st.just("/") | PATHS),
    call("rename", PATHS, PATHS),
    call("setfacl", PATHS, USERS, st.none() | st.integers(0, 7)),
    *(call(op) for op in ("fsync", "rotate_key", "reencrypt")),
)


def dump(volume, address=0, path="/"):
    """All that the volume holds, whatever the rights, and how many blocks that takes."""
    change = inodes.Change(volume)
    inode = change.inode(address)
    data = change.read(inode, 0, inode.size)
    nodes = {path: (inode.owner, inode.mode, inode.acl, None if inode.is_directory else data)}
    blocks = 1 + sum(map(bool, inode.blocks))
    for name, child in msgspec.msgpack.decode(data).items() if inode.is_directory and data else ():
        more, used = dump(volume, child, f"{path.rstrip('/')}/{name}")
        nodes, blocks = nodes | more, blocks + used
    return nodes, blocks


def nodes_of(plain):
    return {
        path: (node.owner, node.mode, node.acl, None if node.is_directory else node.data)
        for path, node in plain.nodes.items()
    }


@pytest.fixture
def explore(trusted, plain, attempt):
    seen = set()

    class Machine(RuleBasedStateMachine):
        @initialize()
        def start(self):
            self.disk, self.plain = CachingDisk(SIZE), plain()
            bfs.format(self.disk, trusted)
            self.boot()
            self.both(1, ("mkdir", "/d", 0o777))
            for path in ("/a", "/d/a"):
                self.both(1, ("create", path, 0o666))
                self.both(1, ("write", path, b"x" * 5000, 0))
            self.both(1, ("fsync",))

        def boot(self):
            self.server, self.clients = bfs.Server(self.disk, trusted), {}
            self.volume = self.server._core.volume

        def ask(self, user, request):
            if user not in self.clients:
                self.clients[user] = self.server.mount(user)
            return attempt(self.clients[user], *request)

        def both(self, user, request):
            got = self.ask(user, request)
            if got == "EBUSY" and request == ("rotate_key",) and len(self.volume.keys) == 8:
                return
            assert got == self.plain.do(user, *request), "differs"
            seen.add(got if isinstance(got, str) else request[0])
            if request[0] in DURABLE and got is None:
                self.durable = self.plain.copy()
            nodes, blocks = dump(self.volume)
            assert nodes == nodes_of(self.plain), "differs"
            assert blocks + len(self.volume._free) == self.volume.layout.blocks

        @rule(user=USERS, request=DATA_CALLS)
        def use_data(self, user, request):
            self.both(user, request)

        @rule(user=USERS, requests=st.lists(NAME_CALLS, min_size=3, max_size=3))
        def use_names(self, user, requests):
            for request in requests:
                self.both(user, request)

        @rule(request=DATA_CALLS, calls=st.integers(0, 8), luck=st.integers(0, 3**12))
        def crash_in_a_call_or_its_fsync(self, request, calls, luck):
            self.plain.do(1, *request)
            self.disk.fuse, allowed = calls, [self.durable]
            with suppress(Crash):
                self.ask(1, request)
                allowed.append(self.plain)
                self.ask(1, ("fsync",))
                allowed = [self.plain]
            self.disk.fuse = None
            self.disk.lose_power(luck)
            self.boot()
            found = [each for each in allowed if nodes_of(each) == dump(self.volume)[0]]
            assert found, "differs"
            self.plain, self.durable = found[0].copy(), found[0].copy()

    def explore(examples):
        config = settings(
            max_examples=examples,
            stateful_step_count=30,
            deadline=None,
            derandomize=True,
            database=None,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(Machine, settings=config)
        return seen

    return explore


def test_it_is_a_plain_file_system_that_keeps_what_was_fsynced(explore):
    seen = explore(50)
    assert seen >= {"read", "write", "truncate", "create", "mkdir", "unlink", "rmdir", "rename"}
    assert seen >= {"listdir", "stat", *DURABLE}
    assert seen >= {"ENOENT", "EEXIST", "EACCES", "EPERM", "EISDIR", "ENOTDIR", "ENOTEMPTY"}


def test_a_truncate_that_keeps_the_tail_is_caught(explore, monkeypatch):
    monkeypatch.setattr(inodes.Change, "clear_tail", lambda *arguments: None)
    with pytest.raises(AssertionError, match="differs"):
        explore(200)


def test_a_core_that_overwrites_in_place_is_caught(explore, use_core):
    use_core("Volume", broken.InPlace)
    with pytest.raises(bfs.Tampered):
        explore(200)


# ---- Concurrent clients --------------------------------------------------------------------------


class SlowDevice(bfs.MemoryDevice):
    def read(self, offset, length):
        time.sleep(1e-4)  # so that other threads invoke their calls meanwhile
        return super().read(offset, length)


class CachingCore(core.Core):
    """Answers a user's second read of a file from its first."""

    def __init__(self, volume):
        super().__init__(volume)
        self.cache = {}

    def handle(self, user, request):
        if request.op != Op.READ:
            return super().handle(user, request)
        if (user, request.path) not in self.cache:
            self.cache[user, request.path] = super().handle(user, request)
        return self.cache[user, request.path]


def draw(rng, label):
    path, other = rng.choices(["/a", "/b", "/d/a"], k=2)
    return rng.choice(
        [
            *[("read", path), ("write", path, label), ("create", path, 0o666)] * 3,
            *[("unlink", path), ("rename", path, other), ("listdir", "/"), ("fsync",)],
            *[("mkdir", "/d", 0o777), ("rmdir", "/d"), ("chmod", path, rng.choice([0o600, 0o666]))],
        ]
    )


def as_bytes(request):
    """A history holds text. A write spans two blocks, so that half of one would show."""
    return (*request[:2], request[2].encode() * 1000) if request[0] == "write" else request


def as_text(result):
    return str(sorted(set(result.split())) if isinstance(result, bytes) else result)


@pytest.fixture
def check_threads(trusted, plain, attempt):
    class State(plain):
        def __hash__(self):
            return hash(frozenset(self.nodes))

        def __eq__(self, other):
            return self.nodes == other.nodes

    class Model:
        initial = State()
        needs_process = True

        def step(self, state, op):
            after = state.copy()
            if as_text(after.do(op.process, *as_bytes((op.f, *op.value)))) == op.result:
                yield after

    def check():
        device, history = SlowDevice(SIZE), []
        bfs.format(device, trusted)
        server, start = bfs.Server(device, trusted), threading.Barrier(4)

        def work(user):
            client, rng = server.mount(user), random.Random(user)
            start.wait()
            for number in range(80):
                op, *arguments = request = draw(rng, f"{user}.{number:02} ")
                history.append({"process": user, "type": "invoke", "f": op, "value": arguments})
                result = as_text(attempt(client, *as_bytes(request)))
                history.append({"process": user, "type": "ok", "f": op, "value": result})

        threads = [threading.Thread(target=work, args=(user,)) for user in range(1, 5)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len(history) == 2 * 4 * 80
        assert any(a["type"] == b["type"] == "invoke" for a, b in pairwise(history))
        return durcut.check_linearizable(history, Model)

    return check


def test_concurrent_clients_are_linearizable(check_threads):
    assert check_threads()


def test_a_core_with_stale_reads_is_not(check_threads, use_core):
    use_core("Core", CachingCore)
    assert check_threads().violations
