"""`durcut conform`, as a whole process."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

DURCUT = Path(sys.executable).with_name("durcut")


def conform(*arguments):
    return subprocess.run([DURCUT, "conform", *arguments], capture_output=True, text=True)


def test_a_folder_is_refused_as_repaired_and_conforms_as_published(sample, tmp_path):
    for name, text in sample.with_a_local_read().files().items():
        (tmp_path / name).write_text(text)
    repaired = conform(tmp_path, "--json")
    violation = json.loads(repaired.stdout)["violation"]
    assert repaired.returncode == 1
    assert (violation["file"], violation["line"]) == (str(tmp_path / "q.jsonl"), 8)
    assert violation["accepted_with"] == ["R4"]
    published = conform(tmp_path, "--reading", "published")
    assert published.returncode == 0
    assert "21 of 21 steps are allowed" in published.stdout


@pytest.mark.parametrize(
    ("keep", "options", "told"),
    [
        (lambda step: False, [], "the log has no step"),
        (lambda step: True, ["--timeout", "1ms"], "TLC ran out of time"),
    ],
)
def test_a_log_that_was_not_followed_to_its_end_is_undecided(sample, tmp_path, keep, options, told):
    (tmp_path / "run.jsonl").write_text(sample.text(keep))
    result = conform(tmp_path, *options)
    assert result.returncode == 3
    assert told in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "run.jsonl, line 1: not JSON"), (["--reading", "R9"], "'R9' is none of R1, R2")],
)
def test_bad_input_names_its_cause(tmp_path, options, cause):
    (tmp_path / "run.jsonl").write_bytes(b"\x89PNG\0\n")
    result = conform(tmp_path, *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_sigterm_leaves_no_temporary_folder(sample, tmp_path):
    (log := tmp_path / "run.jsonl").write_text(sample.text(lambda step: True))
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen([DURCUT, "conform", log], env=environment) as process:
        while not any(scratch.glob("durcut-*/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not any(scratch.iterdir())
