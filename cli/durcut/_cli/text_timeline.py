"""A small witness, drawn for the terminal."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from durcut.checker import GeneralViolation, Violation
from durcut.checker._general_result import GeneralStep
from durcut.checker._words import printable

WIDTH = 100
INDENT = "    "
MOST_BARS = 12
MOST_ORDERED = 3
CRASH = "crash"
INITIALS = {"read": "R", "write": "W"}


@dataclass(frozen=True)
class Bar:
    """Without an `end`, it runs to the next crash. Bars without a `lane` are packed."""

    start: int
    end: int | None
    label: str
    lane: str = ""


def draw(violation: Violation | GeneralViolation) -> list[str]:
    """Lines to put under its story, or none if they would not be legible."""
    if isinstance(violation, GeneralViolation):
        lines = _draw_general(violation)
    else:
        lines = _draw_blocks(violation)
    return ["", *(INDENT + line for line in lines)] if lines else []


def _draw_blocks(violation: Violation) -> list[str]:
    events = [json.loads(line) for line in violation.witness.split("\n")[1:-1]]
    answers = {event["id"]: event for event in events if event["type"] == "ok"}
    crashes = [event["line"] for event in events if event["type"] == "crash"]
    requests = [(it, answers.get(it["id"], {})) for it in events if it["type"] == "invoke"]
    several_blocks = len({request.get("block") for request, _ in requests} - {None}) > 1
    values = {event["value"] for event in events if "value" in event}

    def bar(
        request: dict[str, Any], answer: dict[str, Any], names: dict[str, str], terse: bool
    ) -> Bar:
        value = request.get("value", answer.get("value"))
        verb = INITIALS.get(request["op"], request["op"]) if terse else request["op"]
        words = [*map(str.upper, request.get("flags", ())), verb]
        if several_blocks and "block" in request:
            words.append(f"{request['block']}{'' if value is None else ':'}")
        if value is not None:
            words.append(f'"{names[value]}"')
        return Bar(request["line"], answer.get("line"), " ".join(words))

    def attempt(names: dict[str, str]) -> list[str]:
        full, terse = ([bar(*pair, names, terse) for pair in requests] for terse in (False, True))
        return _lay_out(full, crashes, numbered=True) or _lay_out(terse, crashes, numbered=True)

    return _shorten_to_fit(values, attempt)


def _draw_general(violation: GeneralViolation) -> list[str]:
    order = violation.order[-MOST_ORDERED:]
    first = violation.order_length - len(order) + 1
    steps = [(f"{number}.", step) for number, step in enumerate(order, first)]
    steps += [("x", step) for step in violation.next]

    def bar(tag: str, step: GeneralStep, names: dict[str, str]) -> Bar:
        verb, value = _verb_and_value(step.text)
        label = f"{tag} {printable(verb)}{names[value]}"
        lane = f"p{step.process}" if step.process.isdigit() else step.process
        return Bar(step.invoked, step.returned, label, lane)

    def attempt(names: dict[str, str]) -> list[str]:
        return _lay_out([bar(*step, names) for step in steps], (), numbered=False)

    return _shorten_to_fit({_verb_and_value(step.text)[1] for _, step in steps}, attempt)


def _verb_and_value(text: str) -> tuple[str, str]:
    verb = re.match(r"\S* (-> )?", text)
    return (verb[0], text[verb.end() :]) if verb else (text, "")


def _shorten_to_fit(texts: set[str], attempt: Callable[[dict[str, str]], list[str]]) -> list[str]:
    """Two texts that differ never come to look the same."""
    for longest in (40, 24, 16, 9):
        names = {text: printable(_shorten(text, longest)) for text in texts}
        if len(set(names.values())) == len(texts) and (lines := attempt(names)):
            return lines
    return []


def _shorten(text: str, longest: int) -> str:
    keep = (longest - 3) // 2
    return text if len(text) <= longest else f"{text[:keep]}...{text[-keep:]}"


def _lay_out(bars: Sequence[Bar], crashes: Sequence[int], numbered: bool) -> list[str]:
    """If `numbered`, ticks are lines, and head their columns."""
    if not 1 < len(bars) + len(crashes) <= MOST_BARS:
        return []
    ticks = {*crashes, *(bar.start for bar in bars), *(bar.end for bar in bars if bar.end)}
    edge = max(ticks) + 1
    ends = {bar: bar.end or min([edge, *(at for at in crashes if at > bar.start)]) for bar in bars}
    heads = {tick: str(tick) if numbered else "" for tick in sorted(ticks)} | {edge: ""}

    columns: dict[int, int] = {}
    free = 0
    for tick, head in heads.items():
        # An open bar stops short of the crash that ends it.
        needs = [
            columns[bar.start] + _cells(bar.label) + 3 + (bar.end is None)
            for bar in bars
            if ends[bar] == tick
        ]
        columns[tick] = max([free, *needs])
        free = columns[tick] + max(len(head) + 1, len(CRASH) + 1 if tick in crashes else 2)

    rows = [("line", {columns[tick]: head for tick, head in heads.items()})] if numbered else []
    for lane in _lanes(bars, ends):
        pieces = {columns[crash]: "#" for crash in crashes}
        for bar in lane:
            stop = columns[ends[bar]] - (bar.end is None)
            spare = stop - columns[bar.start] - 3 - _cells(bar.label)
            pieces[columns[bar.start]] = f"[ {bar.label} {'-' * spare}{']' if bar.end else '>'}"
        rows.append((printable(lane[0].lane), pieces))
    if crashes:
        rows.append(("", {columns[crash]: CRASH for crash in crashes}))

    margin = max(_cells(name) for name, _ in rows) + 2
    lines = [_row({-margin: name} | pieces) for name, pieces in rows]
    return lines if len(INDENT) + max(map(_cells, lines)) <= WIDTH else []


def _lanes(bars: Sequence[Bar], ends: dict[Bar, int]) -> list[list[Bar]]:
    lanes: list[list[Bar]] = []
    for bar in sorted(bars, key=lambda bar: bar.start):
        for lane in lanes:
            if lane[0].lane == bar.lane and ends[lane[-1]] < bar.start:
                lane.append(bar)
                break
        else:
            lanes.append([bar])
    return sorted(lanes, key=lambda lane: (len(lane[0].lane), lane[0].lane))


def _row(pieces: dict[int, str]) -> str:
    line, left = "", min(pieces)
    for column, piece in sorted(pieces.items()):
        line += " " * (column - left - _cells(line)) + piece
    return line.rstrip()


def _cells(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.category(it) in ("Mn", "Me") for it in text)
