"""What the recorder writes for each kind of request."""

import json
import os
import resource
import subprocess

import pytest

import durcut

A, B = b"a" * 512, b"b" * 512


def shape(line):
    return line["op"], line.get("block"), line.get("count"), line.get("flags", [])


@pytest.fixture
def client(lab):
    os.truncate(lab.image, 1 << 32)
    lab.serve(f"nbdkit -f -U {lab.socket} file {lab.image}")
    lab.record()
    return lab.client()


def test_header_names_linux_and_no_initial_value(lab, client):
    assert lab.lines() == [{"durcut": 1, "block_size": 512, "model": "linux"}]


def test_each_command_is_logged_before_its_reply_is_seen(lab, client):
    asked = [("write", 512, A + B), ("flush",), ("trim", 4096, 1024), ("read", 512, 1024)]
    for done, request in enumerate(asked, 1):
        client.ask(*request, fua=request[0] == "write")
        assert len(lab.lines(type="ok")) == done
    assert list(map(shape, lab.lines(type="invoke"))) == [
        ("write", 1, 2, ["fua"]),
        ("flush", None, None, []),
        ("discard", 8, 2, []),
        ("read", 1, 2, []),
    ]
    written = lab.lines(op="write")[0]["values"]
    assert lab.lines(type="ok")[-1]["values"] == written
    assert written[0] != written[1]


def test_zeroes_have_one_value_however_they_are_written(lab, client):
    client.ask("write", 0, bytes(512))
    client.ask("zeroes", 512, 512)
    client.ask("read", 0, 2048)
    assert [line["value"] for line in lab.lines() if "value" in line] == ["0"] * 3


@pytest.mark.parametrize("op", ["trim", "zeroes"])
def test_a_huge_request_without_data_is_one_line(lab, client, op):
    assert client.ask(op, 0, 1 << 31) == 0
    assert [line["count"] for line in lab.lines(type="invoke")] == [1 << 22]
    assert lab.history.stat().st_size < 500


def test_a_huge_write_and_read_are_split_but_exact(lab, client):
    data = os.urandom(5 << 20)
    client.ask("write", 512, data)
    assert client.ask("read", 512, len(data)) == data
    written = [value for line in lab.lines(op="write") for value in line["values"]]
    read = [value for line in lab.lines(type="ok") for value in line.get("values", [])]
    assert read == written
    assert len(set(read)) == len(data) // 512
    assert durcut.check(lab.history)


@pytest.mark.parametrize(("op", "what"), [("write", b"x" * 1200), ("zeroes", 1200)])
def test_only_the_partly_written_blocks_go_unchecked(lab, client, op, what):
    client.ask("write", 0, A * 4)
    client.ask(op, 100, what)
    client.ask("read", 0, 2048)
    client.ask("read", 300, 900)
    client.ask("read", 5, 10)
    assert list(map(shape, lab.lines(type="invoke")))[1:] == [
        ("write", 1, 1, []),
        ("discard", 0, 1, []),
        ("discard", 2, 1, []),
        ("read", 0, 4, []),
        ("read", 1, 1, []),
    ]
    assert durcut.check(lab.history)


def test_block_size_option(lab):
    lab.serve(lab.mock())
    lab.record("--block-size", 4096)
    client = lab.client()
    client.ask("write", 4096, A * 8)
    client.ask("write", 8192, A)
    assert list(map(shape, lab.lines(type="invoke"))) == [
        ("write", 1, 1, []),
        ("discard", 2, 1, []),
    ]


def test_a_failed_write_may_leave_garbage(lab):
    lab.serve(lab.mock("fail=1"))
    lab.record()
    client = lab.client()
    client.ask("read", 0, 1024)
    assert client.ask("write", 0, A + B) == 5
    assert client.ask("read", 0, 1024) not in (A + B, bytes(1024))
    (discard,) = lab.lines(op="discard", block=0, count=2)
    assert lab.lines(type="fail", id=discard["id"])
    assert durcut.check(lab.history)


def test_a_killed_recorder_leaves_the_request_that_it_had_passed_on(lab):
    lab.serve(lab.mock("hang=3"))
    lab.record()
    client = lab.client()
    client.ask("write", 0, A)
    client.send("flush")
    lab.until(lambda: lab.lines(op="flush"))
    lab.recorder.kill()
    lab.recorder.wait()
    assert [line.get("type") for line in lab.lines()] == [None, "invoke", "ok", "invoke"]
    assert durcut.check(lab.history)


def test_a_write_that_cannot_be_logged_never_reaches_the_server(lab):
    lab.serve(lab.mock("disk=write-through"))
    lab.record(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    client = lab.client()
    with pytest.raises(ConnectionError):
        client.ask("write", 0, os.urandom(65536))
    said = lab.recorder.communicate()[1]
    assert lab.recorder.returncode == 2, said
    assert f"cannot write {lab.history}: File too large" in said
    assert not any(lab.image.read_bytes()[:65536])


def test_replies_to_a_client_that_has_gone_are_still_logged(lab):
    lab.serve(lab.mock("jitter=1"))
    lab.record("--json", stdout=subprocess.PIPE)
    client = lab.client()
    for block in range(50):  # all with one cookie
        client.send("write", block * 512, A)
    client.sock.shutdown(1)
    lab.until(lambda: len(lab.lines(type="ok")) == 50)
    lab.recorder.terminate()
    summary = json.loads(lab.recorder.communicate()[0])
    assert summary == {"file": str(lab.history), "connections": 1, "requests": 50, "crashes": 0}


def test_a_client_that_breaks_the_protocol_harms_no_other(lab, client):
    rude = lab.client()
    rude.sock.sendall(b"x" * 28)
    assert rude.sock.recv(1) == b""
    assert client.ask("write", 0, A) == 0
    assert "connection 2 closed: the client sent a request with the bad" in lab.stop_recorder()
    assert not lab.lines(type="crash")
