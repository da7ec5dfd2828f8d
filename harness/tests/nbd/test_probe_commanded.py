"""The user's own crash, by command or by hand, on mock servers and on regular files."""

import dataclasses
import fcntl
import gzip
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut.harness._nbd.wire import Command, Request
from durcut.harness._probe import workload
from durcut.harness._probe.settings import Settings
from durcut.harness._probe.workload import Round, Step

KILL = "kill -9 $(cat pid); rm pid"


@pytest.fixture(autouse=True)
def in_the_lab(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    yield
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)


def invoke(*arguments, **options):
    words = ["probe", *map(str, arguments)]
    return CliRunner().invoke(main, words, catch_exceptions=False, **options)


def probe(*arguments, **options):
    done = invoke(*arguments, "--json", **options)
    report = json.loads(done.stdout)
    statuses = {"consistent": 0, "violation": 1, "error": 2, "undecided": 3}
    assert done.exit_code == statuses[report["verdict"]]
    return report


def accepts(path):
    with socket.socket(socket.AF_UNIX) as sock:
        return sock.connect_ex(str(path)) == 0


def serve(lab, options=""):
    """Starts a mock, and returns the command that starts it again."""
    start = f"rm -f {lab.socket}; {lab.mock(options)} > /dev/null 2>&1 & echo $! > pid"
    lab.run(start)
    lab.until(lambda: accepts(lab.socket))
    return start


def cycles(lab, mock, *options, crash=KILL):
    commands = ("--crash-command", crash, "--recover-command", serve(lab, mock))
    return probe(lab.uri, *commands, "--seed", 1, *options)


def warns(report, text):
    return any(text in warning for warning in report["warnings"])


# ---- --crash-command -----------------------------------------------------------------------------


@pytest.mark.parametrize(
    "mock", ["", "disk=evicting jitter=1", "disk=slow-flush", "block=4096 without=fua"]
)
def test_an_honest_server_passes_every_cycle(lab, mock):
    report = cycles(lab, mock, "--cycles", 4, crash=f"sleep 0.1; {KILL}")
    assert (report["verdict"], report["tested"]["crashes"]) == ("consistent", 4)
    assert report["tested"]["durable_writes_read_back"]
    assert not warns(report, "worked after")


@pytest.mark.parametrize("seed", range(3))
def test_a_server_whose_failed_writes_leave_garbage_is_not_convicted(lab, seed):
    # Without the flag, a read that fails in the search for data would stop the probe.
    report = cycles(lab, "errors=60 jitter=1", "--cycles", 4, "--seed", seed, "--destroy-data")
    assert report["verdict"] in ("consistent", "undecided"), report


def test_writes_that_fail_unheard_after_the_first_failure_may_leave_garbage(lab, monkeypatch):
    windows = (range(16384),)
    writes = tuple(Step(Request(Command.WRITE, at, 4096)) for at in windows[0][::4096])
    monkeypatch.setattr(workload, "rounds", lambda *_: iter([Round(windows, writes, 0)]))
    report = cycles(lab, "fail=1", "--recover-command=true", crash="true")
    assert warns(report, "a write failed")
    assert (report["verdict"], report["tested"]["crashes"]) == ("undecided", 1)


@pytest.mark.parametrize("mock", ["disk=nth-flush-ignored", "disk=nth-fua-ignored"])
def test_a_liar_is_convicted(lab, mock):
    assert cycles(lab, mock)["verdict"] == "violation"


def test_a_cache_that_drains_before_a_slow_crash_is_still_caught(lab):
    report = cycles(lab, "disk=drains-when-idle n=1000", "--cycles", 1, crash=f"sleep 2.5; {KILL}")
    assert report["verdict"] == "violation"


def test_a_crash_that_does_nothing_is_told(lab):
    log = "echo $DURCUT_CYCLE $DURCUT_TARGET >> calls"
    report = probe("disk.img", "--buffered", "--crash-command", log, "--cycles", 3)
    assert Path("calls").read_text() == "1 disk.img\n2 disk.img\n3 disk.img\n"
    assert warns(report, "nothing shows that --crash-command does anything")


def test_no_cycle_is_no_pass(lab):
    assert probe(".", "--size=1M", "--crash-command=true", "--cycles=0")["verdict"] == "undecided"


def test_a_successor_is_read_and_then_written(lab):
    move = 'mv "$DURCUT_TARGET" "disk $DURCUT_CYCLE"; echo done; echo "disk $DURCUT_CYCLE"'
    report = probe(
        "disk.img", "--buffered", "--crash-command=true", "--recover-command", move, "--cycles=2"
    )
    assert report["verdict"] == "consistent"
    assert [disk["name"] for disk in report["disks"]] == ["disk.img", "disk 1", "disk 2"]


def test_a_successor_that_lags_is_convicted(lab):
    copy = "test -e replica || cp disk.img replica; test $DURCUT_CYCLE = 1 || echo replica"
    report = probe("disk.img", "--buffered", "--crash-command=true", "--recover-command", copy)
    assert (report["verdict"], report["tested"]["crashes"]) == ("violation", 2)


def test_a_stranger_that_takes_the_name_is_never_written(lab):
    Path("other").write_bytes(precious := os.urandom(16 << 20))
    swap = "mv other disk.img"
    report = probe("disk.img", "--buffered", "--crash-command=true", "--recover-command", swap)
    assert warns(report, "make sure that it is the right one")
    assert lab.image.read_bytes() == precious


@pytest.fixture
def serials(monkeypatch):
    """Files pass for devices, each with its inode's number as its serial."""

    def of(path, fd, real=Settings.of, **options):
        serial = str(os.fstat(fd).st_ino)
        return dataclasses.replace(real(path, fd, **options), file_system=None, serial=serial)

    monkeypatch.setattr(Settings, "of", of)
    with open("blank", "wb") as blank:
        blank.truncate(16 << 20)


@pytest.mark.parametrize(
    ("recover", "verdict"),
    [
        ("mv blank disk.img", "error"),
        ("cp blank disk.img", "violation"),  # the same device, which has lost everything
        ("echo blank", "violation"),  # a failover
        ("cp disk.img blank; mv blank disk.img", "consistent"),
    ],
)
def test_another_device_under_the_old_name_is_not_convicted(lab, serials, recover, verdict):
    options = ("--crash-command=true", "--recover-command", recover, "--cycles=1")
    report = probe("disk.img", "--buffered", *options)
    assert report["verdict"] == verdict
    assert ("is not the disk that the probe wrote on" in str(report)) == (verdict == "error")


def test_reading_back_another_device_convicts_nothing(lab, serials):
    assert invoke("disk.img", "--buffered", "--manual", "--seconds=0", "-o", "log").exit_code == 3
    assert "is not the disk that the probe wrote on" in probe("blank", "--read-back=log")["error"]
    lab.run("cp blank disk.img")
    assert probe("disk.img", "--read-back=log")["verdict"] == "violation"


@pytest.mark.parametrize(
    "line", ["Power: On", "./fs.img: clean, 11/64 files", "https://x.invalid/7"]
)
def test_chatter_from_the_recover_command_names_no_disk(lab, line):
    options = ("--crash-command=true", f"--recover-command=echo {line}", "--cycles=1")
    assert warns(probe("disk.img", "--buffered", *options), "stayed with disk.img")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--crash-command=echo no switch >&2; exit 7"], "status 7\n  | no switch"),
        (["--crash-command=sleep 99", "--command-timeout=0.2"], "did not end within 0.2 s"),
        (["--recover-command=false"], "in cycle 1, --recover-command ended with status 1"),
        (["--recover-command=echo ./gone", "--timeout=3"], "after crash 1, cannot open ./gone"),
        (["--recover-command=truncate -s 600K *.scratch"], "has 614,400 bytes"),
        (["--recover-command=rm *.scratch", "--timeout=3"], "scratch is gone"),
    ],
)
def test_trouble_with_a_command_is_an_error_and_leaves_no_scratch_file(lab, options, expected):
    assert expected in probe(".", "--size=1M", "--crash-command=true", *options)["error"]
    assert os.listdir() == ["disk.img"]


def test_ctrl_c_ends_the_command_and_removes_the_scratch_file(lab):
    crash = f"touch started; tail -f {lab.image} > /dev/null"
    process = lab.durcut("probe", ".", "--size=1M", "--crash-command", crash)
    lab.until(Path("started").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    lab.until(lambda: not lab.survivors())
    assert sorted(os.listdir()) == ["disk.img", "started"]


# ---- Guards --------------------------------------------------------------------------------------


@pytest.mark.parametrize("offset", [0, 9_000_001, (16 << 20) + 7])
def test_one_byte_of_data_in_a_file_is_refused(lab, offset):
    with open(lab.image, "r+b") as image:
        image.seek(offset)
        image.write(b"x")
    before = lab.image.read_bytes()
    error = probe("disk.img", "--buffered", "--crash-command=touch crashed")["error"]
    assert f"holds data, at byte {offset}; pass --destroy-data" in error
    assert (lab.image.read_bytes(), os.listdir()) == (before, ["disk.img"])


def test_an_export_with_data_is_refused(lab):
    lab.image.write_bytes(b"x" * 4096)
    assert "holds data" in cycles(lab, "")["error"]


def test_a_file_under_flock_is_refused(lab):
    with open(lab.image, "rb") as image:
        fcntl.flock(image, fcntl.LOCK_SH)
        report = probe("disk.img", "--buffered", "--destroy-data", "--crash-command=true")
        assert "has locked it" in report["error"]
        assert image.read() == bytes(16 << 20)


def test_an_image_that_qemu_has_open_is_refused(lab):
    lab.serve(f"qemu-nbd -t -f raw -k {lab.socket} {lab.image}")
    lab.run(f"qemu-img info '{lab.uri}'")  # by now it has opened the image
    assert "has locked it" in probe("disk.img", "--buffered", "--crash-command=true")["error"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("disk.img", "say how the disk is to crash"),
        ("disk.img --recover-command=true", "say how the disk is to crash"),
        ("disk.img --crash-command=", "--crash-command is empty"),
        ("disk.img --serve=true", "--serve is for an NBD URI"),
        ("disk.img --serve=true --crash-command=true", "does not go with --serve"),
        ("disk.img --manual --cycles=2", "does not go with --manual"),
        ("disk.img --read-back=log --destroy-data", "does not go with --read-back"),
        ("disk.img --read-back=log", "cannot read the log log: No such file"),
        ("disk.img --manual --size=1M", "is not a folder"),
        ("disk.img --manual -o disk.img --force", "the disk under test"),
        ("missing --manual", "cannot open missing"),
        (". --manual --size=0.1K", "less than one block"),
        ("nbd+unix:///?socket=none --manual --direct", "not for an NBD URI"),
        ("nbd+unix:///?socket=none --manual", "cannot open nbd+unix"),
    ],
)
def test_bad_usage_changes_nothing(lab, arguments, expected):
    done = invoke(*arguments.split())
    assert (done.exit_code, expected in done.stderr) == (2, True), done.stderr
    assert (os.listdir(), lab.image.stat().st_size) == (["disk.img"], 16 << 20)


# ---- --manual and --read-back --------------------------------------------------------------------


def pull_the_plug(lab, mock=""):
    serve(lab, mock)
    done = invoke(lab.uri, "--manual", "--seed=1", "--crash-command", f"sleep 0.1; {KILL}")
    assert (done.exit_code, "the disk is down" in done.stderr) == (3, True), done.stderr
    serve(lab, mock)
    return done.stdout_bytes.replace(b'"boot":"', b'"boot":"before ')  # as if we had restarted


def read_back(lab, log, *options):
    Path("log").write_bytes(log)
    return probe(lab.uri, "--read-back", "log", *options)


@pytest.mark.parametrize("mock", ["", "disk=evicting jitter=1"])
def test_no_beginning_of_the_log_convicts_an_honest_disk(lab, mock):
    log = pull_the_plug(lab, mock)
    before = lab.image.read_bytes()
    assert read_back(lab, log)["verdict"] == "consistent"
    header = log.index(b"\n")
    ends = [*range(header, len(log), len(log) // 6), *range(len(log) - 20_000, len(log), 2000)]
    reports = [read_back(lab, log[:end]) for end in ends]
    assert {report["verdict"] for report in reports} <= {"consistent", "undecided"}
    assert reports[0]["verdict"] == "undecided"
    assert any("the log ends early" in str(report["undecided"]) for report in reports)
    assert any(warns(report, "the log ends early") for report in reports)
    assert lab.image.read_bytes() == before


def test_a_liar_is_convicted_by_a_log_without_its_end_however_it_was_saved(lab):
    log = pull_the_plug(lab, "disk=nth-flush-ignored")[:-1000]
    for saved in (
        log,
        log + bytes(4096),
        gzip.compress(log),
        log.decode().encode("utf-16"),
        b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n"),
        b"Last login: today\n$ " + log,
    ):
        assert read_back(lab, saved)["verdict"] == "violation"
    piped = lab.durcut("probe", lab.uri, "--read-back", "-", stdin=subprocess.PIPE)
    piped.communicate(log.decode(), timeout=60)
    assert piped.returncode == 1


def test_a_log_with_a_hole_is_used_up_to_the_hole(lab):
    lines = pull_the_plug(lab).splitlines(keepends=True)
    for hole in (b"", bytes(100) + b"\n"):
        report = read_back(lab, b"".join([*lines[:-200], hole, *lines[-150:]]))
        assert report["verdict"] != "violation"
        assert warns(report, "is damaged at line")


def test_garbage_convicts_only_if_no_write_can_have_failed_unseen(lab):
    log = pull_the_plug(lab)
    with open(lab.image, "r+b") as image:
        start, stop = json.loads(log.splitlines()[0])["probe"]["windows"][0]
        image.seek(start)
        image.write(os.urandom(stop - start))
    assert read_back(lab, log)["verdict"] == "violation"
    assert "neither old nor the probe's" in read_back(lab, log[:-10])["undecided"]["reason"]


def test_what_is_not_one_whole_header_is_refused(lab):
    log = pull_the_plug(lab)
    for bad in (b"", log[:50], b'{"durcut":1}\n', log.replace(b'"scratch":null', b'"scratch":"/"')):
        assert "does not begin with the whole header" in read_back(lab, bad)["error"]
    assert "holds 2 logs" in read_back(lab, log + log)["error"]
    assert "the log that it is made from" in read_back(lab, log, "-o", "log", "--force")["error"]
    assert Path("log").read_bytes() == log


def test_without_a_crash_there_is_no_pass(lab):
    done = invoke(".", "--manual", "--size=1M", "--seconds=0", "-o", "log")
    assert (done.exit_code, "write cache:" in done.stderr) == (3, True)
    reason = probe(".", "--read-back", "log")["undecided"]["reason"]
    assert "nothing shows that there was a crash" in reason


def test_the_writes_end_when_the_log_has_nowhere_to_go(lab):
    durcut = Path(sys.executable).with_name("durcut")
    lab.run(f"({durcut} probe . --size 1M --manual 2> said; echo $? > status) | head -n 1000")
    assert Path("status").read_text() == "2\n"
    assert Path("said").read_text().endswith("the program that takes the log has ended\n")
