"""What can be checked of the bundled theories on a machine without Tamarin."""

import pytest
import tree_sitter
import tree_sitter_spthy

from durcut.harness._claims import cache
from durcut.harness._claims.load import load, select
from durcut.harness._engines.tamarin import picture
from durcut.harness._tools import folders

FOLDER = folders.suite_root() / "proofs/tamarin"
FILES = sorted([*FOLDER.glob("*.spthy"), *FOLDER.glob("common/*.spthyi")])


@pytest.fixture(scope="module")
def checks():
    return select(load([FOLDER]), None, deep=True)


def parses(text):
    parser = tree_sitter.Parser(tree_sitter_spthy.language())
    return not parser.parse(text.encode()).root_node.has_error


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_file_parses_and_a_damaged_one_does_not(file):
    text = file.read_text()
    text = text if file.suffix == ".spthy" else f"theory Part\nbegin\n{text}\nend\n"
    assert parses(text)
    assert not parses(text.replace("]->", "]>", 1))


def test_each_file_flag_and_lemma_is_in_some_claim(checks):
    """A helper lemma is proved with each goal that assumes it."""
    assert {FOLDER / name for check in checks for name in check.theory.texts} == set(FILES)
    flags = {flag for check in checks for flag in check.theory.flags}
    assert flags == {flag for check in checks for flag in check.defines}
    for theory in {check.theory.root: check.theory for check in checks}.values():
        held = [c for c in checks if c.theory.root == theory.root and c.claim.expect == "holds"]
        named = {name for check in held for name in (*check.claim.named, *check.reachable)}
        for name in theory.lemmas - named:
            heading = theory.root.read_text().partition(f"lemma {name}")[2].partition(":")[0]
            assert "reuse" in heading or "sources" in heading, name


def test_no_proof_is_cut_down_to_short_runs(checks):
    held = [check for check in checks if check.claim.expect == "holds"]
    assert {"SHORT_RUNS", "THREE_BOOTS", "TWO_ENTRIES"}.isdisjoint(
        flag for check in held for flag in check.defines
    )


def test_each_attack_has_a_graph_of_its_present_inputs(checks):
    attacks = [check for check in checks if check.claim.expect == "refuted"]
    assert {check.graph for check in attacks} == set(FOLDER.glob("attacks/*"))
    for check in attacks:
        assert picture.stamp(cache.digest(check.inputs())) in check.graph.read_text()
