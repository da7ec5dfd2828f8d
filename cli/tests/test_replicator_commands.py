"""`durcut serve`, `ctl`, `cluster` and `demo` as a user types them."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from durcut._cli import main
from durcut.model._rollbaccine.runtime import demo
from durcut.model._rollbaccine.runtime.client import Client
from durcut.model._rollbaccine.runtime.device import Trusted, new_device
from durcut.model._rollbaccine.runtime.signals import STOP_SIGNALS
from durcut.model._rollbaccine.runtime.tampering import Attacker

DURCUT = Path(sys.executable).with_name("durcut")
SERVE = "serve device --socket nbd.sock"
NODE = "cluster node trusted a --disk a --matchmaker DEAD"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dead_address():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unlistening.getsockname()[1]}"


@pytest.fixture
def durcut(capfd, dead_address):
    """Runs a command line in this process, and returns all that it printed."""

    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.replace("DEAD", dead_address).split())
        printed = "".join(capfd.readouterr())
        assert ending.value.code == status, printed
        assert "internal error" not in printed
        return printed

    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (SERVE, "give --size"),
        (f"{SERVE} --size 64", "not a size with a unit"),
        (f"{SERVE} --size 1K", "multiple of 4096"),
        (f"{SERVE} --size 1M -f 3", "f must be from 0 to 2"),
        (f"{SERVE} --size 1M --nodes 4", "2 to 3 nodes, not 4"),
        (f"{SERVE} --size 1M --layers 3", "--layers"),
        (f"{SERVE} --size 1M --etcd localhost", "write http://HOST:PORT"),
        (f"{SERVE} --size 1M --log precious/logs", "cannot keep logs in"),
        ("serve device --size 1M --socket precious", "precious exists and is not a socket"),
        ("serve device --size 1M --socket .", ". exists and is not a socket"),
        (f"{SERVE} --size 1M --log logs", "holds the logs of another device"),
        ("serve device --size 1M --socket no/such.sock", "cannot listen in no"),
        (f"serve device --size 1M --socket {'x' * 200}", "longer than 107 bytes"),
        ("serve precious --size 1M --socket nbd.sock", "is a file"),
        ("ctl status device", "device is not being served"),
        ("ctl snapshot device", "holds no device"),
        ("ctl corrupt device a --blocks 9-1", "not a block or a range"),
        ("ctl recover device --timeout soon", "not a time"),
        ("cluster init . --size 1M --etcd http://DEAD", "already exists"),
        ("cluster status absent --matchmaker DEAD", "cannot read absent/device.json"),
        ("cluster status trusted --matchmaker nowhere", "write HOST:PORT"),
        ("cluster init new --size 1M --etcd=", "state in etcd"),
        ("cluster matchmaker trusted --listen 127.0.0.1:0", "state in etcd"),
        (f"{NODE} --listen 7000", "write HOST:PORT"),
        (
            "cluster matchmaker trusted --listen 127.0.0.1:0 --etcd http://DEAD",
            "not in etcd",
        ),
        (f"{NODE} --listen 0.0.0.0:0", "give this host's own address"),
        (f"{NODE} --listen 127.0.0.1:0 --socket precious", "is not a socket"),
        (f"{NODE.replace(' a ', ' a/b ', 1)} --listen 127.0.0.1:0", "bad node name 'a/b'"),
    ],
)
def test_bad_usage_is_status_2_and_loses_nothing(durcut, line, cause):
    Path("precious").write_text("kept")
    Path("logs").mkdir()
    Path("logs/matchmaker.jsonl").write_text('{"seq":1}\n')
    Trusted.create(Path("trusted"), new_device(1 << 20, 1))
    assert cause in durcut(line, status=2)
    assert Path("precious").read_text() == "kept"
    assert not Path("device/trusted").exists()


def test_a_store_or_a_matchmaker_that_does_not_answer_is_status_3(durcut):
    init = "cluster init trusted --size 1M"
    assert "Connection refused" in durcut(f"{init} --etcd http://DEAD", status=3)
    assert os.listdir() == []
    Trusted.create(Path("trusted"), new_device(1 << 20, 1))
    for verb in ("status", "start --timeout 200ms", "stop --timeout 200ms"):
        assert "the matchmaker" in durcut(f"cluster {verb} trusted --matchmaker DEAD", 3)


@pytest.fixture
def server():
    command = [DURCUT, *SERVE.split(), "--size", "1M"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("serving nbd+unix:///?socket=/") for line in process.stdout)
            yield process
        finally:
            process.terminate()
            process.communicate()


def test_a_teacher_attacks_a_served_disk(durcut, server):
    def states():
        lines = durcut("ctl status device --json").splitlines()
        return [json.loads(line)["state"] for line in lines]

    assert "already being served" in durcut(SERVE, status=2)
    assert "there is no node 'z'" in durcut("ctl crash device z", status=2)
    assert "there is no snapshot 'last'" in durcut("ctl rollback device a", status=2)
    assert "outside the device" in durcut("ctl corrupt device a --blocks 256", status=2)
    assert states() == ["up", "serving", "up"]
    for fault, cure, state in (("pause", "resume", "paused"), ("partition", "heal", "partitioned")):
        durcut(f"ctl {fault} device backup")
        assert states() == ["up", "serving", state]
        assert "matchmaker" not in durcut(f"ctl {cure} device")
        assert states() == ["up", "serving", "up"]

    durcut("ctl snapshot device")
    with Client(Path("nbd.sock")) as client:
        client.write(0, b"x" * 4 * 4096)
        client.flush()
    durcut("ctl crash device primary")
    assert states() == ["up", "down", "up"]
    durcut("ctl rollback device primary --blocks 0-1")
    durcut("ctl corrupt device primary --blocks 9")
    assert "repaired 3 pages" in durcut("ctl recover device")
    assert "repaired 4 pages" in durcut("ctl failover device")

    server.terminate()
    assert server.stdout.read().splitlines()[-1] == "stopped in order"
    assert server.wait() == 0
    assert "is 1048576, and cannot become 2097152" in durcut(f"{SERVE} --size 2M", status=2)
    assert "is 1, and cannot become 2" in durcut(f"{SERVE} -f 2", status=2)


def test_the_demo_has_the_outcomes_of_the_paper(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([DURCUT, "demo", "--json"], capture_output=True, env=environment)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    outcomes = {each["disk"]: each["outcome"] for each in events if each["event"] == "outcome"}
    assert outcomes == {"plain": "succeeded", "f0": "detected", "f1": "survived"}
    assert (done.returncode, done.stderr) == (0, b"")
    assert os.listdir() == []


def test_a_demo_whose_terminal_closes_leaves_nothing(tmp_path):
    with subprocess.Popen(
        [DURCUT, "demo"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        assert any("f = 0" in line for line in process.stdout)
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 128 + signal.SIGHUP
    assert os.listdir() == []


def test_without_the_rollback_the_demo_detects_nothing_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(Attacker, "roll_back", lambda *arguments: None)
    monkeypatch.setattr(demo, "ACTS", [act for act in demo.ACTS if act.disk == "f0"])
    events = []
    assert not demo.play(tmp_path, events.append)
    assert events[-1]["outcome"] == "survived"
