"""`durcut record --trusted-store`, before a real nbdkit."""

import subprocess

import pytest

import durcut
from durcut.model import dog

STORE = ("--trusted-store", "store")
A, B = b"a" * 512, b"b" * 512


@pytest.fixture(autouse=True)
def server(lab):
    lab.serve(lab.nbdkit())


def audit(lab):
    return dog.audit(lab.history, dog.FileStore(lab.folder / "store"))


def refusal(lab, *options):
    recorder = lab.durcut(
        *("record", "--listen", lab.front_uri, "--upstream", lab.uri, "-o", lab.history, *options),
        stderr=subprocess.PIPE,
    )
    said = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 2
    return said


def test_a_history_across_a_crash_is_ordinary_and_intact_and_its_store_is_kept(lab):
    lab.history.write_text("old" * 100)
    lab.record(*STORE, "--force")
    client = lab.client()
    assert client.ask("write", 0, A, fua=True) == 0
    assert (audit(lab).verdict, audit(lab).verified) == ("intact", 3)
    lab.kill_server()
    lab.until(lambda: lab.lines(type="crash"))
    lab.serve(lab.nbdkit())
    lab.run(f"nbdcopy '{lab.front_uri}' copy.img")
    assert (lab.folder / "copy.img").read_bytes()[:512] == A
    lab.stop_recorder()
    result, report = durcut.check(lab.history), audit(lab)
    assert (result.verdict, result.tested.durable_writes_read_back) == ("consistent", 1)
    assert (report.verdict, report.stopped, report.verified) == ("intact", True, len(lab.lines()))

    assert "never overwritten" in refusal(lab, *STORE, "--force")
    assert "needs --block-size 512" in refusal(lab, *STORE, "--append", "--block-size=4096")
    assert "needs --trusted-store" in refusal(lab, "--append")
    assert audit(lab) == report


def test_when_the_store_fails_the_request_never_reaches_the_server(lab):
    lab.record(*STORE)
    client = lab.client()
    assert client.ask("write", 0, A, fua=True) == 0
    (lab.folder / "store").unlink()
    with pytest.raises(ConnectionResetError):
        client.ask("write", 0, B, fua=True)
    assert "was deleted" in lab.recorder.communicate(timeout=60)[1]
    assert lab.recorder.returncode == 2
    lab.run(f"nbdcopy '{lab.uri}' copy.img")
    assert (lab.folder / "copy.img").read_bytes()[:512] == A


def test_when_the_store_fails_the_reply_never_reaches_the_client(lab):
    lab.serve(
        f"nbdkit -f -U {lab.socket} eval get_size='echo 1M' pread='rm store; head -c $3 /dev/zero'"
    )
    lab.record(*STORE)
    with pytest.raises(ConnectionResetError):
        lab.client().ask("read", 0, 512)
    assert lab.recorder.wait(60) == 2
    assert lab.lines(type="ok")


@pytest.mark.parametrize("server_dies", ["in the gap", "afterwards"])
def test_a_killed_recorder_is_continued_without_a_false_alarm(lab, server_dies):
    def restart_server():
        lab.kill_server()
        lab.serve(lab.nbdkit())

    lab.record(*STORE, "--append")
    client = lab.client()
    assert client.ask("write", 0, A, fua=True) == client.ask("write", 8192, B) == 0
    lab.recorder.kill()
    lab.recorder.wait()
    with open(lab.history, "a") as file:
        file.write('{"type":"inv')
    assert (audit(lab).verdict, audit(lab).first_bad_line) == ("unconfirmed", 6)
    if server_dies == "in the gap":
        restart_server()
    lab.record(*STORE, "--append")
    seen = lab.client().ask("read", 0, 16384)
    assert (B in seen) == (server_dies == "afterwards")
    restart_server()
    lab.until(lambda: len(lab.lines(type="crash")) == 2)
    assert lab.client().ask("read", 0, 16384) == seen
    lab.stop_recorder()
    assert (lab.folder / "history.jsonl.unconfirmed").read_text() == '{"type":"inv'
    assert (audit(lab).verdict, audit(lab).starts) == ("intact", 2)
    assert durcut.check(lab.history).verdict == "consistent"
    times = [line["time"] for line in lab.lines()[1:]]
    assert times == sorted(times)
