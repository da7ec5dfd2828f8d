"""Steps in which the party that acts is not the one that the spec's action is named for."""

import pytest

from durcut.harness._review.casts import cast_of
from durcut.harness._review.diagram import Arrow, draw
from durcut.harness._tla.story import Step
from durcut.harness._tla.values import parse_value


def drawn(folder, states, *steps):
    def parsed(texts):
        return {name: parse_value(text) for name, text in texts.items()}

    told = [Step(action, "", parsed(arguments)) for action, arguments in steps]
    return draw(cast_of(folder), [*map(parsed, states)], told, ()).steps


def test_it_is_the_supplier_of_a_bad_page_that_stops():
    states = [{"up": "{b1, p3}"}, {"up": "{p3}"}]
    (step,) = drawn("rollbaccine", states, ("FailSupply", {"n": "p3", "k": "0", "m": "b1"}))
    assert (step.lane, step.arrows) == ("b1", (Arrow(1, "p3", "b1", "fetch"),))
    assert step.changes == (("b1", "up", None),)


@pytest.mark.parametrize(("handed", "writers"), [("<<2>>", ["attacker"]), ("<<1>>", [])])
def test_it_is_the_attacker_who_swaps_an_entry_of_a_log(handed, writers):
    states = [{"logs": f"[manifest |-> [file |-> {file}]]"} for file in ("<<1>>", handed)]
    (step,) = drawn("anchor", states, ("ScanManifest", {"file": handed}))
    assert [arrow.source for arrow in step.arrows if arrow.target == "logs"] == writers


def test_a_reply_is_no_request_and_its_second_arrival_is_a_replay():
    message = '[body |-> [op |-> "read"]]'
    states = [{"wire": "{}"}, *[{"wire": f"{{{message}}}"}] * 3]
    steps = drawn("bfs", states, ("Answer", {}), *[("Hear", {"m": message})] * 2)
    assert [step.arrows for step in steps[1:]] == [
        (Arrow(1, "node", "server", "reply"),),
        (Arrow(1, "node", "server", "reply, replayed"),),
    ]
