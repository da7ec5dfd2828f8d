"""`durcut explain`, on a machine with no tools and no runs."""

import json

import pytest
from click.testing import CliRunner

from durcut._cli import explain_view, main
from durcut._report import words
from durcut.harness._claims import latest
from durcut.harness._claims.claim import Outcome
from durcut.harness._claims.load import select
from durcut.harness._review import catalogue, results


@pytest.fixture
def explain(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("COLUMNS", "100")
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


def told_with(explain, monkeypatch, finding, change):
    suite = results.entries()
    change(suite)
    monkeypatch.setattr(explain_view, "entries", lambda: suite)
    return " ".join(explain(finding).output.split())


def test_a_claim_in_the_prose_has_its_whole_id(explain):
    text = " ".join(explain("B2").output.split())
    assert "under the MAC, bfs-calls holds" in text
    assert "Terms: The owner and the guest are clients" in text


def test_a_failure_stands_beside_the_verdict_and_breaks_no_property(explain, monkeypatch):
    def fail(suite):
        for id in ("bfs-b2-reflection", "bfs-replay-b2-reflection"):
            latest.note(suite[id].claim, Outcome("failed", "it holds"), suite[id].digest, "T", 1)

    head, _, rest = told_with(explain, monkeypatch, "B2", fail).partition("The question")
    assert "But its evidence failed here: bfs-b2-reflection (failed here)" in head
    assert "bfs-replay-b2-reflection (failed here)" in head
    assert "bfs-b2-reflection: failed here (it holds)" in rest
    assert words.EARLIER in rest and "That breaks" not in rest


def test_a_graph_of_another_theory_is_not_told_as_this_ones(explain, monkeypatch):
    def edit(suite):
        suite["tamarin-replicator-nonce-from-address"].check.defines.append("ANOTHER")

    assert "That breaks written_data_is_secret" in told_with(explain, monkeypatch, "R10", len)
    text = told_with(explain, monkeypatch, "R10", edit)
    assert words.EARLIER in text and "That breaks" not in text
    assert "tamarin-replicator-nonce-from-address (out of date)" in text


def test_no_argument_lists_them(explain):
    ids = [finding.id for finding in catalogue.findings()]
    assert [line.split()[0] for line in explain().output.splitlines()[: len(ids)]] == ids
    assert [json.loads(line)["id"] for line in explain("--json").output.splitlines()] == ids


@pytest.mark.parametrize("id", ["R13", "", "[bold]"])
def test_an_unknown_id_is_named_beside_the_known(explain, id):
    done = explain(id)
    assert done.exit_code == 2
    assert f"no finding {id!r}. There are R1 to R12, C1 to C7, D1 to D2, B1 to B3" in done.stderr
