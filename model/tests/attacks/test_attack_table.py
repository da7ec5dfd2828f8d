"""The page and its claims say what the runs do."""

import pytest

from durcut.harness import _attack_table as table
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load
from durcut.harness._tools.process import Deadline

CLAIM = """
[[claim]]
id = "one-cell"
statement = "A cell."
source = "None"
engine = "sim"
form = "attack"
bounds = "Small"
"""


@pytest.fixture
def claims(tmp_path):
    def write(**keys):
        usual = {"expect": "holds", "attack": "swap", "designs": ["dog"], "outcome": "detected"}
        lines = (f"{key} = {value!r}\n" for key, value in (usual | keys).items())
        (tmp_path / "claims.toml").write_text(CLAIM + "".join(lines))
        return tmp_path / "claims.toml"

    return write


def run(file):
    (check,) = load([file])
    return check.run(file.parent, Deadline(60))


def test_the_page_is_not_stale():
    page = table.PAGE.read_text(encoding="utf-8")
    assert table.regenerated(page) == page, "run `make attack-table`"


def test_a_cell_that_was_typed_in_is_written_over():
    page = table.PAGE.read_text(encoding="utf-8")
    edited = page.replace("[detected]", "[survived]", 1)
    assert edited != page
    assert table.regenerated(edited) == table.regenerated(page)


def test_the_page_needs_a_true_claim_for_each_cell(claims):
    with pytest.raises(ClaimError, match="no claim runs the attack 'corrupt' on rollbaccine"):
        table.regenerated("", claims())
    with pytest.raises(ClaimError, match="dog: detected, not survived"):
        table.regenerated("", claims(outcome="survived"))


def test_a_claim_fails_unless_it_names_what_breaks(claims):
    window = {"attack": "crash in the unstable window", "designs": ["dog-published"]}
    assert run(claims(**window)).reason.endswith("against NoFalseAlarm, not detected")
    outcome = run(claims(**window, expect="refuted", property="NoFalseAlarm"))
    assert outcome.status == "passed"
    assert outcome.counterexample[-1].startswith("NoFalseAlarm breaks: the audit finds")

    fork = {"attack": "fork", "designs": ["anchor"], "outcome": "undetected", "expect": "refuted"}
    assert run(claims(**fork, property="AnswersKept")).status == "failed"
    assert run(claims(**fork, property="PromisesKept")).status == "passed"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"designs": ["cat"]}, "`designs` must list some of"),
        ({"designs": []}, "`designs` must list some of"),
        ({"attack": "shred"}, "`attack`"),
        ({"outcome": "undetected"}, "if, and only if"),
        ({"expect": "refuted", "property": "PromisesKept"}, "if, and only if"),
        ({"expect": "refuted", "property": "Strict"}, "`property` must be among"),
        ({"property": "NoFalseAlarm"}, "names none"),
    ],
)
def test_a_bad_claim_is_refused(claims, keys, message):
    with pytest.raises(ClaimError, match=message):
        load([claims(**keys)])
