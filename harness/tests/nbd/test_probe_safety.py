"""The probe harms no data, trusts no kill that missed, and leaves no process."""

import os
import signal
import subprocess

import pytest

from durcut.harness._nbd.errors import SetupError
from durcut.harness._probe import probe


def refusal(lab, command, **options):
    before = lab.image.read_bytes()
    with pytest.raises(SetupError) as caught:
        probe(lab.uri, command, lab.history, **options)
    assert lab.image.read_bytes() == before
    assert not lab.history.exists()
    return str(caught.value)


@pytest.mark.parametrize("server", ["mock", "nbdkit"])
@pytest.mark.parametrize("offset", [0, 9_000_001, (16 << 20) - 1])
def test_one_byte_of_data_anywhere_is_refused(lab, server, offset):
    with open(lab.image, "r+b") as image:
        image.seek(offset)
        image.write(b"x")
    message = refusal(lab, getattr(lab, server)())
    assert f"holds data, at byte {offset}; pass --destroy-data" in message
    assert not lab.survivors()


def test_an_export_too_large_to_scan_is_refused(lab):
    command = f"nbdkit -f -U {lab.socket} --filter=noextents memory 1P"
    assert "cannot tell whether the export holds data" in refusal(lab, command, patience=4)


def test_destroy_data_takes_any_contents(lab):
    lab.image.write_bytes(os.urandom(2 << 20))
    assert probe(lab.uri, lab.nbdkit(), destroy_data=True, crashes=6).result


def test_a_server_that_is_already_there_is_left_alone(lab):
    lab.serve(lab.mock())
    assert "something already serves" in refusal(lab, lab.mock())
    assert lab.server.poll() is None
    assert lab.socket.exists()


def test_a_file_in_the_place_of_the_socket_is_left_alone(lab):
    lab.socket.write_text("precious")
    assert "is not a socket" in refusal(lab, lab.mock())
    assert lab.socket.read_text() == "precious"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo no such disk >&2; exit 7", "ended with status 7 .*\n  . no such disk"),
        ("true", "ended with status 0"),
        ("nbdkit -f -r -U {socket} file {image}", "read-only"),
        ("nbdkit -f -U {socket} memory 100", "100 bytes"),
        ("nbdkit -f -o -U {socket} file {image}", "oldstyle"),
        ("qemu-nbd -x other -f raw -k {socket} {image}", "refused the export ''"),
    ],
)
def test_a_command_that_serves_no_usable_disk(lab, command, expected):
    with pytest.raises(SetupError, match=expected):
        probe(lab.uri, command.format(socket=lab.socket, image=lab.image))
    assert not lab.survivors()
    assert sorted(path.name for path in lab.folder.iterdir()) == ["disk.img"]


def test_a_command_that_never_serves_is_ended(lab):
    assert "did not serve" in refusal(lab, f"tail -f {lab.image} >/dev/null", patience=0.5)
    assert not lab.survivors()


@pytest.mark.parametrize("command", ["setsid -f {}", "setsid -f {}; sleep 100"])
def test_a_server_that_escapes_the_kill_is_refused_and_ended(lab, command):
    # Not nbdkit: 1.32 may stop when its parent ends, as setsid does.
    assert "process group" in refusal(lab, command.format(lab.mock()))
    assert not lab.survivors()


def test_a_server_that_forks_within_its_group_is_killed_with_it(lab):
    # Not nbdkit: 1.32 may stop when the shell that started it ends.
    forked = f"{lab.mock('disk=nth-flush-ignored')} &"
    assert probe(lab.uri, forked).result.verdict == "violation"
    assert not lab.survivors()


def test_an_error_quotes_only_what_the_last_start_printed(lab):
    once = f"test -e {lab.folder}/ran && echo second && exit 1; touch {lab.folder}/ran; echo first"
    with pytest.raises(SetupError) as caught:
        probe(lab.uri, f"{once}; {lab.mock()}")
    assert str(caught.value).endswith("\n  | second")


def test_a_server_that_does_not_come_back_is_an_error_and_the_history_is_kept(lab):
    only_while_empty = f"cmp -n 16M {lab.image} /dev/zero && {lab.nbdkit()}"
    with pytest.raises(SetupError, match="ended with status 1"):
        probe(lab.uri, only_while_empty, lab.history)
    assert lab.lines(type="crash")


def test_only_a_history_that_is_evidence_is_kept_unasked(lab):
    assert probe(lab.uri, lab.nbdkit(), crashes=2).history is None
    assert not list(lab.folder.glob("*.jsonl"))
    convicted = probe(lab.uri, lab.nbdkit("unsafe"), destroy_data=True)
    assert list(lab.folder.glob("*.jsonl")) == [convicted.history]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_probe(lab, stop):
    stubborn = f"trap '' INT TERM HUP; setsid -f tail -f {lab.image} >/dev/null; {lab.mock()}"
    arguments = ("--serve", stubborn, "-o", lab.history, "--crashes", 10_000, "--seconds", 100)
    process = lab.durcut("probe", lab.uri, *arguments, stderr=subprocess.PIPE)
    lab.until(lambda: lab.history.exists() and lab.lines(type="crash"))
    os.killpg(process.pid, stop)  # as a terminal sends Ctrl-C
    assert process.communicate(timeout=60)[1] == ""
    if stop == signal.SIGKILL:
        lab.until(lambda: not lab.survivors())
    else:
        assert process.returncode == 128 + stop
        assert not lab.survivors()
        assert not lab.socket.exists()
