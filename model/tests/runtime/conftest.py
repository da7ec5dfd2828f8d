"""Real processes, started as a user starts them, and a real etcd."""

import hashlib
import json
import os
import queue
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from durcut.model._rollbaccine.runtime import control
from durcut.model._rollbaccine.runtime.client import Client
from durcut.model._rollbaccine.runtime.tampering import Attacker

DURCUT = Path(sys.executable).with_name("durcut")
PATIENCE = 120  # only a failing test waits this long
MARK = "DURCUT_TEST_FOLDER"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Command:
    """A running `durcut ... --json`."""

    def __init__(self, folder, arguments):
        self.process = subprocess.Popen(
            [DURCUT, *map(str, arguments), "--json"],
            cwd=folder,
            env=os.environ | {MARK: str(folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.lines = []
        self._unread = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line)
                if line.startswith("{"):
                    self._unread.put(json.loads(line))
        self._unread.put(None)

    @property
    def output(self):
        return "".join(self.lines)

    def expect(self, kind, saying=""):
        """The next event of this kind."""
        with suppress(queue.Empty):
            while told := self._unread.get(timeout=PATIENCE):
                if told["event"] == kind and saying in told["message"]:
                    return told
        pytest.fail(f"no {kind} {saying!r} in:\n{self.output}")

    def events(self, kind):
        told = [json.loads(line) for line in self.lines if line.startswith("{")]
        return [each for each in told if each["event"] == kind]

    def ends(self, status=0):
        assert self.process.wait(PATIENCE) == status, self.output
        self._reader.join(PATIENCE)
        assert "Traceback" not in self.output
        assert "internal error" not in self.output
        return self

    def stop(self):
        self.process.terminate()
        return self.ends()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    """A scratch folder, and all processes that descend from the commands run in it."""

    wait_until = staticmethod(wait_until)

    def __init__(self, folder):
        self.folder = folder
        self.device = folder / "device"
        self.socket = folder / "nbd.sock"
        self.store_options = []

    def start(self, *arguments):
        return Command(self.folder, arguments)

    def launch(self, *options, size="1M"):
        socket_and_size = ("--socket", self.socket.name, "--size", size)
        return self.start("serve", self.device, *socket_and_size, *self.store_options, *options)

    def serve(self, *options, size="1M"):
        server = self.launch(*options, size=size)
        server.serving = server.expect("serving")
        return server

    def client(self, name=None):
        return Client(self.folder / name if name else self.socket, PATIENCE)

    def write(self, offset, data, socket=None):
        with self.client(socket) as client:
            client.write(offset, data)
            client.flush()

    def read(self, offset, length, socket=None):
        with self.client(socket) as client:
            return client.read(offset, length)

    def ctl(self, verb, *targets):
        """As `durcut ctl`, without the time that it takes to start."""
        events = []
        control.send(self.device, control.Command(verb, targets, PATIENCE), events.append)
        return events

    def status(self, label):
        return next(line for line in self.ctl("status") if line["label"] == label)

    def node_process(self, label):
        return psutil.Process(self.status(label)["pid"])

    @property
    def attacker(self):
        return Attacker(self.device)

    @contextmanager
    def disk_full(self, process):
        """The kernel fails each write past a file's first page, as it would with no space left."""
        old = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (4096, old[1]))
        yield
        process.rlimit(resource.RLIMIT_FSIZE, old)

    def fingerprint(self, *folders):
        folders = folders or (self.device / "disks", self.device / "trusted")
        files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        assert files
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}

    def processes(self):
        ours = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get(MARK) == str(self.folder):
                    ours.append(process)
        return ours

    def cut_power(self):
        """Freezes all before it kills any, so that none can react."""
        while processes := self.processes():
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in processes:
                    with suppress(psutil.Error):
                        process.send_signal(number)


@contextmanager
def rig_in(folder):
    rig = Rig(folder)
    try:
        yield rig
    finally:
        rig.cut_power()


@pytest.fixture
def rig(tmp_path):
    with rig_in(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with rig_in(tmp_path_factory.mktemp("shared")) as rig:
        yield rig


@pytest.fixture(params=["embedded", "etcd"])
def either_rig(request, rig):
    """Runs the test once with each store for the matchmaker."""
    if request.param == "etcd":
        rig.store_options = ["--etcd", request.getfixturevalue("etcd").url]
    return rig
