"""The page of a general history."""

import re
from array import array
from collections.abc import Iterable, Sequence

from durcut._timeline.page import NEVER, Finding, Mark, Page, Requests, Step, Steps, Verb
from durcut.checker import GeneralResult, GeneralViolation
from durcut.checker._general_result import Call, GeneralStep, Listing
from durcut.checker._words import count

# How much of the longest order is in view at first.
OPENING_STEPS = 4

_MARKS = {"ok": 0, "fail": Mark.FAILED, "info": Mark.UNKNOWN}
_VERBS = dict.fromkeys(("read", "get"), Verb.READ) | dict.fromkeys(
    ("write", "put", "append"), Verb.WRITE
)


def general_page(result: GeneralResult, notes: Sequence[str] = ()) -> Page:
    if result.listing is None:
        raise RuntimeError("the history was not read to its end")
    calls = result.listing.calls
    keys = _positions(call.key for call in calls if call.key is not None)
    processes = _positions(sorted({call.process for call in calls}, key=_natural))
    lines, source = _entries(result.listing)
    stuck = None if result.undecided is None else result.undecided.key
    return Page(
        file=result.file,
        verdict=result.verdict,
        model=result.model,
        notes=notes,
        source=source,
        requests=_requests(calls, keys, processes),
        findings=[_finding(violation) for violation in result.violations],
        filter=stuck or "",
        keys=list(keys),
        processes=[f"p{name}" if name.isdigit() else name for name in processes],
        faults=[Step(fault.time, fault.text) for fault in result.listing.faults],
        lines=() if lines == array("I", range(1, len(lines) + 1)) else lines,
    )


def _positions(names: Iterable[str]) -> dict[str, int]:
    return {name: at for at, name in enumerate(dict.fromkeys(names))}


def _natural(name: str) -> tuple[int, str]:
    """Process 10 comes after process 9."""
    return len(name), name


def _entries(listing: Listing) -> tuple[Sequence[int], bytes]:
    """The line and the text of each entry. A file may have many on a line, or one on many."""
    lines, texts = array("I", [0]) * listing.entries, [""] * listing.entries
    for call in listing.calls:
        lines[call.invoked - 1], texts[call.invoked - 1] = call.line, call.source
        if call.ended is not None:
            lines[call.ended - 1], texts[call.ended - 1] = call.end_line or 0, call.end_source or ""
    for fault in listing.faults:
        lines[fault.time - 1], texts[fault.time - 1] = fault.line, fault.source
    for at in range(1, len(lines)):
        lines[at] = lines[at] or lines[at - 1]
    return lines, _one_line_each(texts)


def _one_line_each(texts: Iterable[str]) -> bytes:
    joined = (re.sub(r"\r?\n\s*", " ", text) if "\n" in text else text for text in texts)
    return "".join(f"{text}\n" for text in joined).encode(errors="backslashreplace")


def _requests(calls: Sequence[Call], keys: dict[str, int], processes: dict[str, int]) -> Requests:
    def column(code: str, values: Iterable[int]) -> memoryview:
        return memoryview(array(code, values))

    def label(call: Call) -> str:
        return call.text if call.key is None else f"{call.key}: {call.text}"

    return Requests(
        start=column("I", (call.invoked for call in calls)),
        end=column("I", (call.ended or NEVER for call in calls)),
        # An operation without a key may touch any.
        first=column("Q", (0 if call.key is None else keys[call.key] for call in calls)),
        last=column("Q", (len(keys) if call.key is None else keys[call.key] for call in calls)),
        verb=column("B", (_VERBS.get(call.text.partition(" ")[0], Verb.OTHER) for call in calls)),
        marks=column("B", (_MARKS[call.outcome] for call in calls)),
        labels=_one_line_each(map(label, calls)),
        process=column("I", (processes[call.process] for call in calls)),
        rank=column("I", (NEVER if call.rank is None else call.rank for call in calls)),
    )


def _finding(violation: GeneralViolation) -> Finding:
    def step(of: GeneralStep, note: str, label: str) -> Step:
        unknown = " (outcome unknown)" if of.returned is None else ""
        return Step(of.invoked, f"process {of.process}: {of.text}{unknown}", note, label)

    earlier, last = violation.order[:-OPENING_STEPS], violation.order[-OPENING_STEPS:]
    order = Steps(
        "order",
        f"The longest order that works: {count(violation.order_length, 'operation')}",
        [step(it, f"leaves {it.note}", it.text if it in last else "") for it in violation.order],
        skipped=violation.order_length - len(violation.order),
    )
    rejected = Steps(
        "rejected",
        f"What could come {'next' if violation.order else 'first'}, and why it fails",
        [step(it, it.note, f"{it.text}: {it.note}") for it in violation.next],
    )

    # Slow operations may have begun long before these steps can take effect, or end long after.
    start = max((it.invoked for it in (*earlier, *last[:1])), default=violation.stuck.invoked)
    end = violation.stuck.returned or violation.stuck.invoked
    near = (*last, *violation.next, violation.stuck)
    ticks = {max(start, min(at, end)) for it in near for at in (it.invoked, it.returned or end)}
    return Finding(
        title=violation.kind + ("" if violation.key is None else f", key {violation.key}"),
        summary=violation.summary,
        lists=[order, rejected] if violation.order else [rejected],
        focus=sorted(ticks),
        filter=violation.key or "",
    )
