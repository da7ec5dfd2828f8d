"""The `coq` engine, on a user's own small project."""

import re
import shutil

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._engines.coq.build import Build, build_file
from durcut.harness._engines.coq.project import Project, closure
from durcut.harness._tools import process
from durcut.harness._tools.process import Deadline

pytestmark = pytest.mark.skipif(not shutil.which("coqc"), reason="Coq is not installed")

STATEMENT = "forall n, even (n + n)"
PROOF = """Proof.
  induction n as [|n IH]; [constructor|]. rewrite <- plus_n_Sm. now constructor.
Qed."""
THEOREM = f"Theorem doubles : {STATEMENT}.\n{PROOF}"
REFUTED = {"expect": "refuted", "theorem": "odd", "type": "exists n, n > 0 /\\ ~ even n"}


class Proofs:
    def __init__(self, folder):
        self.folder = folder
        folder.write(
            "_CoqProject", "# mine\n-Q theories Mine\n-arg -w -arg -all\ntheories/Even.v\n"
        )
        folder.write(
            "theories/Even.v",
            "Inductive even : nat -> Prop := zero : even 0 | more n : even n -> even (S (S n)).\n",
        )
        self.prove(THEOREM)
        self.digest = None
        self.pin()

    def prove(self, text):
        odd = f"Theorem odd : {REFUTED['type']}.\nProof. exists 1. split; [auto|easy]. Qed."
        self.folder.write("theories/Proofs.v", f"From Mine Require Import Even.\n{odd}\n{text}\n")

    def pin(self, **keys):
        self.digest = None
        self.digest = re.search(r'set digest = "(\w+)"', self.outcome(**keys).reason)[1]

    def claim(self, **keys):
        return {
            "engine": "coq",
            "expect": "holds",
            "file": "theories/Proofs.v",
            "theorem": "doubles",
            "type": STATEMENT,
            "property": "even",
            "definitions": ["theories/Even.v"],
            "digest": self.digest,
        } | keys

    def outcome(self, **keys):
        return self.folder.outcome(**self.claim(**keys))

    def objection(self, **keys):
        outcome = self.outcome(**keys)
        assert outcome.status == "failed"
        return outcome.reason


@pytest.fixture
def proofs(folder):
    return Proofs(folder)


@pytest.fixture
def compiled(monkeypatch):
    names = []
    original = Build._compile

    def spy(build, source, folder):
        names.append(source.path.name)
        return original(build, source, folder)

    monkeypatch.setattr(Build, "_compile", spy)
    return names


def test_claims_that_run_together_build_only_what_they_need_and_only_once(proofs, compiled):
    proofs.folder.write("theories/Unfinished.v", "Require (* nonsense")
    proofs.folder.claims(proofs.claim(), proofs.claim(**REFUTED))
    before = set(proofs.folder.path.rglob("*"))
    outcomes = [report.outcome for report in proofs.folder.run()]
    assert [(each.status, each.warnings) for each in outcomes] == [("passed", ())] * 2
    assert compiled == ["Even.v", "Proofs.v"]
    assert set(proofs.folder.path.rglob("*")) == before
    assert all(report.cached for report in proofs.folder.run())

    proofs.prove(f"Theorem doubles : {STATEMENT}. Admitted.")
    assert [report.outcome.status for report in proofs.folder.run()] == ["failed", "passed"]
    assert compiled == ["Even.v", "Proofs.v", "Proofs.v"]


def test_a_theorem_without_a_counterexample_beside_it_gets_a_warning(proofs):
    assert proofs.outcome().warnings == ("no refuted claim shows that even can break",)


def test_a_counterexample_counts_only_for_the_same_definition(proofs):
    def warnings(text):
        proofs.folder.write("theories/Other.v", text)
        other = proofs.claim(**REFUTED, definitions=["theories/Other.v"])
        proofs.folder.claims(proofs.claim(), other)
        return proofs.folder.run()[0].outcome.warnings

    assert not warnings("Require Export Mine.Even.")
    assert warnings("Definition even (n : nat) := False.")


def from_false(setup):
    return f"{setup}\nTheorem doubles : {STATEMENT}. Proof. destruct absurd. Qed."


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (from_false("Lemma absurd : False. Admitted."), "absurd"),
        (from_false("Axiom absurd : False."), "absurd"),
        (
            from_false(
                "Module Type T. Parameter absurd : False. End T.\n"
                "Module M : T. Axiom absurd : False. End M. Import M."
            ),
            "absurd",
        ),
        (
            from_false(
                "Unset Guard Checking. Fixpoint loop (n : nat) : False := loop n.\n"
                "Set Guard Checking. Definition absurd := loop 0."
            ),
            "guarded",
        ),
        (
            from_false(
                "Unset Positivity Checking. Inductive bad := Bad (f : bad -> False).\n"
                "Set Positivity Checking. Definition no b := match b with Bad f => f b end.\n"
                "Definition absurd := no (Bad no)."
            ),
            "positive",
        ),
        (f"Unset Universe Checking.\n{THEOREM}", "unsafe"),
    ],
    ids=["admitted", "axiom", "sealed", "guard", "positivity", "universes"],
)
def test_no_assumption_passes(proofs, text, named):
    proofs.prove(text)
    reason = proofs.objection()
    assert "doubles is not closed under the global context" in reason
    assert named in reason


@pytest.mark.parametrize(
    "text",
    [
        "Theorem doubles : forall n, n = 0 -> even (n + n). Proof. intros n ->. constructor. Qed.",
        f"Section S. Hypothesis absurd : False. {from_false('')} End S.",
        f"Definition even (n : nat) := True. Theorem doubles : {STATEMENT}. Proof. easy. Qed.",
        'Notation "a + b" := (0 * (a + b)) : nat_scope.\n'
        f"Theorem doubles : {STATEMENT}. Proof. constructor. Qed.",
    ],
    ids=["premise", "section", "shadowed", "notation"],
)
def test_no_weaker_statement_passes(proofs, text):
    proofs.prove(text)
    assert "doubles does not prove the pinned `type`" in proofs.objection()


def test_a_changed_definition_fails_until_it_is_pinned_again(proofs):
    proofs.folder.write("theories/Base.v", "Definition start := 0.")
    proofs.folder.edit("theories/Even.v", "Inductive", "Require Mine.Base. Inductive")
    assert "the definitions have changed: review Base.v, Even.v" in proofs.objection()
    proofs.pin()
    assert proofs.outcome().status == "passed"
    proofs.folder.edit("theories/Base.v", "0", "1")
    assert "the definitions have changed" in proofs.objection()


def test_a_statement_cannot_use_a_definition_that_is_not_pinned(proofs):
    unpinned = {"definitions": None, "digest": None}
    assert "`type` is no proposition" in proofs.objection(**unpinned)
    assert "`type` is no proposition" in proofs.objection(type="Mine.Even.even 0", **unpinned)
    assert "put Mine.Even in `definitions`" in proofs.objection(imports=["Mine.Even"], **unpinned)


def test_a_claim_must_be_about_its_property(proofs):
    assert "does not mention even" in proofs.objection(type="forall n, even n -> n = n")
    assert "define no evn" in proofs.objection(property="evn")
    assert "has no dubles" in proofs.objection(theorem="dubles")


def test_a_refuted_claim_must_deny_its_property(proofs):
    for statement in (
        STATEMENT,
        "False -> ~ even 0",
        "True \\/ ~ even 0",
        "~ ~ even 0",
        "even 0 /\\ 0 <> 1",
        "~ (even 0 -> 0 = 1)",
    ):
        assert "no counterexample to even" in proofs.objection(expect="refuted", type=statement)
    proofs.prove("Theorem no : ~ forall n, even n. Proof. intros H. now specialize (H 1). Qed.")
    assert (
        proofs.outcome(expect="refuted", theorem="no", type="~ forall n, even n").status == "passed"
    )


def test_a_compile_error_names_the_users_file_and_line(proofs):
    proofs.prove(
        f"{THEOREM}\nFixpoint long n := match n with 0 => True | S n => long n /\\ True end."
    )
    proofs.folder.edit("theories/Proofs.v", "end.", "end. Goal long 500. cbv. exact I. Qed.")
    assert f'"{proofs.folder.path}/theories/Proofs.v", line 8' in proofs.objection()


def test_a_limit_leaves_the_claim_undecided(proofs):
    outcome = proofs.outcome(memory=100)
    assert (outcome.status, "raise `memory`" in outcome.reason) == ("undecided", True)
    proofs.prove(f"{THEOREM}\nGoal True. do 100000 (do 100000 idtac). Abort.")
    outcome = proofs.outcome(timeout=1)
    assert (outcome.status, "raise `timeout`" in outcome.reason) == ("undecided", True)


def test_coqchk_must_say_that_it_accepts(proofs, tmp_path, monkeypatch):
    assert proofs.outcome(coqchk=True).status == "passed"
    stand_in = tmp_path / "coqchk"
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    proofs.folder.claims(proofs.claim(coqchk=True))
    for script in ("exit 0", "echo Modules were successfully checked; exit 1"):
        stand_in.write_text(f"#!/bin/sh\n{script}\n")
        stand_in.chmod(0o755)
        [report] = proofs.folder.run(use_cache=False)
        assert report.outcome.status == "failed"
        assert "coqchk rejects" in report.outcome.reason


def test_without_coq_the_claim_is_not_run(proofs, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert proofs.outcome().status == "not-run"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"type": "True). Axiom a : (False"}, "no full stop"),
        ({"theorem": "doubles. Quit"}, "not a Coq name"),
        ({"property": None}, "`property` is missing"),
        ({"definitions": ["Absent.v"]}, "there is no file"),
        ({"file": "Cache.tla"}, "in no folder that _CoqProject names"),
    ],
)
def test_bad_keys_are_refused(proofs, keys, message):
    with pytest.raises(ClaimError, match=message):
        proofs.outcome(**keys)


def test_a_project_cannot_change_the_logic_or_load_unhashed_text(proofs, tmp_path):
    (tmp_path / "Text.v").write_text(THEOREM)
    proofs.prove(f'Load "{tmp_path}/Text.v".')
    assert "only `Require` is supported" in proofs.objection()
    proofs.folder.write("_CoqProject", "-Q theories Mine -arg -type-in-type")
    with pytest.raises(ClaimError, match="the only -arg allowed is -w"):
        proofs.outcome()


@pytest.mark.parametrize(("name", "most_runs"), [("plain", 2), ("two words", 6)])
def test_a_chain_of_imports_is_found_whole(tmp_path, monkeypatch, name, most_runs):
    files = [tmp_path / name / f"M{n}.v" for n in range(5)]
    files[0].parent.mkdir()
    for n, file in enumerate(files):
        file.write_text(f"Require M{n - 1}.\n" * (n > 0))
    runs, run = [], process.run
    monkeypatch.setattr(process, "run", lambda *given: runs.append(given) or run(*given))
    sources = Project(files[0].parent).sources(files[-1:], Deadline(300))
    assert [source.path for source in closure(sources)] == files
    assert len(runs) <= most_runs


def test_a_cycle_is_reported(proofs):
    proofs.folder.edit("theories/Even.v", "Inductive", "Require Mine.Proofs. Inductive")
    assert "requires itself" in proofs.objection()


def test_a_bare_folder_can_use_the_bundled_definitions_and_extract(folder):
    folder.write("Empty.v", "From Durcut Require Export Definitions. Definition es := [Crash].")
    file = folder.write("Main.v", 'Require Import Empty Extraction. Extraction "es.ml" es.')
    assert "Crash" in (build_file(file, Deadline(300)) / "es.ml").read_text()


def test_a_bare_folder_can_make_claims_about_the_bundled_definitions(folder):
    statement = "exists a, ~ precedes a a"
    proof = "Proof. exists (Op Flush 0 None). easy. Qed."
    folder.write("Spec.v", "From Durcut Require Export Definitions.")
    folder.write("sub/Main.v", f"Require Import Spec. Theorem t : {statement}. {proof}")
    claim = {"engine": "coq", "file": "sub/Main.v", "theorem": "t", "type": statement}
    claim |= {"property": "precedes", "definitions": ["Spec.v"]}
    pinned = re.search(r'review Definitions.v, Spec.v, .* "(\w+)"', folder.outcome(**claim).reason)
    assert folder.outcome(**claim, digest=pinned[1]).status == "passed"
