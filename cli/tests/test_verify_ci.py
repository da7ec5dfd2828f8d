"""What `durcut verify` gives a CI job: reports, shards, rows as they come, and a workflow."""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from durcut._cli.verify import command
from durcut._cli.verify_markdown import markdown
from durcut._cli.verify_result import Result
from durcut.harness._claims.claim import Outcome
from durcut.harness._claims.load import load
from durcut.harness._claims.settle import Report
from durcut.harness._claims.shard import Shard
from durcut.harness._tools import folders

DURCUT = Path(sys.executable).with_name("durcut")
GOOD = f"history = '{folders.suite_root()}/traces/litmus/read-sees-write.jsonl'"
BAD = GOOD.replace("read-sees-write", "stale-read")
NO_TOOL = "command = 'true'\nneeds = 'absent-program'"
NOISY = "command = '''printf '\\033[0m ]]> \\n```\\n<b>x</b>'; false'''"
STATEMENT = "# <img src=x> *a* | [b](c) &amp; `d` é"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def write_claims(*claims):
    common = f"statement = '{STATEMENT}'\nsource = '-'\nbounds = '-'\nexpect = 'holds'"
    tables = [
        f"[[claim]]\nid = 'c{n}'\nengine = 'trace'\n{common}\n{keys}\n"
        for n, keys in enumerate(claims)
    ]
    Path("claims.toml").write_text("".join(tables))


def verify(*arguments, **variables):
    words = [DURCUT, "verify", ".", *arguments]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)


def test_reports_hold_each_verdict_and_counterexample_and_text_stays_text():
    write_claims(GOOD, BAD, NO_TOOL, NOISY)
    Path("summary").write_text("From an earlier command.\n")
    options = "--junit", "out/junit.xml", "--markdown", "summary"
    assert verify(*options, GITHUB_STEP_SUMMARY="summary").returncode == 1

    root = ElementTree.parse("out/junit.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert [case[0].tag for case in cases.values()] == ["system-out", "failure", "error", "failure"]
    assert re.search(r"line +\d+: read", cases["c1"][0].text)
    assert cases["c0"][0].text.startswith(STATEMENT)
    assert "\\x1b[0m ]]>" in cases["c3"][0].text

    text = Path("summary").read_text()
    assert text.startswith("From an earlier command.\n\n## durcut verify: failed\n")
    tokens = MarkdownIt().enable("table").parse(text)
    fences = [token.content for token in tokens if token.type == "fence"]
    assert fences[0].strip() == cases["c1"][0].text.strip()
    assert fences[1].endswith("```\n<b>x</b>\n")
    plain = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert plain.count([("text", f"{STATEMENT} Bounds: -")]) == 3


def test_a_report_replaces_only_a_report_and_never_outlives_its_run():
    write_claims(GOOD)
    claims = Path("claims.toml").read_text()
    done = verify("--junit", "claims.toml")
    assert (done.returncode, done.stdout, Path("claims.toml").read_text()) == (2, "", claims)
    assert verify("--junit", "junit.xml", "--shard", "2/2").returncode == 0
    assert ElementTree.parse("junit.xml").getroot().get("tests") == "0"
    assert verify("--junit", "junit.xml", "-k", "other").returncode == 2
    assert not Path("junit.xml").exists()


def test_a_long_summary_fits_a_comment_and_says_what_it_left_out():
    write_claims(BAD)
    (check,) = load([Path()])
    report = Report(check.claim, Outcome("failed", "Inv breaks"), story=("step " * 50,) * 500)
    text = markdown(Result([report] * 40, 1, (), Shard(), None))
    assert len(text) < 65_536
    assert "Inv breaks" in text
    assert "Left out, for length" in text


@pytest.mark.parametrize("count", [1, 3, 7])
def test_shards_are_an_even_partition_whatever_the_order(count):
    checks = load([folders.suite_root() / "specs"])
    shards = [Shard(number + 1, count) for number in range(count)]
    assert Counter(check for shard in shards for check in shard.of(checks)) == Counter(checks)
    assert all({*shard.of(checks)} == {*shard.of(checks[::-1])} for shard in shards)
    for kind in (checks, [check for check in checks if check.claim.tier == "deep"]):
        sizes = [len({*shard.of(checks)} & {*kind}) for shard in shards]
        assert max(sizes) - min(sizes) <= 1


@pytest.mark.parametrize("text", ["0/2", "3/2", "1/0", "1", "a/b", "-1/2", ""])
def test_a_bad_shard_is_refused(text):
    with pytest.raises(ValueError, match="is not I/N"):
        Shard.parse(text)


def test_a_row_reaches_a_pipe_while_a_longer_claim_still_runs_and_has_no_colour():
    os.mkfifo("go")
    write_claims("command = 'cat go; false'\ntimeout = 120", GOOD)
    environment = os.environ | {"NO_COLOR": "1", "FORCE_COLOR": "1", "TERM": "xterm"}
    words = [DURCUT, "verify", "."]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as running:
        row = next(line for line in running.stdout if "passed" in line)
        assert re.search(r"c1 +trace", row)
        Path("go").write_text("")
        rest = running.stdout.read()
    assert "1 passed, 1 failed" in rest
    assert not re.search(r"\x1b\[(\d+;)*[39]\d", row + rest)


def test_the_example_workflow_uses_our_flags_and_every_shard():
    docs = folders.suite_root() / "docs"
    workflow = (docs / "regression-workflow.yml").read_text()
    shards = re.search(r"shard: \[(.*)\]", workflow)[1].split(", ")
    lines = re.findall(r"run: durcut verify (.*)", workflow)
    assert lines[0] in (docs / "regression.md").read_text()
    assert "fetch-depth: 0" in workflow
    for line, revision in zip(lines, ["HEAD^", None], strict=True):
        for number, shard in enumerate(shards, 1):
            words = shlex.split(line.replace("$SHARD", shard))
            parameters = command.make_context("verify", words).params
            assert parameters["shard"] == Shard(number, len(shards))
            assert parameters["revision"] == revision
            assert f"path: {parameters['junit']}" in workflow
