"""The timelines of a general history."""

import pytest

STALE = """\
{:process 0, :type :invoke, :f :write, :value 1}
{:process 0, :type :ok, :f :write, :value 1}
{:process :nemesis, :type :info, :f :partition}
{:process 1, :type :invoke, :f :cas, :value [1 2]}
{:process 10, :type :invoke, :f :cas, :value [7 1]}
{:process 1, :type :ok, :f :cas, :value [1 2]}
{:process 10, :type :info, :f :cas, :value [7 1]}
{:process 2, :type :invoke, :f :read, :value nil}
{:process 0, :type :invoke, :f :write, :value 9}
{:process 0, :type :fail, :f :write, :value 9}
{:process 2, :type :ok, :f :read, :value 1}
"""


def key_values(*operations):
    entry = '{:process %d, :type :%s, :f :%s, :key "%s", :value "%s"}\n'
    return "".join(
        entry % (at % 2, kind, *operation)
        for at, operation in enumerate(operations)
        for kind in ("invoke", "ok")
    )


def test_the_longest_order_and_why_it_ends(show):
    tab = show(STALE, "--model", "cas-register")
    assert "The longest order that works: 2 operations" in tab.text(".order")
    assert "line 4: leaves 2" in tab.text(".order")
    assert "process 2: read" in tab.text(".rejected")
    bars = tab.bars()
    assert sorted(bars, key=lambda at: bars[at]["top"]) == [1, 4, 8, 5, 9]
    assert bars[5]["right"] > tab.x(11)  # It may still take effect.
    assert [bars[at]["step"]["badge"] for at in (1, 4)] == ["1", "2"]
    assert tab.colour(bars[8]["right"] - 9, bars[8]["top"]) == "bad"
    for tick in (1, 4):  # the dots of the order
        assert tab.colour(tab.x(tick + 0.5), bars[tick]["top"] + bars[tick]["height"] - 2) == "good"

    lines = STALE.splitlines()
    told = tab.hover(*tab.middle(8))
    assert "As the next step: the register holds 2, not 1" in told
    assert told.splitlines()[-4:] == ["line 8", lines[7], "line 11", lines[10]]
    assert "outcome is unknown" in tab.hover(*tab.middle(5))
    assert "did not happen" in tab.hover(*tab.middle(9))
    assert lines[2] in tab.hover(tab.x(3), 400)


@pytest.mark.parametrize(("between", "line"), [(" ", 1), ("\n; a comment\n\n", 22)])
def test_an_entry_keeps_its_own_text_and_line(show, between, line):
    entries = STALE.splitlines()
    tab = show(f"[{between.join(entries)}]", "--model", "cas-register")
    assert tab.hover(*tab.middle(8)).splitlines()[-4:-2] == [f"line {line}", entries[7]]


def test_each_key_is_a_violation_and_a_filter(show):
    markup = "</script><img src=x onerror=alert(1)>"
    writes = [("put", key, "a") for key in ("x", markup, "z")]
    tab = show(key_values(*writes, ("get", "x", "b"), ("get", markup, markup)), "--model", "kv")
    assert set(tab.bars()) == {1, 7}
    tab.press("n")
    assert set(tab.bars()) == {3, 9}
    assert markup in tab.text("#findings")
    assert markup in tab.text(".rejected")
    assert tab.page.locator("img").count() == 0
    tab.page.click("#whole")
    tab.page.fill("#filter", "z")
    assert set(tab.bars()) == {3, 5, 9}
    tab.page.fill("#filter", "absent")
    assert tab.text("#status") == "no operation has this key"


def test_a_pass_shows_the_order_of_one_key(show):
    tab = show(key_values(("put", "x", "a"), ("put", "y", "b"), ("get", "x", "a")), "--model", "kv")

    def dot():
        bar = tab.bars()[5]
        return tab.colour(tab.x(5.5), bar["top"] + bar["height"] - 2)

    assert tab.text("#verdict") == "consistent"
    assert {at: bar["lane"] for at, bar in tab.bars().items()} == {1: 0, 3: 1, 5: 0}
    assert dot() == "read"
    tab.page.fill("#filter", "x")
    assert dot() == "good"


def test_a_long_order_is_folded(show):
    puts = [("put", "x", str(value)) for value in range(150)]
    tab = show(key_values(*puts, ("get", "x", "0")), "--model", "kv")
    assert tab.page.locator(".order .badge:visible").first.inner_text() == "146"
    assert 301 in tab.bars()
    assert len(tab.bars()) < 10
    tab.page.click(".unfold")
    assert tab.page.locator(".order .badge:visible").first.inner_text() == "51"


def test_the_terminal_has_a_row_for_each_process(check):
    out = check("-", "--model", "cas-register", input=STALE.encode())[1]
    assert out.splitlines()[-4:] == [
        "    p0   [ 1. write 1 ]",
        "    p1                  [ 2. cas [1 2] ]",
        "    p2                                   [ x read -> 1 ]",
        "    p10                   [ x cas [7 1] ---------------->",
    ]
