"""The fence is taken out of a copy of this checkout, and `verify --since` shows what breaks."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
COPIED = ("cli/durcut", "checker/durcut", "model", "harness/durcut", "specs")


@pytest.fixture
def checkout(elsewhere, tmp_path, monkeypatch):
    for folder in COPIED:
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("tests", ".*"))
    shutil.copy(ROOT / ".gitignore", ".gitignore")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "With the fence"]):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    # The editable install leads to this checkout, so the copy's parts are joined ahead of it.
    package = tmp_path / "lib" / "durcut"
    package.mkdir(parents=True)
    parts = [elsewhere / part / "durcut" / part for part in ("checker", "model", "harness")]
    for each in (*(elsewhere / "cli" / "durcut").iterdir(), *parts):
        (package / each.name).symlink_to(each)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))


@contextmanager
def without(text, file):
    before = Path(file).read_text()
    assert before.count(text) == 1
    Path(file).write_text(before.replace(text, ""))
    yield
    Path(file).write_text(before)


def verify(folder, claim):
    """Of the claims that miss the fence, the test runs those that cost least."""
    command = ["durcut", "verify", folder, "--since", "HEAD", "-k", claim]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


@pytest.mark.timeout(900)
def test_without_the_fence_the_spec_fails_and_then_the_core(checkout):
    with without(" /\\ Fence(n, b)", "specs/rollbaccine/Recovery.tla"):
        status, told = verify("specs/rollbaccine", "rollbaccine-r2-sound-with-two-nodes")
    assert status == 1, told
    last_step = r"\d+\. b1 applies and acknowledges write 1 of ballot \d\.\n +\w+ breaks"
    assert re.search(rf"(?s)1\. p1 proposes ballot 1.*{last_step}", told), told
    assert "was passed, is now failed" in told and "Replicate was edited" in told, told

    status, told = verify("specs/rollbaccine", "rollbaccine-r2-sound-with-two-nodes")
    assert status == 0 and "no claim is affected" in told, told

    with without(
        "not self.fence(ballot) or ", "model/durcut/model/_rollbaccine/core/replication.py"
    ):
        status, told = verify("model", "replay-walks-f2")
    assert status == 1, told
    forbidden = r"the core takes Replicate\(\w, \d\), which the spec forbids"
    assert re.search(rf"(?s)1\. MatchA\(1, .*{forbidden}", told), told
    assert "was passed, is now failed" in told and "core.replication" in told, told
