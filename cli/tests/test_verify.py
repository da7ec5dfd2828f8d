"""`durcut verify` and `durcut doctor`, as whole processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from durcut.harness._tools import folders, tlc_jar

DURCUT = Path(sys.executable).with_name("durcut")
GOOD = f"engine = 'trace'\nhistory = '{folders.suite_root()}/traces/litmus/read-sees-write.jsonl'"
BAD = GOOD.replace("read-sees-write", "stale-read")
NO_TOOL = "engine = 'trace'\ncommand = 'true'\nneeds = 'absent-program'"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_TLC_JAR", str(tlc_jar.ensure()))
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def write_claims(*claims, statement="S."):
    common = f"statement = '{statement}'\nsource = '-'\nbounds = '-'\nexpect = 'holds'"
    tables = [f"[[claim]]\nid = 'c{n}'\n{common}\n{keys}\n" for n, keys in enumerate(claims)]
    Path("claims.toml").write_text("".join(tables))


def durcut(*arguments, **options):
    return subprocess.run([DURCUT, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("claims", "options", "status"),
    [
        ([GOOD], [], 0),
        ([GOOD, BAD, NO_TOOL], [], 1),
        ([GOOD, BAD], ["--allow-missing", "trace"], 1),
        ([GOOD, BAD], ["-k", "c0"], 0),
        ([BAD, GOOD, *[BAD] * 9], ["-k", "^c1$"], 0),
        ([GOOD], ["-k", "other"], 2),
        ([BAD, GOOD], ["-k", "c0", "-k", "c1"], 1),
        ([GOOD, BAD], ["-k", "c0", "-k", "c1"], 1),
        ([GOOD, BAD, GOOD], ["-k", "c0", "-k", "c2"], 0),
        ([GOOD], ["-k", "other", "-k", "c0"], 2),
        ([GOOD + "\nmodle = 'linux'"], [], 2),
        ([GOOD], ["absent"], 2),
        ([GOOD, NO_TOOL], [], 3),
        ([GOOD, NO_TOOL], ["--allow-missing", "coq"], 3),
        ([GOOD, NO_TOOL], ["--allow-missing", "trace"], 0),
        ([GOOD, BAD + "\ntier = 'deep'"], [], 0),
        ([GOOD, BAD + "\ntier = 'deep'"], ["--deep"], 1),
    ],
)
def test_exit_status(claims, options, status):
    write_claims(*claims)
    done = durcut("verify", ".", *options)
    assert done.returncode == status
    assert done.stderr.startswith("Error: ") if status == 2 else done.stderr == ""


def test_json_is_one_object_per_claim():
    write_claims(GOOD, BAD, NO_TOOL)
    objects = [json.loads(line) for line in durcut("verify", ".", "--json").stdout.splitlines()]
    assert sorted((o["id"], o["engine"], o["expect"], o["status"]) for o in objects) == [
        ("c0", "trace", "holds", "passed"),
        ("c1", "trace", "holds", "failed"),
        ("c2", "trace", "holds", "not-run"),
    ]
    assert all(isinstance(each["seconds"], float) for each in objects)


def test_text_is_not_markup_and_excuses_come_last():
    statement = "[bold]x[/red] :smile: y"
    write_claims(BAD, NO_TOOL, statement=statement)
    lines = durcut("verify", ".", "--allow-missing", "trace").stdout.splitlines()
    assert f"  {statement}" in lines
    assert lines[-3].startswith("0 passed, 1 failed, 1 not-run in ")
    assert lines[-2] == "Allowed to be missing: trace. Excused, not run: 1 claim."


def test_with_no_path_the_bundled_suite_runs_from_any_folder():
    write_claims(BAD)
    done = durcut("verify", "-k", "guest-history-plain", "--json")
    assert "For the claims here, run `durcut verify .`" in done.stderr
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "passed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_jvm_outlives_the_command(tmp_path, number):
    Path("Endless.cfg").write_text("INIT Init NEXT Next INVARIANT Inv")
    Path("Endless.tla").write_text(
        "---- MODULE Endless ----\nEXTENDS Naturals\nVARIABLE x\n"
        "Init == x = 0\nNext == x' = x + 1\nInv == x >= 0\n===="
    )
    write_claims("engine = 'tlc'\nspec = 'Endless.tla'")
    (scratch := tmp_path / "scratch").mkdir()
    verify = psutil.Popen(
        [DURCUT, "verify", "."],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while verify.poll() is None and not any(scratch.glob("*/check/states")):
        time.sleep(0.05)
    started = verify.children(recursive=True)
    (java,) = [process for process in started if "tlc2.TLC" in process.cmdline()[1:]][1:]
    verify.send_signal(number)
    assert verify.communicate()[1] == b""
    if number == signal.SIGKILL:
        java.wait(60)
    else:
        assert verify.returncode == 128 + number
        assert not any(process.is_running() for process in started)
        assert not any(scratch.iterdir())


def test_doctor_gives_versions_and_remedies():
    def findings(**options):
        lines = durcut("doctor", "--json", **options).stdout.splitlines()
        return {each["tool"]: each for each in map(json.loads, lines)}

    assert findings()["java"]["version"][0].isdigit()
    bare = os.environ | {"PATH": "/absent", "JAVA_HOME": ""}
    assert findings(env=bare)["java"]["version"] is None
    done = durcut("doctor", env=bare)
    assert done.returncode == 0
    assert "apt-get install default-jre-headless" in done.stdout
