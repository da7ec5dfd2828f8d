import pytest

from durcut.model._rollbaccine.core import messages as m
from durcut.model._rollbaccine.core.matchmaker import Matchmaker, State

ROOT = m.Origin(m.Copy(1, 5), b"root")


def match_a(ballot, members):
    return m.MatchA(ballot, m.Config(tuple(members), members[0], members[0]))


def decide(*petitions):
    state = State()
    for petition in petitions:
        decision = Matchmaker(1).decide(state, petition)
        state = decision.state
    return decision


def prior(decision):
    return [ballot for ballot, _ in decision.answer.prior]


def test_a_ballot_must_ask_each_earlier_one_until_that_is_collected():
    earlier = [match_a(1, "ab"), match_a(2, "cb")]
    assert prior(decide(*earlier, match_a(3, "db"))) == [1, 2]
    assert prior(decide(*earlier, m.Collect(2), match_a(3, "db"))) == [2]


@pytest.mark.parametrize(
    ("petition", "cause"),
    [
        (match_a(2, "db"), "ballot 3 is already registered"),
        (match_a(3, "db"), "ballot 3 is already registered"),
        (match_a(4, "ca"), "a has been replaced as primary"),
        (match_a(4, "bc"), "c has been replaced as primary"),
        (match_a(4, "c"), "2 to 3 distinct members"),
        (match_a(4, "cc"), "2 to 3 distinct members"),
        (match_a(4, "cbde"), "2 to 3 distinct members"),
        (m.Stop(ROOT), "ballot 3 has been registered"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(petition, cause):
    earlier = [match_a(1, "ab"), match_a(3, "cb")]
    decision = decide(*earlier, petition)
    assert cause in decision.answer.reason
    assert decision.state == decide(*earlier).state


@pytest.mark.parametrize("last", [match_a(2, "cb"), m.Stop(ROOT), m.Collect(1)])
def test_a_repeated_petition_gets_the_same_answer_and_is_no_step(last):
    once, twice = decide(match_a(1, "ab"), last), decide(match_a(1, "ab"), last, last)
    assert (twice.state, twice.answer, twice.step) == (once.state, once.answer, None)


def test_only_the_first_ballot_after_a_stop_asks_nobody():
    stop = [match_a(1, "ab"), m.Stop(ROOT), match_a(2, "cd")]
    assert (prior(decide(*stop)), decide(*stop).answer.origin) == ([], ROOT)
    assert prior(decide(*stop, match_a(3, "ef"))) == [2]
    assert prior(decide(*stop, m.Stop(ROOT), match_a(3, "ef"))) == [2]


def test_no_ballot_is_issued_twice():
    state, first = Matchmaker(1).issue_ballot(decide(match_a(7, "ab")).state)
    assert (first, Matchmaker(1).issue_ballot(state)[1]) == (8, 9)
