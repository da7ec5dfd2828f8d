"""A small suite is run, recorded, moved to a new machine, edited and broken."""

import shutil
import threading

import pytest

from durcut.harness._claims import latest
from durcut.harness._claims.claim import Outcome
from durcut.harness._claims.settle import Options, settle
from durcut.harness._review import counterexamples, recorded, release, results
from durcut.harness._review.catalogue import ReviewError
from durcut.harness._tools import folders, tlc_jar

SPEC = """---- MODULE Count ----
EXTENDS Naturals
VARIABLE n
Init == n = 0
Add(k) == n < 2 /\\ n' = n + k
Next == \\E k \\in {1} : Add(k)
Small == n < 2
====
"""
CLAIM = """[[claim]]
id = "{id}"
statement = "The count grows."
source = "A test"
engine = "tlc"
bounds = "2 steps"
expect = "refuted"
property = "Small"
spec = "Count.tla"
tier = "{tier}"
"""
FINDINGS = """[[finding]]
id = "R1"
papers = {}
verdict = "silent"
pages = []
counterexamples = ["grows"]
repairs = []
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    claims = CLAIM.format(id="grows", tier="default") + CLAIM.format(id="deep", tier="deep")
    for name, text in {
        "specs/count/Count.tla": SPEC,
        "specs/count/Count.cfg": "INIT Init\nNEXT Next\nINVARIANT Small\nCHECK_DEADLOCK FALSE\n",
        "specs/count/claims.toml": claims + '[story]\nAdd = "It adds {k}."\n',
        "review/findings.toml": FINDINGS,
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("DURCUT_TLC_JAR", str(tlc_jar.ensure()))
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(folders, "suite_root", lambda: tmp_path)
    return tmp_path


def entry(id="grows"):
    return results.entries()[id]


def pretend(status):
    latest.note(entry().claim, Outcome(status, "why"), entry().digest, "TLC 1", 1)


def forget_runs(root):
    for name in ("latest", "replays"):
        shutil.rmtree(root / "cache" / name, ignore_errors=True)


def edit(root):
    (root / "specs/count/Count.tla").write_text(SPEC.replace("{1}", "{2}"))


def test_a_real_run_is_recorded_and_told_without_java(root, monkeypatch):
    assert entry().result.label == "never"
    assert settle(entry().check, Options(), threading.Event()).outcome.status == "passed"
    assert entry().result.label == "here"
    assert release.main() == 0
    first = (root / "review/release.json").read_bytes()

    monkeypatch.setattr(counterexamples.TlcCheck, "tool", lambda _: pytest.fail("TLC is sought"))
    assert release.main() == 0
    assert (root / "review/release.json").read_bytes() == first
    forget_runs(root)
    result, drawn = entry().result, counterexamples.find(entry())
    assert (result.label, result.depth) == ("release", 3)
    assert result.version and result.date and result.tool.startswith("TLC")
    assert entry("deep").result.label == "never"
    assert drawn.is_current
    assert [(step.sentence, step.changes) for step in drawn.diagram.steps] == [
        ("It adds 1.", (("system", "n", "1"),)),
        ("It adds 1.", (("system", "n", "2"),)),
    ]

    edit(root)
    assert entry().result.label == "stale"
    assert not counterexamples.find(entry()).is_current
    assert release.main() == 3
    assert entry().result.label == "stale"


def test_an_old_pass_here_is_neither_shown_nor_recorded_as_a_pass(root):
    pretend("passed")
    edit(root)
    assert entry().result.label == "stale"
    assert release.main() == 3
    assert recorded.read_passes() == {}


@pytest.mark.parametrize("status", ["failed", "undecided"])
def test_a_run_here_beats_the_record(root, status):
    pretend("passed")
    release.write(results.entries())
    pretend(status)
    assert (entry().result.label, entry().result.detail) == (status, "why")


def test_a_failure_outlasts_an_edit_and_stops_the_record(root):
    pretend("failed")
    edit(root)
    assert (entry().result.label, entry().result.has_changed) == ("failed", True)
    assert release.main() == 2
    assert not (root / "review/release.json").exists()


@pytest.mark.parametrize("words", ["The count grows.", "2 steps"])
def test_new_wording_leaves_the_record_good_but_is_told(root, words):
    pretend("passed")
    release.write(results.entries())
    forget_runs(root)
    claims = root / "specs/count/claims.toml"
    assert not entry().result.is_reworded
    claims.write_text(claims.read_text().replace(words, "Any number of steps"))
    assert (entry().result.label, entry().result.is_reworded) == ("release", True)
    release.write(results.entries())
    assert (entry().result.label, entry().result.is_reworded) == ("release", False)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("Count.tla", "Small == n < 2", "Small == n < 1"),
        ("Count.cfg", "DEADLOCK FALSE", "DEADLOCK TRUE"),
        ("claims.toml", 'expect = "refuted"', 'expect = "holds"'),
        ("claims.toml", 'spec = "', 'override = ["Small <- Init"]\nspec = "'),
    ],
)
def test_an_edit_to_what_is_checked_voids_both_passes(root, file, old, new):
    pretend("passed")
    release.write(results.entries())
    edited = root / "specs/count" / file
    edited.write_text(edited.read_text().replace(old, new))
    assert entry().result.label == "stale"
    forget_runs(root)
    assert entry().result.label == "stale"


def test_a_run_that_is_tied_to_no_inputs_is_no_pass(root, monkeypatch):
    monkeypatch.setattr(counterexamples.TlcCheck, "inputs", lambda _: None)
    pretend("passed")
    assert entry().result.label == "stale"


def test_only_an_unrun_deep_claim_beside_a_pass_raises_no_doubt(root):
    def doubts(*ids):
        return results.doubts(ids, results.entries())

    pretend("passed")
    assert doubts("grows", "deep") == {}
    assert doubts("deep") == {"deep": "never"}
    assert doubts("grows", "removed") == {"removed": "never"}
    latest.note(entry("deep").claim, Outcome("undecided"), entry("deep").digest, "TLC 1", 1)
    assert doubts("grows", "deep") == {"deep": "undecided"}


@pytest.mark.parametrize(
    ("text", "said"), [('{"format": 2}', "its format is 2"), ('{"format": 1, "pas', "truncated")]
)
def test_a_record_that_cannot_be_read_is_named(root, text, said):
    (root / "review/release.json").write_text(text)
    with pytest.raises(ReviewError, match=rf"release\.json: .*{said}"):
        results.entries()
