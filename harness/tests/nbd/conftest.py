import json
import os
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

MOCK_SERVER = Path(__file__).with_name("mock_server.py")
DURCUT = [sys.executable, "-c", "from durcut._cli import main; main()"]
COMMANDS = {"read": 0, "write": 1, "disc": 2, "flush": 3, "trim": 4, "zeroes": 6}


class RawClient:
    """The simplest NBD client there is: EXPORT_NAME and simple replies."""

    def __init__(self, path, export=b""):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(30)
        self.sock.connect(str(path))
        assert self.receive(18)[:16] == b"NBDMAGICIHAVEOPT"
        self.sock.sendall(struct.pack(">I", 1))
        if export is not None:
            self.open(export)

    def open(self, export):
        self.sock.sendall(b"IHAVEOPT" + struct.pack(">II", 1, len(export)) + export)
        self.size, self.flags = struct.unpack(">QH124x", self.receive(134))

    def option(self, code, data=b""):
        self.sock.sendall(b"IHAVEOPT" + struct.pack(">II", code, len(data)) + data)
        kind, length = struct.unpack(">12xII", self.receive(20))
        return kind, self.receive(length)

    def receive(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.sock.recv(size - len(data))):
                raise ConnectionResetError
            data += more
        return data

    def send(self, op, offset=0, what=0, *, fua=False):
        data, length = (what, len(what)) if op == "write" else (b"", what)
        header = struct.pack(">IHHQQI", 0x25609513, fua, COMMANDS[op], 7, offset, length)
        self.sock.sendall(header + data)

    def ask(self, op, offset=0, what=0, *, fua=False):
        """The data of a read, and otherwise the error number."""
        self.send(op, offset, what, fua=fua)
        error, cookie = struct.unpack(">4xIQ", self.receive(16))
        assert cookie == 7
        return self.receive(what) if op == "read" and not error else error

    def leave(self):
        self.send("disc")
        assert self.sock.recv(1) == b""
        self.sock.close()


class Lab:
    """A folder with a disk image, and the processes started in it."""

    def __init__(self, folder):
        self.folder = folder
        self.image = folder / "disk.img"
        self.socket = folder / "server.sock"
        self.front = folder / "front.sock"
        self.history = folder / "history.jsonl"
        self.uri = f"nbd+unix:///?socket={self.socket}"
        self.front_uri = f"nbd+unix:///?socket={self.front}"
        self.processes = []
        self.image.touch()
        os.truncate(self.image, 16 << 20)

    def mock(self, options="", address=None):
        words = [sys.executable, "-S", MOCK_SERVER, self.image, address or self.socket]
        return f"{shlex.join(map(str, words))} {options}"

    def nbdkit(self, cache="writeback", foreground="-f"):
        return (
            f"nbdkit {foreground} -U {self.socket} --filter=cache file {self.image} cache={cache}"
        )

    def spawn(self, command, **options):
        shell = isinstance(command, str)
        process = subprocess.Popen(
            f"exec {command}" if shell else command,
            shell=shell,
            cwd=self.folder,
            start_new_session=True,
            **options,
        )
        self.processes.append(process)
        return process

    def serve(self, command, port=None):
        self.socket.unlink(missing_ok=True)
        self.server = self.spawn(command)
        self.until(lambda: accepts(("127.0.0.1", port) if port else str(self.socket)))

    def kill_server(self):
        os.killpg(self.server.pid, signal.SIGKILL)
        self.server.wait()

    def durcut(self, *arguments, **options):
        return self.spawn([*DURCUT, *map(str, arguments)], text=True, **options)

    def record(self, *options, listen=None, upstream=None, **popen):
        self.recorder = self.durcut(
            *("record", "--listen", listen or self.front_uri, "--upstream", upstream or self.uri),
            *("-o", self.history, *options),
            stderr=subprocess.PIPE,
            **popen,
        )
        assert self.recorder.stderr.readline().startswith("recording")

    def stop_recorder(self):
        """Returns what it said."""
        self.recorder.terminate()
        said = self.recorder.communicate(timeout=30)[1]
        assert self.recorder.returncode == 0
        assert "Traceback" not in said
        return said

    def client(self, export=b""):
        return RawClient(self.front, export)

    def run(self, command):
        done = subprocess.run(
            command, shell=True, cwd=self.folder, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def lines(self, **wanted):
        whole_lines = self.history.read_text().split("\n")[:-1]
        return [line for line in map(json.loads, whole_lines) if wanted.items() <= line.items()]

    def survivors(self):
        """The command lines of the processes that mention this folder."""
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if bytes(self.folder) in (words := path.read_bytes()):
                    found.append(words)
        return found

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as sock:
            return sock.getsockname()[1]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail("what the test waits for never happened")
            time.sleep(0.005)


def accepts(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as sock:
        return sock.connect_ex(address) == 0


@pytest.fixture
def lab(monkeypatch):
    # Not `tmp_path`, which can be too long for the address of a Unix socket.
    lab = Lab(Path(tempfile.mkdtemp(prefix="durcut-")))
    monkeypatch.setattr(tempfile, "tempdir", str(lab.folder))
    monkeypatch.setenv("TMPDIR", str(lab.folder))
    yield lab
    for process in lab.processes:
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    shutil.rmtree(lab.folder)
