"""When a recovery is waited for, though no other could follow it."""

from dataclasses import replace

import pytest

from durcut.model._rollbaccine.core.matchmaker import State
from durcut.model._rollbaccine.core.messages import Config
from durcut.model._rollbaccine.runtime.operator import View
from durcut.model._rollbaccine.runtime.wire import Report

OLD = (1, Config(("a1", "b1", "c1"), "a1", "a1"))
NEW = (2, Config(("a2", "b1", "c1"), "a2", "a2"))
FENCED = Report(1, 2, 0, False, True, 0, False, None, 0, (), "")
ASKING = replace(FENCED, ballot=0)
SCANNING = replace(ASKING, scanned=7)
STARTED = replace(FENCED, ballot=2)
SERVING = replace(STARTED, serving=True)


@pytest.mark.parametrize(
    ("leader", "present", "expected"),
    [
        (SERVING, "a2", True),
        (STARTED, "a2 b1", True),
        (SCANNING, "a2 b1", True),
        (None, "a2 b1", True),
        (ASKING, "a2 b1", False),
        (replace(SCANNING, trouble="no node has the hashes"), "a2 b1", False),
        (replace(STARTED, seen_ballot=3), "a2 b1", False),
        (STARTED, "a2", False),
        (SERVING, "b1 c1", False),
    ],
)
def test_only_a_ballot_that_can_finish_is_waited_for(leader, present, expected):
    reports = {"b1": FENCED} | ({"a2": leader} if leader else {})
    view = View(State(2, 2, (OLD, NEW)), {}, reports)
    assert view.may_collect(1, present.split()) == expected
    assert not replace(view, state=State(2, 2, (NEW,))).may_collect(1, present.split())
