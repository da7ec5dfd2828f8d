from itertools import permutations

import pytest

from durcut.harness._conform.log import parse_log
from durcut.harness._conform.merge import merge

SENT_BEFORE_USED = [
    (("p", 1), ("matchmaker", 1)),  # MatchA, MatchB
    (("matchmaker", 1), ("p", 2)),  # MatchB, P1a
    (("p", 3), ("b", 2)),  # Reconfig, Join
    (("b", 2), ("p", 4)),  # Join, Serve
    (("p", 5), ("b", 3)),  # the write
    (("b", 3), ("p", 7)),  # its acknowledgement
    (("b", 4), ("q", 3)),  # P1b, Reconfig
    (("b", 6), ("q", 8)),  # the acknowledgement that confirms the read
]


def test_a_message_is_sent_before_it_is_used_in_any_order_of_files(sample):
    for files in permutations(sample.files().items()):
        merged = merge(parse_log(files))
        order = [(step.node, step.seq) for step in merged.steps]
        assert (len(order), merged.gaps) == (len(sample.steps), [])
        assert all(order.index(sent) < order.index(used) for sent, used in SENT_BEFORE_USED)


@pytest.mark.parametrize(
    ("lost", "kind", "summary"),
    [
        (lambda s: (s["node"], s["seq"]) == ("b", 3), "missing-seq", "the log of b lacks step 3"),
        (lambda s: s["node"] == "b" and s["seq"] > 5, "ends-early", "the log of b ends without it"),
        (lambda s: s["node"] == "b", "missing-log", "there is no log of b"),
        (lambda s: s["node"] == "matchmaker", "missing-log", "there is no log of matchmaker"),
        (lambda s: True, "empty", "the log has no step"),
    ],
)
def test_what_is_lacking_is_a_gap_and_ends_what_relies_on_it(sample, lost, kind, summary):
    merged = merge(sample.log(lambda step: not lost(step)))
    assert {gap.kind for gap in merged.gaps} == {kind}
    assert summary in merged.gaps[0].summary
    assert ("q", "Respond") not in [(step.node, step.action) for step in merged.steps]


def test_half_a_last_line_is_a_gap(sample):
    merged = merge(parse_log([("run", sample.text()[:-9])]))
    assert [(gap.kind, gap.line) for gap in merged.gaps] == [("cut-off", len(sample.steps) + 1)]


def test_a_member_that_nothing_relies_on_may_be_silent(sample):
    merged = merge(sample.change("q", "MatchA", members=["q", "b", "c"]).log())
    assert (merged.gaps, merged.silent) == ([], ["c"])
