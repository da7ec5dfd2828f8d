"""`durcut mutate`, with the real TLC."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from durcut.harness._tools import tlc_jar

JOURNAL = r"""---- MODULE Journal ----
EXTENDS Naturals, Sequences
VARIABLES queue, written, acked, noted
vars == <<queue, written, acked, noted>>

Init == queue = <<1>> /\ written = 0 /\ acked = 0 /\ noted = 0

Write == /\ queue # <<>>
         /\ written' = Head(queue) /\ queue' = Tail(queue)
         /\ UNCHANGED <<acked, noted>>

MayAck == written = 1 /\ acked <= 1
Ack    == MayAck /\ acked' = 1 /\ UNCHANGED <<queue, written, noted>>

Note == /\ acked = 1 /\ noted < 1
        /\ noted' = noted + 1 /\ UNCHANGED <<queue, written, acked>>

Unused == acked = 0 /\ UNCHANGED vars

Steps == Write \/ Ack \/ Note
Next  == Steps \/ Unused
Spec  == Init /\ [][Steps]_vars

Durable  == acked <= written
Unacked  == acked = 0
IsItself == Init /\ [][Steps]_vars
====
"""
CLAIM = """
[[claim]]
id = "durable"
statement = "S."
source = "-"
bounds = "-"
engine = "tlc"
expect = "holds"
spec = "Journal.tla"
"""
REASONS = """
[Journal.MayAck]
'acked <= 1' = "It is a type."
[Journal.Note]
'acked = 1' = "Nobody reads the note."
[Journal.Unused]
'acked = 0' = "It only stutters."
"""


class Project:
    def __init__(self, path):
        self.path = path

    def check(self, line):
        (self.path / "Journal.cfg").write_text(f"SPECIFICATION Spec {line} CHECK_DEADLOCK FALSE")

    def state(self, reasons):
        (self.path / "guards.toml").write_text(reasons)

    def mutate(self, *arguments, spec="Journal.tla", **environment):
        return subprocess.run(
            [Path(sys.executable).with_name("durcut"), "mutate", spec, "-j1", *arguments],
            cwd=self.path,
            env=os.environ
            | {"DURCUT_TLC_JAR": str(tlc_jar.ensure()), "DURCUT_CACHE": str(self.path / ".cache")}
            | environment,
            capture_output=True,
            text=True,
        )

    def results(self, *arguments):
        done = self.mutate("--json", *arguments)
        rows = map(json.loads, done.stdout.splitlines())
        return done.returncode, {f"{row['definition']}: {row['guard']}": row for row in rows}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("mes spécs"))
    (project.path / "Journal.tla").write_text(JOURNAL, encoding="utf-8-sig", newline="\r\n")
    (project.path / "claims.toml").write_text(CLAIM)
    project.check("INVARIANT Durable")
    return project, *project.results()


@pytest.fixture
def project(first_run, tmp_path):
    """It has the first run's cache."""
    return Project(shutil.copytree(first_run[0].path, tmp_path / "copy"))


def test_each_fate_is_told_apart_and_the_spec_is_untouched(first_run):
    project, status, rows = first_run
    assert {name: (row["status"], row["property"]) for name, row in rows.items()} == {
        "Write: queue # <<>>": ("error", None),
        "MayAck: written = 1": ("caught", "Durable"),
        "MayAck: acked <= 1": ("implied", None),
        "Ack: MayAck": ("caught", "Durable"),
        "Note: acked = 1": ("survived", None),
        "Note: noted < 1": ("undecided", None),
        "Unused: acked = 0": ("survived", None),
    }
    assert rows["Ack: MayAck"]["claim"] == "durable"
    assert rows["Note: acked = 1"]["passed"] == ["durable"]
    assert rows["Unused: acked = 0"]["passed"] == []
    assert status == 1
    assert (project.path / "Journal.tla").read_text(encoding="utf-8-sig") == JOURNAL


def test_the_exit_status_follows_the_reasons_and_a_second_run_needs_no_tlc(project):
    before = {file: file.stat().st_mtime_ns for file in project.path.glob(".cache/mutants/*")}
    done = project.mutate()
    assert "Journal.tla:15: Note: acked = 1" in done.stdout
    assert "[Journal.Note]\n'acked = 1' = \"\"" in done.stdout

    project.state(REASONS)
    assert project.mutate().returncode == 3
    complete = REASONS.replace("[Journal.Note]", "[Journal.Note]\n'noted < 1' = \"A bound.\"")
    project.state(complete)
    assert project.mutate().returncode == 0

    project.state(complete + '[Journal.Ack]\nMayAck = "Harmless."\nGone = "Old."')
    status, rows = project.results()
    faults = {name: row["status"] for name, row in rows.items() if not row["ok"]}
    assert (status, faults) == (1, {"Ack: MayAck": "caught", "Ack: Gone": "stale"})
    assert before
    assert before == {file: file.stat().st_mtime_ns for file in before}


def test_a_spec_does_not_catch_a_mutant_by_being_its_own_refinement_target(project):
    project.check("PROPERTY IsItself")
    status, rows = project.results("-k", "ack: mayack")
    assert (status, [row["status"] for row in rows.values()]) == (1, ["survived"])


def test_each_pattern_adds_its_guards_once(project):
    done = project.mutate("--list", "-k", "unused", "-k", "note:", "-k", "noted < 1")
    guards = [line.split(": ", 1)[1] for line in done.stdout.splitlines()]
    assert guards == ["Note: acked = 1", "Note: noted < 1", "Unused: acked = 0"]


def test_a_claim_that_fails_before_any_mutation_is_an_error(project):
    project.check("INVARIANT Unacked")
    done = project.mutate("-k", "acked <= 1")
    assert (done.returncode, done.stdout) == (2, "")
    assert "claim durable does not pass before any mutation: Unacked breaks" in done.stderr


def test_a_mutant_that_runs_out_of_time_is_undecided(project):
    status, rows = project.results("-k", "noted < 1", "--growth", "1000000", "--timeout", "1ms")
    (row,) = rows.values()
    assert (status, row["status"], row["unsettled"]) == (3, "undecided", ["durable"])


def test_without_tlc_guards_are_listed_but_not_judged(project):
    listed = project.mutate("--list", spec=".", DURCUT_TLC_JAR="absent.jar")
    assert listed.stdout.splitlines()[0] == "Journal.tla:8: Write: queue # <<>>"
    assert project.mutate(DURCUT_TLC_JAR="absent.jar").returncode == 3


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ("Absent.tla", [], "Absent.tla: no such file"),
        ("Journal.tla", ["--using", "durabel"], "did you mean durable?"),
        ("Journal.cfg", [], "SPEC is a .tla file"),
        ("Journal.tla", ["-k", "nothing"], "no guard of Journal.tla has 'nothing'"),
        ("Journal.tla", ["-k", "nothing", "-k", "ack"], "no guard of Journal.tla has 'nothing'"),
    ],
)
def test_bad_input_is_named(project, spec, arguments, message):
    done = project.mutate(*arguments, spec=spec)
    assert done.returncode == 2
    assert message in done.stderr
