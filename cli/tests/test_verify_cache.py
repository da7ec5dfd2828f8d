"""No cached pass outlives a change that could break it."""

import os
import shutil
import threading
from pathlib import Path

import pytest

from durcut.harness._claims import code, latest
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load
from durcut.harness._claims.settle import Options, settle
from durcut.harness._tools import folders

LITMUS = folders.suite_root() / "traces" / "litmus"
GOOD, BAD = LITMUS / "read-sees-write.jsonl", LITMUS / "stale-read.jsonl"
COMMAND = "command = 'emit'\nneeds = ['emit']"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    shutil.copy(GOOD, "data/a.jsonl")
    Path("bin").mkdir()
    Path("bin/emit").write_text('#!/bin/sh\nfor f in data/*; do cp "$f" "$HISTORY"; done\n')
    Path("bin/emit").chmod(0o755)


def claim(keys):
    common = "statement = 'S.'\nsource = '-'\nbounds = '-'\nexpect = 'holds'\nengine = 'trace'"
    Path("claims.toml").write_text(f"[[claim]]\nid = 'c'\n{common}\n{keys}\n")
    return load([Path("claims.toml")])[0]


def run(keys):
    report = settle(claim(keys), Options(), threading.Event())
    return "cached" if report.cached else report.outcome.status


@pytest.mark.parametrize(
    "keys",
    ["history = 'data/*'", f"{COMMAND}\ninputs = ['data']", f"{COMMAND}\ninputs = ['**/*.jsonl']"],
)
@pytest.mark.parametrize("file", ["data/a.jsonl", "data/new.jsonl"])
def test_an_edited_or_new_file_voids_the_pass(keys, file):
    assert [run(keys), run(keys)] == ["passed", "cached"]
    shutil.copy(BAD, file)
    assert [run(keys), run(keys)] == ["failed", "failed"]


@pytest.mark.parametrize("more", ["exit_status = 1", "at_least = { crashes = 9 }"])
def test_a_stricter_claim_does_not_inherit_the_pass(more):
    keys = f"{COMMAND}\ninputs = ['data']"
    assert [run(keys), run(f"{keys}\n{more}")] == ["passed", "failed"]


def test_another_build_of_a_needed_program_voids_the_pass():
    keys = f"{COMMAND}\ninputs = ['data']"
    assert run(keys) == "passed"
    Path("bin/emit").write_text("#!/bin/sh\nexit 1\n")
    assert run(keys) == "failed"


def test_a_table_goes_by_its_histories():
    Path("table.tsv").write_text("file\tstrict\ndata/a.jsonl\tconsistent\n")
    keys = "table = 'table.tsv'"
    assert [run(keys), run(keys)] == ["passed", "cached"]
    shutil.copy(BAD, "data/a.jsonl")
    assert run(keys) == "failed"


def test_a_command_is_cached_only_if_it_declares_inputs_that_exist():
    assert [run(COMMAND), run(COMMAND)] == ["passed", "passed"]
    with pytest.raises(ClaimError, match="`inputs`: no file matches"):
        claim(f"{COMMAND}\ninputs = ['date']")


def test_a_pass_on_files_that_were_edited_as_it_ran_is_not_kept():
    keys = f"command = 'cp \"{GOOD}\" data/a.jsonl; emit'\ninputs = ['data']"
    for _ in range(2):
        shutil.copy(BAD, "data/a.jsonl")
        assert run(keys) == "passed"


def test_code_that_was_written_since_we_started_shares_no_digest_with_another_run():
    Path("core.py").touch()
    assert code.digest(Path("core.py")) != code.content(Path("core.py"))
    os.utime("core.py", (1, 1))
    assert code.digest(Path("core.py")) == code.content(Path("core.py"))


def test_our_live_claims_go_by_their_scripts_and_all_the_code_that_they_run():
    suite = folders.suite_root()
    checks = load([suite / "harness", suite / "model/claims.toml", suite / "model/real-runs"])
    live = [check for check in checks if "command" in check.claim.table]
    guests = [check for check in checks if check.claim.engine == "vm"]
    shared = {"durcut.checker._native", "durcut.model._rollbaccine.runtime.child"}
    assert live and guests
    for check in live:
        words = check.claim.table["command"].split()
        scripts = {f"file {word}" for word in words if word.endswith((".sh", ".c"))}
        assert {*shared, *scripts, "durcut._cli.record"} <= check.inputs().keys()
    assert {*shared, "durcut.harness._vm.inside/init.sh"} <= guests[0].inputs().keys()


def test_a_cached_pass_puts_the_latest_result_right():
    keys = "history = 'data/a.jsonl'"
    assert run(keys) == "passed"
    passed = latest.recall(claim(keys).claim)
    Path("data/a.jsonl").write_text("not a history")
    assert run(keys) == latest.recall(claim(keys).claim).outcome.status == "failed"
    shutil.copy(GOOD, "data/a.jsonl")
    assert run(keys) == "cached"
    restored = latest.recall(claim(keys).claim)
    assert (restored.outcome, restored.inputs) == (passed.outcome, passed.inputs)
    assert restored.seconds == passed.seconds
