"""A checker's result as text for people, and as JSON for programs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace

from durcut.checker import (
    CertifiedResult,
    GeneralResult,
    GeneralViolation,
    Result,
    Tested,
    Violation,
)
from durcut.checker._general_text import general_text
from durcut.checker._words import count, printable

__all__ = ["as_json", "printable", "printable_lines", "text"]

MOST_TOLD = 3
MOST_STEPS = 20


# More lines to put under a violation's story.
Draw = Callable[[Violation | GeneralViolation], Sequence[str]]


def printable_lines(text: str) -> str:
    """What another program has printed, with nothing in it that a terminal would act on."""
    return "\n".join(printable(line.expandtabs()) for line in text.split("\n"))


def as_json(result: Result | GeneralResult) -> dict[str, object]:
    fields = asdict(replace(result, listing=None) if isinstance(result, GeneralResult) else result)
    fields.pop("listing", None)
    fields["violations"] = list(fields["violations"])
    for violation in fields["violations"]:
        del violation["witness"]
    return fields


def text(result: Result | GeneralResult, draw: Draw = lambda _: ()) -> str:
    if isinstance(result, GeneralResult):
        return general_text(result, draw)
    lines = [f"{printable(result.file)}: {result.verdict} under {result.model}"]
    if result.verdict == "consistent":
        lines.append(f"  tested: {_tested(result.tested)}")
    if result.undecided:
        block = "" if result.undecided.block is None else f"block {result.undecided.block}: "
        lines.append(f"  {block}{result.undecided.reason}; {result.undecided.advice}")
    if isinstance(result, CertifiedResult):
        lines.append(f"  {'' if result.certified else 'NOT '}certified: {result.certification}")
    told = _sample(result.violations)
    for violation in told:
        lines += ["", *_story(violation), *draw(violation)]
    untold = result.violating_blocks - len(told)
    notes = [f"warning: {warning}" for warning in result.warnings]
    if untold:
        notes.insert(0, f"note: violations on {count(untold, 'more block')}; see --json")
    notes += [
        f"note: under {model} the verdict is {verdict}"
        for model, verdict in result.other_models.items()
        if verdict != result.verdict
    ]
    if notes and result.violations:
        lines.append("")
    return "\n".join(lines + [f"  {note}" for note in notes])


def _sample(violations: tuple[Violation, ...]) -> list[Violation]:
    """The earliest few, but one of each kind before a second of any.

    A request that is lost on many blocks is told once.
    """
    first_of_lines = {v.lines: at for at, v in reversed(list(enumerate(violations)))}
    first_of_kind = {v.kind: at for at, v in reversed(list(enumerate(violations)))}
    order = sorted(first_of_lines.values(), key=lambda at: (at not in first_of_kind.values(), at))
    return [violations[at] for at in sorted(order[:MOST_TOLD])]


def _story(violation: Violation) -> list[str]:
    width = len(str(violation.story[-1].line))
    steps = [f"    line {step.line:>{width}}  {step.text}" for step in violation.story]
    if len(steps) > MOST_STEPS:
        half = MOST_STEPS // 2
        steps[half:-half] = [f"    ... {len(steps) - MOST_STEPS} more; --witness writes them all"]
    return [
        f"  {violation.kind}, block {violation.block}: {violation.summary}",
        *steps,
        f"    hint: {violation.hint}",
    ]


def _tested(tested: Tested) -> str:
    return (
        f"{count(tested.requests, 'request')}, {count(tested.crashes, 'crash', 'es')}, "
        f"{count(tested.durable_writes_read_back, 'durable write')} read back after a crash, "
        f"{count(tested.unflushed_writes_lost, 'unflushed write')} lost"
    )
