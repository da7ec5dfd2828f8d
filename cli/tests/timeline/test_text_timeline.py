"""A small witness in the terminal."""

import re
from textwrap import dedent

import pytest

import durcut
from durcut._cli.text_timeline import WIDTH, draw
from durcut.checker import MODELS


def drawing(history, model=None):
    return dedent("\n".join(draw(durcut.check(history, model).violations[0])))


def stale(old, new):
    events = []
    for op, sent, got in [("write", old, None), ("write", new, None), ("read", None, old)]:
        events.append({"type": "invoke", "id": 1, "op": op, "block": 0, "value": sent})
        events.append({"type": "ok", "id": 1, "value": got})
    return events


def test_the_command_draws_under_the_story(check, litmus):
    assert check(litmus("flushed-write-lost"))[1].splitlines()[-3:] == [
        "    line  2           3 4       5 6     7          8",
        '          [ write "a" ] [ flush ] #     [ read "0" ]',
        "                                  crash",
    ]


def test_overlap_takes_a_row_and_an_unanswered_write_runs_to_the_crash(litmus):
    assert drawing(litmus("preflush-seen-but-not-done"), "linux") == dedent("""
        line  2              3 4 5             6        7     8             9
              [ write 0: "a" ] [ PREFLUSH write 1: "b" >#     [ read 0: "0" ]
                                 [ read 1: "b" ]        #
                                                        crash""")


@pytest.mark.parametrize("model", MODELS)
def test_every_edge_stands_under_its_line(litmus, model):
    drawn = 0
    for history in litmus("any").parent.glob("*.jsonl"):
        for violation in durcut.check(history, model).violations:
            if len(violation.story) == 1:
                continue
            _, head, *rows = draw(violation)
            line_at = {found.start(): int(found[0]) for found in re.finditer(r"\d+", head)}
            starts = {line_at[it.start()] for row in rows for it in re.finditer(r"[\[#]", row)}
            ends = {line_at[it.start()] for row in rows for it in re.finditer(r"]", row)}
            assert starts == {step.line for step in violation.story}
            assert starts | ends == set(line_at.values()) <= set(violation.lines)
            drawn += 1
    assert drawn > 10


def test_long_values_are_shortened_but_never_made_alike():
    lines = drawing(stale("a" * 500 + "1", "a" * 500 + "2")).splitlines()
    assert max(map(len, lines)) <= WIDTH
    assert re.findall(r'\.\.\.a+(\d)"', lines[2]) == ["1", "2", "1"]
    assert drawing(stale("a" * 500 + "1" + "a" * 500, "a" * 500 + "2" + "a" * 500)) == ""


def test_wide_and_control_characters_keep_the_columns():
    assert drawing(stale("中", "\x1b")) == dedent("""
        line  1            2 3              4 5           6
              [ write "中" ] [ write "\\x1b" ] [ read "中" ]""")
