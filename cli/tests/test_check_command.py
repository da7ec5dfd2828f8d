"""`durcut check` as a shell uses it."""

import gzip
import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

DURCUT = Path(sys.executable).with_name("durcut")
LITMUS = Path(__file__).parents[2] / "traces" / "litmus"
PASSES = LITMUS / "read-sees-write.jsonl"
LOST = LITMUS / "flushed-write-lost.jsonl"


def check(*arguments, **options):
    done = subprocess.run([DURCUT, "check", *arguments], capture_output=True, **options)
    assert b"Traceback" not in done.stderr
    assert b"internal error" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_violation_is_told_line_by_line():
    status, out, _ = check(LOST)
    assert status == 1
    assert out.splitlines()[3:7] == [
        '    line 2  write "a" to block 0, acknowledged on line 3',
        "    line 4  flush, acknowledged on line 5",
        "    line 6  crash",
        '    line 7  read block 0, returned "0" (the initial value) on line 8',
    ]


def test_a_request_that_is_lost_on_many_blocks_is_told_once():
    wide = LOST.read_bytes().replace(b'"block":0', b'"block":0,"count":8')
    status, out, _ = check("-", input=wide)
    assert (status, out.count("lost-flushed-write")) == (1, 1)
    assert "violations on 7 more blocks" in out


def test_a_pass_says_what_it_tested_and_where_models_differ():
    status, out, _ = check("--model", "LINUX", LITMUS / "preflush-payload-lost.jsonl")
    assert status == 0
    assert "1 crash, 0 durable writes read back after a crash, 1 unflushed write lost" in out
    assert "warning: durability went untested" in out
    assert "under durable-cut the verdict is violation" in out


def test_json_has_one_object_for_each_file_and_the_worst_status_wins(tmp_path):
    status, out, err = check("--json", PASSES, tmp_path / "absent", LOST, tmp_path)
    found = [json.loads(line) for line in out.splitlines()]
    assert status == 2
    assert [x["verdict"] for x in found] == ["consistent", "error", "violation", "error"]
    assert (found[2]["file"], found[2]["model"]) == (str(LOST), "durable-cut")
    [violation] = found[2]["violations"]
    assert (violation["kind"], violation["block"]) == ("lost-flushed-write", 0)
    assert violation["lines"] == [2, 3, 4, 5, 6, 7, 8]
    assert f"{tmp_path / 'absent'}: No such file or directory" in err


def test_a_violation_wins_over_undecided(tmp_path):
    large = tmp_path / "large"
    large.write_text('{"type":"crash"}\n' * 100_000)
    status, out, _ = check("--memory", "1M", PASSES, large)
    assert status == 3
    assert "outgrew the memory limit" in out
    assert check("--memory", "1M", "--timeout", "2m", large, LOST)[0] == 1


def test_a_failure_to_print_is_not_mistaken_for_a_violation():
    with open("/dev/full", "w") as full:
        done = subprocess.run([DURCUT, "check", PASSES], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode not in (0, 1)
    assert b"No space left" in done.stderr


def test_standard_input_may_be_compressed():
    assert check("-", input=gzip.compress(LOST.read_bytes()))[0] == 1


def test_the_witness_violates_under_the_model_that_found_it(tmp_path):
    witness = tmp_path / "witness"
    assert check("--witness", witness, PASSES)[0] == 0
    assert not witness.exists()
    history = LITMUS / "overlapping-fua-writes-swap.jsonl"
    assert check("--witness", witness, "--model", "linux", history)[0] == 1
    status, out, _ = check(witness)
    assert status == 1
    assert "changed-across-crash" in out


def test_the_witness_never_replaces_the_history(tmp_path):
    history = tmp_path / "history"
    history.write_bytes(LOST.read_bytes())
    (tmp_path / "link").symlink_to(history)
    assert check("--witness", tmp_path / "link", history)[0] == 2
    with history.open() as stdin:
        assert check("--witness", history, "-", stdin=stdin)[0] == 2
    assert history.read_bytes() == LOST.read_bytes()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--timeout", "soon"], "not a time"),
        (["--timeout", "0"], "not a time"),
        (["--memory", "512"], "with a unit"),
        (["--model", "posix"], "posix"),
        (["--witness", "w", PASSES], "one history at a time"),
        (["--witness", "no/such/folder"], "cannot write the witness"),
    ],
)
def test_bad_usage_is_status_2(tmp_path, arguments, cause):
    status, _, err = check(*arguments, LOST, cwd=tmp_path)
    assert status == 2
    assert cause in err


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "latin-1"])
def test_names_and_values_stay_text(tmp_path, encoding):
    history = tmp_path / os.fsdecode(b"\x1b[2J\xff")
    history.write_text(LOST.read_text().replace('"a"', '"\\u001b[2J\\u009b\\u4e2d"'))
    status, out, _ = check(history, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert status == 1
    assert "[2J" in out
    assert "\x1b" not in out
    assert "\x9b" not in out


def test_long_work_shows_progress_on_a_terminal_and_ends_on_ctrl_c():
    terminal, stderr = pty.openpty()
    environment = {"TERM": "xterm"}
    command = [DURCUT, "check", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=stderr, env=environment
    ) as process:
        shown = b""
        while b"reading" not in shown and select.select([terminal], [], [], 60)[0]:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(terminal)
    os.close(stderr)
    assert b"reading" in shown
