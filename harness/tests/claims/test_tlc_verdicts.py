"""Each way in which a run of TLC must not pass, against the real TLC."""

import pytest

from durcut.harness._claims.claim import ClaimError

OVERFULL = {"override": ["Fits <- Anything"], "property": "OneEntryPerBlock"}
FORGETFUL = {"override": ["WriteBack <- Forget"], "property": "Refines"}


def make_live(folder, spec="FairSpec"):
    folder.edit("Cache.cfg", "SPECIFICATION Spec", f"SPECIFICATION {spec} PROPERTY Drains")


def test_a_spec_holds_and_its_variants_break(folder):
    make_live(folder)
    folder.claims({}, OVERFULL, FORGETFUL, {"override": ["FairSpec <- Spec"], "property": "Drains"})
    before = sorted(folder.path.iterdir())
    outcomes = [report.outcome for report in folder.run()]
    assert [(each.status, each.warnings) for each in outcomes] == [("passed", ())] * 4
    assert (outcomes[0].states, outcomes[0].depth) == (81, 7)
    assert sorted(folder.path.iterdir()) == before


@pytest.mark.parametrize("variant", [OVERFULL, FORGETFUL])
def test_a_broken_spec_does_not_hold(folder, variant):
    report = folder.report(override=variant["override"])
    assert report.outcome.status == "failed"
    assert report.outcome.reason == f"{variant['property']} breaks"
    assert report.story


def test_another_property_cannot_break_for_the_named_one(folder):
    make_live(folder, "Spec")  # both Drains and Refines break
    folder.define("Steady == [][TRUE \\/ dirty' = dirty]_vars")
    folder.edit("Cache.cfg", "PROPERTY Refines", "PROPERTY Refines Steady")
    outcome = folder.outcome(**FORGETFUL | {"property": "Steady"})
    assert outcome.status == "failed"
    assert outcome.reason == "Steady was expected to break, but it holds"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Capacity > 0", "Capacity > > 0", "line 13"),
        ("Naturals, TLC", "Naturals, TLC, Absent", "Absent"),
        ("Init ==", "ASSUME Capacity > 5\nInit ==", "Assumption"),
        ("Capacity > 0", "media[7] > 0", "7"),
        ("Capacity > 0", 'Assert(FALSE, "no way")', "no way"),
        ("Capacity > 0", "FALSE", "deadlock"),
        ("Init == dirty = {}", "Init == dirty \\in {}", "no state"),
    ],
)
def test_an_error_neither_holds_nor_refutes(folder, old, new, cause):
    folder.edit("Cache.tla", old, new)
    folder.claims({}, OVERFULL)
    for report in folder.run():
        assert report.outcome.status == "failed"
        assert cause in report.outcome.reason


def test_an_error_within_the_named_property_does_not_refute_it(folder):
    folder.edit("Cache.tla", "OneEntryPerBlock ==", "OneEntryPerBlock == media[7] = 1 /\\")
    assert folder.outcome(**OVERFULL).status == "failed"


def test_a_property_broken_at_the_start_is_refuted(folder):
    folder.edit("Cache.tla", '|-> "0"]', '|-> "junk"]')
    report = folder.report(property="Refines", show=True)
    assert report.outcome.status == "passed"
    assert report.story == ("At the start:", "  dirty = {}", "  media = (b1: junk, b2: junk)")


def test_limits_leave_a_claim_undecided_and_uncached(folder, tmp_path):
    folder.write("Big.cfg", "INIT Init NEXT Next INVARIANT Inv")
    folder.write(
        "Big.tla",
        "---- MODULE Big ----\nEXTENDS Sequences, Naturals\nVARIABLE x\nInit == x = <<1>>\n"
        "Next == x' = x \\o x\nCount == x' = <<x[1] + 1>>\nInv == Len(x) > 0\n====",
    )
    folder.claims(
        {"spec": "Big.tla", "memory": 32},
        {"spec": "Big.tla", "timeout": 1, "override": ["Next <- Count"], "property": "Inv"},
    )
    memory, time = (report.outcome for report in folder.run())
    assert (memory.status, time.status) == ("undecided", "undecided")
    assert "`memory`" in memory.reason
    assert "`timeout`" in time.reason
    assert not (tmp_path / "cache" / "claims").exists()


def test_a_search_that_the_spec_cuts_short_is_undecided(folder):
    folder.edit("Cache.tla", "OneEntryPerBlock ==", "Unused ==")
    folder.define('OneEntryPerBlock == dirty = {} \\/ TLCSet("exit", TRUE)')
    assert folder.outcome().status == "undecided"


def test_simulation(folder):
    simulate = {"simulate": {"behaviours": 50, "depth": 20}}
    folder.claims(
        simulate,
        simulate | FORGETFUL,
        simulate | {"property": "Refines"},
        simulate | {"override": ["Drop <- Never"]},
    )
    outcomes = [report.outcome for report in folder.run()]
    assert [each.status for each in outcomes] == ["passed", "passed", "undecided", "failed"]
    assert outcomes[0].states > 500


def test_a_property_with_no_refuted_sibling_draws_a_warning(folder):
    folder.claims({}, FORGETFUL)
    outcome = folder.run()[0].outcome
    assert outcome.status == "passed"
    assert outcome.warnings == ("no refuted claim shows that OneEntryPerBlock can break",)


def test_modules_come_from_a_library_and_may_have_windows_line_ends(folder):
    folder.write("lib/Disk.tla", (folder.path / "Disk.tla").read_text())
    (folder.path / "Disk.tla").unlink()
    folder.claims({"library": ["lib"]})
    for file in folder.path.rglob("*.*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert folder.run()[0].outcome.status == "passed"


@pytest.mark.parametrize(
    ("config", "claim", "cause"),
    [
        ("", {}, "checks nothing"),
        ("\\* INVARIANT OneEntryPerBlock\n(* PROPERTY (* *) Refines *)", {}, "checks nothing"),
        ("PROPERTY Refines", {"property": "Refine"}, "did you mean Refines"),
        ("PROPERTY Drains SYMMETRY Symmetry", {}, "SYMMETRY and the liveness property Drains"),
        ("PROPERTY FairSpec SYMMETRY Symmetry", {}, "SYMMETRY and the liveness"),
        ("PROPERTY Refines VIEW OnlyDirty", {}, "hides media, which Refines reads"),
        ("PROPERTY Refines", {"override": ["Capacty = 2"]}, "has no Capacty"),
        ("PROPERTY Refines", {"idle": ["Dorp"]}, "Dorp is none of Drop, Write, WriteBack"),
        ("PROPERTY Refines", {"idle": ["Drop", "Write", "WriteBack"]}, "every action"),
        ("PROPERTY Refines\nCONSTANT N =", {}, r"Cache.cfg:3: expected a number"),
    ],
)
def test_a_claim_that_could_prove_nothing_is_refused(folder, config, claim, cause):
    folder.define("OnlyDirty == <<dirty, [media |-> 1].media>>")
    folder.write("Cache.cfg", f"SPECIFICATION Spec\n{config}")
    folder.claims(claim)
    with pytest.raises(ClaimError, match=f"claims.toml: claim c0: .*{cause}"):
        folder.select()


def test_sound_reductions_are_allowed(folder):
    folder.edit("Cache.cfg", "PROPERTY", "SYMMETRY Symmetry VIEW vars PROPERTY")
    outcome = folder.outcome()
    assert (outcome.status, outcome.states) == ("passed", 45)
