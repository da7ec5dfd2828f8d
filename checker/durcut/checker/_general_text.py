"""A general result as text, for the terminal and for a failed assertion."""

from collections.abc import Callable, Sequence

from durcut.checker._general_result import GeneralResult, GeneralStep, GeneralViolation
from durcut.checker._words import count, printable

MOST_TOLD = 3
MOST_ORDERED = 5
MOST_NEXT = 8


def general_text(
    result: GeneralResult, draw: Callable[[GeneralViolation], Sequence[str]] = lambda _: ()
) -> str:
    lines = [f"{printable(result.file)}: {result.verdict} under {printable(result.model)}"]
    if result.verdict == "consistent":
        tested = result.tested
        keys = f" on {count(tested.keys, 'key')}" if tested.keys > 1 else ""
        lines.append(
            f"  tested: {count(tested.operations, 'operation')}{keys}: {tested.ok:,} ok, "
            f"{tested.failed:,} failed, {tested.unknown:,} of unknown outcome"
        )
    if result.undecided:
        key = "" if result.undecided.key is None else f"key {result.undecided.key}: "
        lines.append(f"  {key}{result.undecided.reason}; try a larger --timeout or --memory")
    told = result.violations[:MOST_TOLD]
    for violation in told:
        lines += ["", *_story(violation), *draw(violation)]
    notes = [f"warning: {warning}" for warning in result.warnings]
    if untold := result.violating_keys - len(told):
        notes.insert(0, f"note: violations on {count(untold, 'more key')}; see --json")
    if notes and told:
        lines.append("")
    return "\n".join(lines + [f"  {note}" for note in notes])


def _story(violation: GeneralViolation) -> list[str]:
    order, refused = violation.order[-MOST_ORDERED:], violation.next[:MOST_NEXT]
    shown = (*order, *refused)
    line_width = max((len(str(step.line)) for step in shown), default=0)
    process_width = max((len(step.process) for step in shown), default=0)

    def row(step: GeneralStep, note: str) -> str:
        place = f"line {step.line:>{line_width}}  process {step.process:<{process_width}}"
        unknown = " (outcome unknown)" if step.returned is None else ""
        return f"      {place}  {step.text}{unknown}{note}"

    key = "" if violation.key is None else f", key {violation.key}"
    lines = [f"  {violation.kind}{key}: {violation.summary}"]
    if order:
        length = count(violation.order_length, "operation")
        lines.append(f"    the longest order that works has {length}, and ends:")
        lines += [row(step, f", leaving {step.note}") for step in order]
    lines.append(f"    what could come {'next' if order else 'first'}:")
    lines += [row(step, f": {step.note}") for step in refused]
    if len(violation.next) > len(refused):
        lines.append("      ... and more; see --json")
    return lines
