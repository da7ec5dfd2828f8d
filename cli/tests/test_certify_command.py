"""`durcut check --certify` as a shell uses it."""

import gzip
import json
import os
import shutil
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
    assert b"internal error" not in done.stderr
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_each_file_says_whether_it_is_certified():
    piped = gzip.compress(PASSES.read_bytes())
    status, out, err = check("--certify", "--json", "-", LOST, "absent", input=piped)
    found = [(it["verdict"], it.get("certified")) for it in map(json.loads, out.splitlines())]
    assert found == [("consistent", True), ("violation", True), ("error", None)]
    assert status == 2
    assert "absent: No such file" in err


def test_a_certified_pass():
    status, out, _ = check("--certify", PASSES)
    assert status == 0
    assert "\n  certified: the proved validator accepts" in out


@pytest.mark.parametrize(("file", "expected"), [(PASSES, 3), (LOST, 1)])
def test_an_uncertified_verdict_is_no_pass(file, expected):
    status, out, _ = check("--certify", "--memory", "1M", file)
    assert status == expected
    assert "\n  NOT certified: the proved code stopped" in out


@pytest.mark.parametrize(("present", "absent"), [("coqc", "ocamlopt"), ("ocamlopt", "coqdep")])
def test_a_missing_tool_is_an_error(tmp_path, present, absent):
    (tmp_path / present).symlink_to(shutil.which(present))
    environment = os.environ | {"PATH": str(tmp_path)}
    status, out, err = check("--certify", "--json", PASSES, env=environment)
    assert (status, out) == (2, "")
    assert f"cannot certify: {absent} is not on PATH: apt-get install" in err


def test_a_plain_check_neither_claims_nor_loads_it():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    _, out, imports = check("--json", PASSES, env=environment)
    assert "certified" not in json.loads(out)
    assert "durcut.checker" in imports
    assert "durcut.harness" not in imports


def test_a_jepsen_history_cannot_be_certified():
    status, _, err = check("--certify", "-", input=b"0 :invoke :read nil\n0 :ok :read nil\n")
    assert status == 2
    assert "this is a Jepsen history, and --certify is only for block histories" in err
