"""The `sim` engine passes nothing that it has not seen. model/claims.toml has the passes."""

import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._tools import folders

SPECS = folders.suite_root() / "specs" / "rollbaccine"
LIBRARY = [str(SPECS), str(SPECS / "models")]
SEARCH = {"engine": "sim", "form": "search", "runs": 3}
CONFORM = {"engine": "sim", "form": "conform"}
REPLAY = {"engine": "sim", "form": "replay", "library": LIBRARY}
WALK = REPLAY | {"spec": str(SPECS / "trace/Walk.tla"), "simulate": {"behaviours": 1, "depth": 5}}
LOCAL_READS = REPLAY | {
    "spec": str(SPECS / "models/MCHistory.tla"),
    "counterexample": "Theorem1",
    "override": ["Confirmed <- LocalRead", 'Request1 = {"fua"}', 'Request2 = {"read"}'],
}
ONE_RUN = CONFORM | {"runs": 1, "f": 1, "reads": "fenced"}


@pytest.mark.parametrize(
    ("claim", "status", "reason"),
    [
        (SEARCH, "failed", "vacuous: no run reached"),
        (SEARCH | {"core": "no-probe"}, "failed", "RequestsFinish breaks at seed"),
        (SEARCH | {"core": "no-probe", "property": "UniqueNonces"}, "undecided", "none of 3 runs"),
        (SEARCH | {"runs": 10**9, "timeout": 0.2}, "undecided", "no answer in"),
        (ONE_RUN | {"at_least": {"steps": 10**6}}, "failed", "vacuous: only"),
        (ONE_RUN | {"core": "r3-serve-alone", "runs": 5}, "failed", "a step is refused"),
        (ONE_RUN | {"property": "Conforms", "guard": "Fence"}, "failed", "but all conforms"),
        (
            ONE_RUN | {"core": "r4-local-reads", "property": "Conforms", "guard": "Fence"},
            "failed",
            "but not by Fence",
        ),
        (CONFORM | {"command": "echo oops; exit 4"}, "failed", "exited with 4\noops"),
        (CONFORM | {"command": "true"}, "failed", "the folder has no .jsonl file"),
        (CONFORM | {"command": 'touch "$LOGS/a.jsonl"'}, "undecided", "the log has no step"),
        (CONFORM | {"command": "true", "needs": ["no-such-tool"]}, "not-run", "no-such-tool"),
        (WALK, "failed", "never fired"),
        (WALK | {"property": "Follows"}, "undecided", "but it holds"),
        (WALK | {"override": ["Node = {m, n}"]}, "failed", "no model value"),
        (WALK | {"override": ['Block = {"k"}'], "property": "Follows"}, "failed", "raises"),
        (LOCAL_READS | {"property": "Strict"}, "failed", "Follows breaks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_claim_that_is_not_shown_does_not_pass(folder, claim, status, reason):
    outcome = folder.outcome(**claim)
    assert outcome.status == status
    assert reason in outcome.reason


def test_a_refuted_search_tells_its_story_from_the_cache_too(folder):
    claim = SEARCH | {"core": "no-probe", "property": "RequestsFinish", "show": True}
    first, second = folder.report(**claim), folder.report(**claim)
    assert (first.outcome.status, first.cached, second.cached) == ("passed", False, True)
    assert first.story == second.story
    assert "--core no-probe --property RequestsFinish" in first.story[-1]
    assert not folder.report(**claim | {"core": "r10-nonce-from-address"}).cached


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ({"engine": "sim"}, "`form` is missing"),
        (SEARCH | {"runs": None}, "`runs` is missing"),
        (SEARCH | {"core": "r1"}, "`core` must be one of repaired, r1-fence-on-ballot"),
        (SEARCH | {"f": 2, "nodes": 2}, "f = 2 needs 3 to 5 nodes, not 2"),
        (SEARCH | {"property": "Durable"}, "did you mean Durability"),
        (SEARCH | {"property": "Exception"}, "`property` must be one of Strict"),
        (SEARCH | {"property": "Strict", "expect": "holds"}, "checks every property"),
        (SEARCH | {"command": "true"}, "unknown key `command`"),
        (ONE_RUN | {"property": "Conforms"}, "`guard` is missing"),
        (ONE_RUN | {"command": "true"}, "exactly one of `command` and `runs`"),
        (ONE_RUN | {"readings": ["R9"]}, "R9 is none of R1"),
        (ONE_RUN | {"idle": ["Hlat"]}, "Hlat is none of MatchA"),
        (WALK | {"counterexample": "Theorem1"}, "exactly one of"),
        (WALK | {"spec": "Cache.tla"}, "does not extend module Steps"),
        (LOCAL_READS | {"counterexample": "Theorem2"}, "lists no INVARIANT or PROPERTY Theorem2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_claim_is_refused_with_its_cause(folder, claim, cause):
    folder.claims(claim)
    with pytest.raises(ClaimError, match=cause):
        folder.select()
