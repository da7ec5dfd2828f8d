"""The page of a block history."""

import json
import re
from collections.abc import Sequence

from durcut._timeline.clock import clock
from durcut._timeline.page import Finding, Page, Requests, Series, Step, Steps
from durcut.checker import Result, Violation
from durcut.checker._snapshot import Snapshot


def block_page(
    snapshot: Snapshot,
    result: Result | None = None,
    series: Sequence[Series] = (),
    notes: Sequence[str] = (),
    memory: int | None = None,
) -> Page:
    """Raises `HistoryError` on bad input, and `RuntimeError` if it does not fit in `memory`."""
    table = snapshot.table(None if result is None else result.model, memory)
    columns = {name: memoryview(column) for name, column in table.items()}
    crashes = columns["crashes"].cast("I").tolist()
    source = snapshot.text()
    stuck = None if result is None or result.undecided is None else result.undecided.block
    return Page(
        file=snapshot.file,
        verdict=None if result is None else result.verdict,
        model=None if result is None else result.model,
        notes=notes,
        source=source,
        requests=Requests(
            start=columns["invoked"].cast("I"),
            end=columns["ended"].cast("I"),
            first=columns["first_block"].cast("Q"),
            last=columns["last_block"].cast("Q"),
            verb=columns["verbs"],
            marks=columns["marks"],
            labels=table["labels"],
        ),
        findings=() if result is None else _findings(result.violations),
        filter="" if stuck is None else str(stuck),
        series=series,
        clock=clock(source, crashes),
        crashes=crashes,
        flushed=columns["flushed"].cast("I").tolist(),
    )


def _findings(violations: Sequence[Violation]) -> list[Finding]:
    """A request that is lost on many blocks is one finding."""
    alike: dict[object, list[Violation]] = {}
    for violation in violations:
        alike.setdefault((violation.kind, violation.lines), []).append(violation)
    return [_finding(*group) for group in alike.values()]


def _finding(violation: Violation, *alike: Violation) -> Finding:
    blocks = {json.loads(event).get("block") for event in violation.witness.split("\n") if event}
    steps = [Step(it.line, it.text, label=_without_ending(it.text)) for it in violation.story]
    others = f" and {len(alike)} more" if alike else ""
    return Finding(
        title=f"{violation.kind}, block {violation.block}{others}",
        summary=violation.summary,
        lists=[Steps("witness", "The witness", steps)],
        focus=violation.lines,
        filter=", ".join(map(str, sorted(blocks - {None}))),
        hint=violation.hint,
    )


def _without_ending(step: str) -> str:
    """The axis shows where a request ends."""
    return re.sub(r"(, acknowledged)? on line \d+$", "", step)
