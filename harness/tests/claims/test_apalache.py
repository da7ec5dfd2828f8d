"""The record and the reading of statuses run against a mock; the logic against the real tool."""

import json
import os
import shutil

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._tools import programs

INDUCTION = {
    "engine": "apalache",
    "spec": "Counter.tla",
    "override": ["Stride = 2"],
    "inductive": "IndInv",
    "property": "Safe",
    "expect": "holds",
}


@pytest.fixture
def apalache(tmp_path, monkeypatch):
    """Puts a mock on an otherwise empty PATH. `None` takes it away."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    mock = tmp_path / "bin" / "apalache-mc"
    mock.parent.mkdir()

    def install(outcome, status=0):
        programs._version.cache_clear()
        mock.unlink(missing_ok=True)
        if outcome:
            mock.write_text(
                '#!/bin/sh\n[ "$1" = version ] && echo 9.9.9 && exit\n'
                f"echo 'The outcome is: {outcome}'; exit {status}\n"
            )
            os.chmod(mock, 0o755)

    return install


def excused(folder):
    (report,) = folder.run(allow_missing=["apalache"])
    assert report.outcome.status == "not-run"
    return report.excused


def test_absence_is_excused_only_by_a_record_of_these_inputs(folder, apalache):
    record = folder.path / "last-run.json"
    folder.claims(INDUCTION)
    assert not excused(folder)
    assert not record.exists()

    apalache("NoError")
    assert folder.run()[0].outcome.status == "passed"
    assert json.loads(record.read_text())["c0"]["tool"] == "Apalache 9.9.9"

    apalache(None)
    assert excused(folder)
    assert not folder.run()[0].excused
    folder.claims(INDUCTION | {"statement": "Reworded.", "timeout": 5})
    assert excused(folder)
    for change in ({"override": ["Stride = 4"]}, {"property": "Small"}, {"expect": "refuted"}):
        folder.claims(INDUCTION | change)
        assert not excused(folder)
    folder.claims(INDUCTION)
    folder.edit("Counter.tla", "n # 3", "n # 4")
    assert not excused(folder)


def test_the_cache_never_writes_the_record_and_a_failure_withdraws_it(folder, apalache):
    apalache("NoError")
    folder.report(**INDUCTION)
    (folder.path / "last-run.json").unlink()
    assert [folder.run()[0].cached for _ in range(2)] == [False, True]
    apalache("Error", 12)
    assert folder.run(use_cache=False)[0].outcome.status == "failed"
    apalache(None)
    assert not excused(folder)


@pytest.mark.parametrize("option", ["--length=0", "--tuning-options=search.transitionFilter=0->0"])
def test_an_option_that_would_check_less_is_refused(folder, option):
    with pytest.raises(ClaimError, match="`options` may only be"):
        folder.outcome(**INDUCTION, options=[option])


@pytest.mark.parametrize("expect", ["holds", "refuted"])
@pytest.mark.parametrize(
    ("outcome", "status"),
    [("Deadlock", 12), ("ExecutionsTooShort", 0), ("SmtTimeout", 0), ("NoError", 255), ("?", 0)],
)
def test_no_other_answer_passes(folder, apalache, expect, outcome, status):
    apalache(outcome, status)
    assert folder.outcome(**INDUCTION | {"expect": expect}).status in ("failed", "undecided")
    assert not (folder.path / "last-run.json").exists()


@pytest.mark.skipif(not shutil.which("apalache-mc"), reason="apalache-mc is not on PATH")
@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        (
            {"options": ["--smt-encoding=funArrays"]},
            "passed",
            "Init => IndInv, IndInv => Safe, IndInv /\\ Next => IndInv'",
        ),
        ({"init": "Odd"}, "failed", "Odd => IndInv is false"),
        ({"property": "Small"}, "failed", "IndInv => Small is false"),
        ({"override": ["Stride = 1"]}, "failed", "IndInv /\\ Next => IndInv' is false"),
        ({"override": ["Stride = 2", "After <- Successor"]}, "failed", "IndInv' is false"),
        ({"next": "Stuck"}, "failed", "vacuous"),
        ({"property": "Absent", "expect": "refuted"}, "failed", "Absent"),
        ({"expect": "refuted"}, "failed", "but it holds"),
        (
            {"override": ["Stride = 2", "Next <- Hop"], "property": "IndInv", "expect": "refuted"},
            "passed",
            "IndInv' is false",
        ),
    ],
)
def test_induction_with_the_real_tool(folder, change, status, reason):
    outcome = folder.outcome(**INDUCTION | change)
    assert outcome.status == status, outcome.reason
    assert reason in outcome.reason


@pytest.mark.skipif(not shutil.which("apalache-mc"), reason="apalache-mc is not on PATH")
def test_a_bounded_counterexample_is_told(folder):
    bounded = {"inductive": None, "length": 3, "property": "Small", "expect": "refuted"}
    report = folder.report(**INDUCTION | bounded, show=True)
    assert report.story == ("At the start:", "  n = 0", "1. Next: n = 2", "2. Next: n = 4")
