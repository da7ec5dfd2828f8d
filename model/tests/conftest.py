import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from durcut.model import _etcd


class Etcd:
    def __init__(self, folder):
        self._folder = folder
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            self.url, self._peer_url = (f"http://127.0.0.1:{s.getsockname()[1]}" for s in (a, b))
        self.start()

    def start(self):
        options = {
            "data-dir": self._folder / "data",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": self._peer_url,
            "initial-advertise-peer-urls": self._peer_url,
            "initial-cluster": f"default={self._peer_url}",
            "heartbeat-interval": 20,
            "election-timeout": 200,
        }
        with open(self._folder / "log", "ab") as log:
            command = ["etcd", *(f"--{name}={value}" for name, value in options.items())]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while not self._answers():
            assert time.monotonic() < deadline, "etcd does not answer"
            time.sleep(0.02)

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        try:
            return bool(_etcd.Etcd(self.url).post("range", {"key": "AA=="}))
        except _etcd.EtcdError:
            return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()


@pytest.fixture(scope="module")  # an idle etcd still takes processor time
def etcd(tmp_path_factory):
    server = Etcd(tmp_path_factory.mktemp("etcd"))
    yield server
    server.kill()
