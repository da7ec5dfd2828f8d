"""`durcut cluster`: each process by itself, with its own address and copy of the trusted folder."""

import os
import re
import shutil
import socket

import psutil
import pytest

from durcut.model._nbd import Command
from durcut.model._rollbaccine.runtime.device import Trusted

BLOCK = 4096


class Cluster:
    def __init__(self, rig, etcd_urls, size="1M"):
        self.rig = rig
        rig.start("cluster", "init", "trusted", "--size", size, "--etcd", etcd_urls).ends()
        self.address = "127.0.0.1:0"
        self.start_matchmaker("trusted")

    def start_matchmaker(self, trusted):
        self.matchmaker = self.rig.start("cluster", "matchmaker", trusted, "--listen", self.address)
        self.address = self.matchmaker.expect("listening")["address"]

    def nodes(self, labels, socket=True):
        nodes = [self._launch(label, socket) for label in labels]
        for node in nodes:
            node.name = node.expect("listening")["node"]
        return nodes

    def _launch(self, label, socket):
        trusted = self.rig.folder / f"trusted-{label}"
        if not trusted.exists():
            only_nodes = shutil.ignore_patterns("disk-key.json")
            shutil.copytree(self.rig.folder / "trusted", trusted, ignore=only_nodes)
        listen = f"127.0.0.{ord(label) - ord('a') + 2}:0"
        options = ["--disk", label, "--listen", listen, "--matchmaker", self.address]
        options += ["--socket", f"{label}.sock"] * socket
        return self.rig.start("cluster", "node", trusted, label, *options)

    def run(self, verb, *arguments, status=0):
        options = ("trusted", "--matchmaker", self.address)
        return self.rig.start("cluster", verb, *options, *arguments).ends(status)

    def roles(self):
        lines = self.run("status").events("status")
        return {line["label"]: (line["role"], line["state"]) for line in lines}


@pytest.fixture
def dead_url():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unlistening.getsockname()[1]}"


def test_a_device_is_started_recovered_stopped_and_restarted(rig, etcd, dead_url):
    cluster, data = Cluster(rig, f"{dead_url},{etcd.url}"), os.urandom(5 * BLOCK)
    shutil.copytree(rig.folder / "trusted", rig.folder / "elsewhere")
    a, b = cluster.nodes("ab")
    cluster.run("start", "a", "b").expect("serving")
    shutil.copytree(rig.folder / "a", rig.folder / "old")
    rig.write(0, data, "a.sock")

    a.kill()
    cluster.matchmaker.kill()
    shutil.copytree(rig.folder / "old", rig.folder / "a", dirs_exist_ok=True)
    cluster.start_matchmaker("elsewhere")
    (a,) = cluster.nodes("a")
    assert cluster.run("start").expect("serving")["repaired"] == {a.name: 5, b.name: 0}
    assert cluster.roles() == {"a": ("primary", "serving"), "b": ("backup", "up")}
    assert rig.read(0, len(data), "a.sock") == data

    cluster.run("stop").expect("stopped")
    for node in (a, b):
        node.ends().expect("stopped")
    a, b = cluster.nodes("ab")
    cluster.run("start", "b", "a")
    assert rig.read(0, len(data), "b.sock") == data

    a.stop()  # a backup
    b.ends()
    assert cluster.run("status").expect("device")["state"] == "stopped"
    cluster.matchmaker.stop()
    assert rig.processes() == []
    assert not list(rig.folder.glob("*.sock"))


def test_after_more_than_f_failures_start_refuses_and_changes_nothing(rig, etcd):
    cluster = Cluster(rig, etcd.url)
    nodes = cluster.nodes("ab")
    cluster.run("start", "a", "b")
    rig.write(0, b"data", "a.sock")
    for node in nodes:
        node.kill()
    store, folders = Trusted(rig.folder / "trusted").store(), [rig.folder / n for n in "ab"]
    before = rig.fingerprint(*folders), store.load()
    nodes = cluster.nodes("ab")
    cluster.run("start", status=1).expect("refused", "more than f = 1")
    for node in nodes:
        node.stop().expect("left")
    assert (rig.fingerprint(*folders), store.load()) == before


def test_a_backup_is_promoted_and_the_old_primary_leaves(rig, etcd):
    cluster = Cluster(rig, etcd.url)
    a, _ = cluster.nodes("ab")
    cluster.nodes("c", socket=False)
    cluster.run("start", "a", "b")
    rig.write(0, b"data", "a.sock")
    assert cluster.roles()["c"] == ("spare", "waiting")
    for nodes, cause in [
        (["c", "b"], "started without --socket"),
        (["b", "a"], "has been replaced as primary"),
        (["a", "a"], "named twice"),
        (["a"], "has 2 to 3 nodes, not 1"),
    ]:
        cluster.run("start", *nodes, status=2).expect("error", cause)
    assert cluster.run("start").expect("serving")["ballot"] == 1

    with rig.client("a.sock") as stale:
        cluster.run("start", "b", "c")
        a.ends().expect("left")
        with pytest.raises(ConnectionError):
            stale.ask(Command.FLUSH)
    assert rig.read(0, 4, "b.sock") == b"data"


def test_the_last_copy_does_not_leave_until_the_device_has_stopped(rig, etcd):
    cluster = Cluster(rig, etcd.url)
    a, b = cluster.nodes("ab")
    cluster.run("start", "a", "b")
    rig.write(0, b"data", "a.sock")
    with open(rig.folder / "a/pages", "r+b") as pages:
        os.pwrite(pages.fileno(), b"damage", BLOCK)
    with pytest.raises(ConnectionError):
        rig.read(0, 4, "a.sock")
    a.ends(1).expect("failed", "block 0 fails its integrity check")

    b.process.terminate()
    b.expect("progress", "only a device that is served can stop in order")
    (a,) = cluster.nodes("a")
    cluster.run("start")
    for node in (a, b):
        node.ends().expect("stopped")
    cluster.nodes("ab")
    cluster.run("start")
    assert rig.read(0, 4, "a.sock") == b"data"


def test_a_recovery_shows_how_far_it_has_come(rig, etcd):
    cluster = Cluster(rig, etcd.url, "16M")
    _, b = cluster.nodes("ab")
    cluster.run("start", "a", "b")
    rig.write(0, b"x" * (16 << 20), "a.sock")
    b.kill()
    with open(rig.folder / "b/pages", "r+b") as pages:
        os.pwrite(pages.fileno(), bytes(16 << 20), BLOCK)
    (b,) = cluster.nodes("b")
    with rig.disk_full(psutil.Process(b.process.pid)):  # which stalls the scan midway
        start = rig.start("cluster", "start", "trusted", "--matchmaker", cluster.address)
        progress = start.expect("progress", "cannot write to b")["message"]
        assert re.match(rf"{b.name} has scanned \d\d?% and repaired \d+ pages", progress)
        b.expect("trouble", "cannot write to b")
    assert start.ends().expect("serving")["repaired"][b.name] == 4096
