import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import durcut
from durcut._cli import main

URI = "nbd+unix:///?socket=disk.sock"


@pytest.fixture(autouse=True)
def disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("disk.img").touch()
    os.truncate("disk.img", 4 << 20)


def probe(cache, *options):
    serve = f"nbdkit -f -U disk.sock --filter=cache file disk.img cache={cache}"
    arguments = ["probe", URI, "--serve", serve, "-o", "out.jsonl", "--seed", "3", *options]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("cache", "crashes", "status", "verdict"),
    [
        ("writeback", 3, 0, "consistent"),
        ("unsafe", 3, 1, "violation"),
        ("unsafe", 0, 3, "undecided"),
    ],
)
def test_json_is_one_line_and_the_status_is_the_verdict(cache, crashes, status, verdict):
    done = probe(cache, "--json", f"--crashes={crashes}")
    (line,) = done.stdout.splitlines()
    report = json.loads(line)
    assert (done.exit_code, report["verdict"]) == (status, verdict)
    assert (report["file"], report["model"], report["seed"]) == ("out.jsonl", "linux", 3)
    assert bool(report["violations"]) == (verdict == "violation")


def test_a_conviction_is_explained_with_lines_of_the_history():
    done = probe("unsafe")
    violation = durcut.check("out.jsonl").violations[0]
    assert done.exit_code == 1
    assert all(step.text in done.stdout for step in violation.story)
    assert "--seed 3" in done.stdout


def test_undecided_says_why():
    assert probe("writeback", "--crashes=0").stdout.splitlines()[1] == "  there was no crash"


def test_a_second_run_must_be_allowed_to_overwrite_both_the_history_and_the_disk():
    assert probe("writeback", "--crashes=1").exit_code == 0
    before = Path("out.jsonl").read_bytes(), Path("disk.img").read_bytes()
    for options, advice in [((), "--force"), (("--force",), "--destroy-data")]:
        done = probe("writeback", "--json", *options)
        assert (done.exit_code, json.loads(done.stdout)["verdict"]) == (2, "error")
        assert advice in done.stderr
        assert (Path("out.jsonl").read_bytes(), Path("disk.img").read_bytes()) == before
    assert probe("writeback", "--crashes=1", "--force", "--destroy-data").exit_code == 0


def test_a_time_that_is_no_number_is_refused():
    done = probe("writeback", "--timeout=nan")
    assert (done.exit_code, "nan is not a number" in done.stderr) == (2, True)
