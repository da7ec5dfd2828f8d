"""`durcut explain`, on a machine with no tools and no runs."""

import json

import pytest
from click.testing import CliRunner

from durcut._cli import explain_view, main
from durcut.harness._claims.load import select
from durcut.harness._review import catalogue, results


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path))
    return lambda *arguments: CliRunner().invoke(main, ["explain", *arguments])


def test_each_finding_is_told_in_about_two_minutes(explain, monkeypatch):
    suite = results.entries()
    monkeypatch.setattr(explain_view, "entries", lambda: suite)
    for finding in catalogue.findings():
        done = explain(finding.id.lower())
        assert done.exit_code == 0, done.output
        text = " ".join(done.output.split())
        assert text.startswith(f"{finding.id}. ")
        assert all(section in text for section in finding.papers.values())
        assert " 1. " in text.partition("The counterexample")[2].partition("The repair")[0]
        assert len(text.split()) < 850, finding.id
        assert "run here" not in text
        assert f"durcut verify -k {finding.counterexamples[0]} " in text

    told = json.loads(explain("R3", "--json").output)
    assert len(told["counterexamples"]) == 2
    assert "begins to serve" in " ".join(told["counterexamples"][0]["steps"])
    assert told["readings"][0]["repair"] == "Wait for f backups"
    pattern = told["counterexamples"][0]["command"].split()[3]
    (check,) = select([entry.check for entry in suite.values()], pattern, deep=False)
    assert check.claim.id == "rollbaccine-r3-serve-alone"


def test_no_argument_lists_them(explain):
    ids = [finding.id for finding in catalogue.findings()]
    assert [line.split()[0] for line in explain().output.splitlines()[: len(ids)]] == ids
    assert [json.loads(line)["id"] for line in explain("--json").output.splitlines()] == ids


@pytest.mark.parametrize("id", ["R13", "", "[bold]"])
def test_an_unknown_id_is_named_beside_the_known(explain, id):
    done = explain(id)
    assert done.exit_code == 2
    assert f"no finding {id!r}. There are R1 to R12, C1 to C7, D1 to D2, B1 to B3" in done.stderr
