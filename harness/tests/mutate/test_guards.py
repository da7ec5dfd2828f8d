"""Which conjuncts are guards, and the reasons that the bundled specs give. No TLC runs."""

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._mutate.guards import Survey, next_state_relations
from durcut.harness._mutate.reasons import blank_entries, read_reasons
from durcut.harness._mutate.subject import find_subject
from durcut.harness._tla.config import parse_config
from durcut.harness._tla.modules import parse_module
from durcut.harness._tla.names import Names
from durcut.harness._tools import folders


def survey(body, config=""):
    module = parse_module("M", f"---- MODULE M ----\nVARIABLES x, y\n{body}\n====\n")
    assert module.first_error_line() is None
    parsed = parse_config(f"NEXT Next {config}", "M.cfg")
    names = Names({"M": module}, "M", parsed)
    return Survey(names, next_state_relations(names, parsed))


def named(guards):
    return sorted(f"{guard.definition}: {guard.text}" for guard in guards)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Next == x = 1 /\\ TRUE /\\ x' = 2 /\\ UNCHANGED y", ["Next: x = 1"]),
        ("Next == \\E a \\in y : LET b == a IN (b > 0 /\\ x' = b)", ["Next: b > 0"]),
        ("Next == IF x = 1 /\\ y = 1 THEN y > 0 /\\ x' = 1 ELSE FALSE", ["Next: y > 0"]),
        ("Next == CASE x -> y > 0 /\\ x' [] OTHER -> y < 0 /\\ x'", ["Next: y < 0", "Next: y > 0"]),
        ("P == x /\\ y\nNext == P /\\ x'", ["Next: P", "P: x", "P: y"]),
        ("P == x /\\ y\nNext == ~P /\\ x'", ["Next: ~P"]),
        ("P == x /\\ y\nNext == (P => y) /\\ x'", ["Next: (P => y)"]),
        ("Set == x' = 1\nNext == y /\\ Set", ["Next: y"]),
        ("Next == LET set == x' = 1 IN y /\\ set", ["Next: y"]),
        ("Log(A) == A /\\ y'\nSet == x /\\ x'\nNext == Log(Set)", ["Set: x"]),
        ("When(ok) == ok /\\ y'\nNext == When(x)", ["When: ok"]),
        ("Next == (y /\\ x') \\/ (y /\\ y')", ["Next: y", "Next: y #2"]),
        ("Unused == y /\\ x'\nNext == x'", []),
        ('Next == /\\ x = \\* why\n              "a  b"\n        /\\ y\'', ['Next: x = "a  b"']),
    ],
)
def test_guards_are_the_unprimed_conjuncts_in_monotone_places(body, expected):
    assert named(survey(body).guards) == expected


def test_a_claim_that_overrides_a_definition_does_not_reach_its_guards():
    body = "P == x /\\ y\nQ == x\nNext == P /\\ x'"
    assert named(survey(body, "CONSTANT P <- Q").guards) == ["Next: P"]


def test_a_guard_that_is_also_read_as_a_value_is_not_probed():
    found = survey("P == x /\\ y\nNext == (P /\\ x') \\/ (~P /\\ y')")
    assert named(found.only_guards([])) == ["Next: P", "Next: ~P"]


def test_what_follows_a_dropped_guard_keeps_its_column():
    found = survey("Next == \"é\" = x /\\ \\/ y' = 1\n                   \\/ y' = 2")
    (guard,) = found.guards
    first, second = (line for line in guard.dropped().splitlines() if "\\/" in line)
    assert first.index("\\/") == second.index("\\/")
    assert "é" not in guard.dropped()


def test_the_entries_to_fill_in_name_their_guards_and_must_be_filled_in(tmp_path):
    guards = survey('Next == x \\in {"a"} /\\ y = "it\'s" /\\ x\'').guards
    file = tmp_path / "guards.toml"
    file.write_text(blank_entries(guards))
    with pytest.raises(ClaimError, match="is empty"):
        read_reasons(tmp_path)
    file.write_text(blank_entries(guards).replace('= ""', '= "Why."'))
    assert [read_reasons(tmp_path).of(guard) for guard in guards] == ["Why.", "Why."]


@pytest.mark.parametrize(
    "folder",
    sorted(file.parent for file in (folders.suite_root() / "specs").glob("*/claims.toml")),
    ids=lambda folder: folder.name,
)
def test_each_bundled_reason_names_a_guard(folder):
    subject = find_subject(folder)
    assert subject.reasons.stated
    assert subject.stale == []
