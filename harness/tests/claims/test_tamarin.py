"""Claims and summaries are read against a mock; the logic runs against the real Tamarin."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._tools import programs

THEORY = """\
theory Courier
begin

builtins: symmetric-encryption

#include "parts/keys.spthyi"

/// Alice sends {secret} <b> & "more".
rule Send:
    [ !Key(~key), Fr(~secret) ] --[ Sent(~secret) ]-> [ Out(senc(~secret, ~key)) ]

#ifdef LEAK
/// The attacker takes {key}.
rule Attacker_Take:
    [ !Key(~key) ] --[ Took(~key) ]-> [ Out(~key) ]
#endif

#ifdef STUCK
restriction nothing_is_sent: "All m #i. Sent(m) @ i ==> F"
#endif

#ifdef MALFORMED
rule Unbound: [ ] --> [ Out(~nowhere) ]
#endif

#ifdef ASSUME
lemma helper [reuse]: "All m #i #j. Sent(m) @ i & KU(m) @ j ==> F"
#endif

lemma runs: exists-trace "Ex m #i. Sent(m) @ i"

lemma secret: "All m #i #j. Sent(m) @ i & K(m) @ j ==> F"

end
"""
HOLDS = {
    "engine": "tamarin",
    "theory": "courier.spthy",
    "property": "secret",
    "reachable": "runs",
    "expect": "holds",
}
REFUTED = HOLDS | {"expect": "refuted", "reachable": None, "define": "LEAK"}

real = pytest.mark.skipif(not shutil.which("tamarin-prover"), reason="Tamarin is not installed")


@pytest.fixture(autouse=True)
def _courier(folder):
    folder.write("courier.spthy", THEORY)
    folder.write("parts/keys.spthyi", "rule Make: [ Fr(~key) ] --> [ !Key(~key) ]\n")
    yield
    programs._version.cache_clear()


def summary(secret="verified", runs="verified"):
    return (
        "\nsummary of summaries:\n\nanalyzed: courier.spthy\n\n"
        f"  runs (exists-trace): {runs} (2 steps)\n  secret (all-traces): {secret} (3 steps)\n"
    )


@pytest.fixture
def tamarin(tmp_path, monkeypatch):
    """Puts a mock on an otherwise empty PATH. `None` takes it away."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    mock = tmp_path / "bin" / "tamarin-prover"
    mock.parent.mkdir()

    def install(output, then="exit 0"):
        programs._version.cache_clear()
        mock.unlink(missing_ok=True)
        if output is not None:
            mock.write_text(
                '#!/bin/sh\n[ "$1" = --version ] && echo "3.2 tamarin-prover 9.9.9" && exit\n'
                "printf 'lemma runs:\\nlemma secret:\\n' > durcut-analysed.spthy\n"
                f"echo '{output}'; {then}\n"
            )
            mock.chmod(0o755)

    return install


def excused(folder):
    (report,) = folder.run(allow_missing=["tamarin"])
    assert report.outcome.status == "not-run"
    return report.excused


def test_absence_is_excused_only_by_a_record_of_these_inputs(folder, tamarin):
    folder.claims(HOLDS)
    assert not excused(folder)
    tamarin(summary())
    assert folder.run()[0].outcome.status == "passed"
    assert json.loads((folder.path / "last-run.json").read_text())["c0"]["tool"] == "Tamarin 9.9.9"

    tamarin(None)
    assert excused(folder)
    for change in ({"define": "LEAK"}, {"property": "helper"}, {"expect": "refuted"}):
        folder.claims(HOLDS | change)
        assert not excused(folder)
    folder.claims(HOLDS | {"statement": "Reworded."})
    assert excused(folder)
    folder.edit("parts/keys.spthyi", "!Key(~key)", "!Key(~key), Out(~key)")
    assert not excused(folder)


@pytest.mark.parametrize(
    ("claim", "output", "then", "status", "reason"),
    [
        (HOLDS, summary("analysis incomplete"), "", "undecided", "secret: analysis incomplete"),
        (REFUTED, summary("analysis incomplete"), "", "undecided", "analysis incomplete"),
        (HOLDS, summary("verified, somehow"), "", "undecided", "verified, somehow"),
        (HOLDS, summary(runs="falsified - no trace found"), "", "failed", "vacuous"),
        (HOLDS, summary(runs="analysis incomplete"), "", "undecided", "runs: analysis"),
        (REFUTED, summary(), "", "failed", "expected to be falsified"),
        (REFUTED, summary("falsified - found trace"), "", "failed", "graph cannot be read"),
        (HOLDS, "  secret (all-traces): verified (3 steps)", "", "failed", "no verdict"),
        (HOLDS, summary(), ": > durcut-analysed.spthy", "failed", "no verdict"),
        (HOLDS, summary(), "exit 1", "failed", "status 1"),
        (HOLDS, summary() + "  WARNING: 1 wellformedness check failed!", "", "failed", "formed"),
        (HOLDS, "Heap exhausted;", "exit 251", "undecided", "raise `memory`"),
        (HOLDS | {"lemma_timeout": 0.2}, "", "/bin/sleep 60", "undecided", "`lemma_timeout`"),
        (HOLDS | {"property": "helper"}, summary(), "", "failed", "variant has no lemma helper"),
        (HOLDS | {"property": "runs"}, summary(), "", "failed", "belongs in `reachable`"),
        (HOLDS | {"reachable": "secret"}, summary(), "", "failed", "belongs in `property`"),
    ],
)
def test_only_the_expected_summary_passes(folder, tamarin, claim, output, then, status, reason):
    tamarin(output, then)
    outcome = folder.outcome(**claim)
    assert outcome.status == status
    assert reason in outcome.reason
    assert not (folder.path / "last-run.json").exists()


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (HOLDS | {"reachable": None}, "`reachable` is missing"),
        (HOLDS | {"property": None}, "`property` is missing"),
        (HOLDS | {"property": "secrte"}, "no lemma secrte.*secret"),
        (HOLDS | {"define": "LEEK"}, "no #ifdef .* has LEEK.*LEAK"),
        (HOLDS | {"theory": "absent.spthy"}, "absent.spthy"),
        (HOLDS | {"graph": "a.svg"}, "only a refuted claim"),
        (REFUTED | {"graph": "../a.svg"}, "within the claim's folder"),
        (REFUTED | {"graph": "courier.spthy"}, "must be an .svg file"),
        (REFUTED | {"property": ["secret", "helper"]}, "names one `property`"),
    ],
)
def test_a_claim_that_could_prove_nothing_is_refused(folder, claim, message):
    folder.claims(claim)
    with pytest.raises(ClaimError, match=message):
        folder.select()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('#include "keys.spthyi"', "includes itself"),
        ('#include "absent.spthyi"', "absent.spthyi"),
        ('#include "/keys.spthyi"', "needs a relative path"),
        ("macros: m(x) = x\nrule Step: [ S(~i, x) ] --> [ S(~i, m(x)) ]", "write the term out"),
    ],
)
def test_a_bad_included_file_is_refused(folder, text, message):
    folder.write("parts/keys.spthyi", text)
    folder.claims(HOLDS)
    with pytest.raises(ClaimError, match=message):
        folder.select()


@real
@pytest.mark.parametrize(
    ("claim", "status", "reason"),
    [
        (HOLDS, "passed", "verified secret"),
        (HOLDS | {"define": "ASSUME"}, "passed", "verified secret, with helper"),
        (HOLDS | {"define": "LEAK"}, "failed", "secret is falsified"),
        (HOLDS | {"define": ["LEAK", "ASSUME"]}, "failed", "helper, which the proof assumes,"),
        (HOLDS | {"define": "STUCK"}, "failed", "vacuous"),
        (HOLDS | {"define": "MALFORMED"}, "failed", "~nowhere"),
        (REFUTED | {"define": None}, "failed", "expected to be falsified"),
    ],
)
def test_verdicts(folder, claim, status, reason):
    outcome = folder.outcome(**claim)
    assert outcome.status == status
    assert reason in outcome.reason


@real
def test_a_syntax_error_names_its_line(folder):
    folder.edit("courier.spthy", "rule Send:", "rule Send")
    outcome = folder.outcome(**HOLDS)
    assert outcome.status == "failed"
    assert "line 10" in outcome.reason


@real
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_attack_is_told_and_drawn_however_the_theory_was_saved(folder, encoding):
    (folder.path / "courier.spthy").write_text(THEORY, encoding, newline="\r\n")
    outcome = folder.outcome(**REFUTED, graph="attacks/leak.svg")
    assert outcome.status == "passed"
    told = ['Alice sends secret1 <b> & "more".', "The attacker takes key1."]
    assert sorted(line[3:] for line in outcome.counterexample) == told
    drawn = "".join(ElementTree.parse(folder.path / "attacks/leak.svg").getroot().itertext())
    assert all(sentence in drawn for sentence in told)


@real
def test_an_attack_found_by_induction_keeps_its_last_step(folder):
    lemma = 'lemma secret [use_induction]: "All key #i. Took(key) @ i ==> F"'
    folder.edit("courier.spthy", 'lemma secret: "All m #i #j. Sent(m) @ i & K(m) @ j ==> F"', lemma)
    assert folder.outcome(**REFUTED).counterexample == ["1. The attacker takes key1."]


@real
def test_the_attack_told_is_that_of_the_named_lemma(folder):
    proof = "simplify\nsolve( Sent( m ) @ #i )\ncase Send\nSOLVED\nqed"
    folder.edit("courier.spthy", '"Ex m #i. Sent(m) @ i"', f'"Ex m #i. Sent(m) @ i"\n{proof}')
    assert "The attacker takes" in "".join(folder.outcome(**REFUTED).counterexample)
