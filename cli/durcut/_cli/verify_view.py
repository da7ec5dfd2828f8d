"""How `durcut verify` shows progress and results."""

import json
from collections import Counter
from collections.abc import Sequence

import click
from rich.console import Console
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from durcut.harness._claims.claim import Claim
from durcut.harness._claims.settle import Report

_STYLES = {"passed": "green", "failed": "bold red", "undecided": "yellow", "not-run": "yellow"}


class PlainConsole(Console):
    """Takes no text for markup, and wraps lines only for a terminal."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        if not self.is_terminal:
            self.width = 10_000

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means that a claim failed


class Meter:
    """Progress on a terminal, and each claim's JSON as soon as it is settled."""

    def __init__(self, total: int, as_json: bool) -> None:
        console = PlainConsole(stderr=True)
        self._as_json = as_json
        self._progress = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=console,
            expand=True,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=as_json or not console.is_terminal,
        )
        self._task = self._progress.add_task("", total=total)

    def __enter__(self) -> "Meter":
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def show_running(self, claims: list[Claim]) -> None:
        self._progress.update(self._task, description=", ".join(claim.id for claim in claims))

    def show_report(self, report: Report) -> None:
        self._progress.advance(self._task)
        if self._as_json:
            click.echo(json.dumps(_as_object(report)))


def _as_object(report: Report) -> dict[str, object]:
    claim, outcome = report.claim, report.outcome
    return {
        "id": claim.id,
        "engine": claim.engine,
        "expect": claim.expect,
        "status": outcome.status,
        "seconds": round(report.seconds, 3),
        "cached": report.cached,
        "excused": report.excused,
        "states": outcome.states,
        "depth": outcome.depth,
        "reason": outcome.reason,
        "warnings": outcome.warnings,
        "story": report.story,
        "file": str(claim.file),
        "statement": claim.statement,
        "source": claim.source,
        "bounds": claim.bounds,
        "property": claim.named,
        "tier": claim.tier,
    }


def print_results(reports: Sequence[Report], allow_missing: Sequence[str], seconds: float) -> None:
    console = PlainConsole()
    # What went wrong comes last, next to the table.
    for report in sorted(reports, key=lambda report: report.outcome.status != "passed"):
        if report.story or not (report.outcome.status == "passed" or report.excused):
            _print_details(console, report)
    console.print(_table(reports))
    console.print()
    for report in reports:
        for warning in report.outcome.warnings:
            console.print(Text.assemble(("warning", "yellow"), f": {report.claim.id}: {warning}"))
    counts = Counter[str](report.outcome.status for report in reports)
    totals = [f"{counts[s]} {s}" for s in _STYLES if counts[s] or s in ("passed", "failed")]
    cached = sum(report.cached for report in reports)
    note = f" ({cached} from the cache)" if cached else ""
    console.print(f"{', '.join(totals)} in {seconds:.1f} s{note}", style="bold")
    for engine in dict.fromkeys(allow_missing):
        console.print(_excuse(engine, reports))


def _print_details(console: Console, report: Report) -> None:
    claim, outcome = report.claim, report.outcome
    label = "refuted" if outcome.status == "passed" else outcome.status
    console.print(Text.assemble((label, _STYLES[outcome.status]), " ", (claim.id, "bold")))
    lines = [" ".join(claim.statement.split()), *report.story, *outcome.reason.splitlines()]
    for line in lines:
        words = line.lstrip()
        console.print(Padding.indent(Text(words), 2 + len(line) - len(words)))
    console.print()


def _table(reports: Sequence[Report]) -> Table:
    table = Table(
        Column("claim", overflow="fold"),
        *(Column(name, no_wrap=True) for name in ("engine", "expect", "status")),
        *(Column(name, justify="right", no_wrap=True) for name in ("states", "depth", "time")),
        box=None,
        pad_edge=False,
    )
    for report in reports:
        claim, outcome = report.claim, report.outcome
        table.add_row(
            claim.id,
            claim.engine,
            claim.expect,
            Text(outcome.status, _STYLES[outcome.status]),
            "" if outcome.states is None else f"{outcome.states:,}",
            "" if outcome.depth is None else str(outcome.depth),
            "cached" if report.cached else f"{report.seconds:.1f} s",
        )
    return table


def _excuse(engine: str, reports: Sequence[Report]) -> str:
    excused = [report for report in reports if report.excused and report.claim.engine == engine]
    if not excused:
        return f"Allowed to be missing: {engine}. No claim was excused by that."
    reasons = dict.fromkeys(line for each in excused for line in each.outcome.reason.splitlines())
    claims = "1 claim" if len(excused) == 1 else f"{len(excused)} claims"
    return "\n  ".join([f"Allowed to be missing: {engine}. Excused, not run: {claims}.", *reasons])
