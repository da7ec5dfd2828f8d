import signal
import socket
import subprocess
import sys

import pytest

DURCUT = [sys.executable, "-c", "from durcut._cli import main; main()"]
FRONT, BACK = "nbd+unix:///?socket=front.sock", "nbd+unix:///?socket=back.sock"


@pytest.fixture(autouse=True)
def upstream(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.create_server("back.sock", family=socket.AF_UNIX) as listener:
        yield listener


def command(*options, listen=FRONT, upstream=BACK, output="out.jsonl"):
    return [*DURCUT, "record", "--listen", listen, "--upstream", upstream, "-o", output, *options]


def refusal(*options, **arguments):
    done = subprocess.run(
        command(*options, **arguments), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture
def start():
    started = []

    def start(*options):
        started.append(subprocess.Popen(command(*options), stderr=subprocess.PIPE, text=True))
        assert started[-1].stderr.readline().startswith("recording")
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ((), {"listen": "front.sock"}, "bad NBD URI 'front.sock'"),
        ((), {"listen": "nbd+unix:///?socket=./back.sock"}, "same address"),
        ((), {"listen": "nbd+unix:///?socket=no/such.sock"}, "No such file"),
        ((), {"listen": "nbd+unix:///?socket=" + "x" * 200}, "too long"),
        ((), {"output": "no/such.jsonl"}, "cannot write no/such.jsonl"),
        (("--wait", "0"), {"upstream": "nbd+unix:///?socket=none.sock"}, "cannot connect"),
        (("--block-size", "1000"), {}, "power of two"),
    ],
)
def test_bad_usage_is_status_2_and_leaves_nothing(tmp_path, options, arguments, cause):
    assert cause in refusal(*options, **arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["back.sock"]


def test_an_existing_history_is_replaced_only_by_a_forced_run_that_starts(tmp_path, start):
    history = tmp_path / "out.jsonl"
    history.write_text("precious" * 100)
    assert "--force" in refusal()
    assert "cannot connect" in refusal("--force", "--wait=0", upstream="nbd+unix:///?socket=none")
    assert history.read_text() == "precious" * 100
    start("--force")
    assert history.read_text() == '{"durcut":1,"block_size":512,"model":"linux"}\n'


def test_a_file_in_the_place_of_the_socket_is_left_alone(tmp_path):
    (tmp_path / "front.sock").write_text("precious")
    assert "not a socket" in refusal()
    assert (tmp_path / "front.sock").read_text() == "precious"


def test_a_live_recorder_keeps_its_socket_and_file_and_a_dead_one_does_not(tmp_path, start):
    first = start()
    assert "already in use" in refusal(output="other.jsonl")
    assert "another process" in refusal("--force", listen="nbd+unix:///?socket=other.sock")
    assert (tmp_path / "front.sock").is_socket()
    first.kill()
    first.wait()
    assert start("--force").poll() is None


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(tmp_path, start, stop):
    recorder = start()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("front.sock")
        recorder.send_signal(stop)
        said = recorder.communicate(timeout=60)[1]
    assert (recorder.returncode, said) == (0, "out.jsonl: connections 0, requests 0, crashes 0\n")
    assert not (tmp_path / "front.sock").exists()
