"""How `durcut campaign` shows progress and results."""

import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import click
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from durcut._cli.console import PlainConsole
from durcut._cli.result_text import printable, printable_lines
from durcut.harness._campaign import ledger
from durcut.harness._campaign.campaign import Finding
from durcut.harness._campaign.run import Summary

_MOST_TOLD = 5
_LOG_SECONDS = 30


def note(text: str) -> None:
    click.echo(printable(text), err=True)


class Meter:
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(
        self, stack: ExitStack, book: ledger.Ledger, done: int, total: int, as_json: bool
    ) -> None:
        self._book, self._done, self._total, self._as_json = book, done, total, as_json
        self._told = 0
        self._logged_at = time.monotonic()
        columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        self._bar = Progress(
            *columns,
            console=PlainConsole(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", total=total, completed=done)
        stack.enter_context(self._bar)

    def show(self, findings: list[Finding]) -> None:
        self._done += len(findings)
        self._bar.update(self._task, completed=self._done)
        if lines := [line for finding in findings if (line := self._line(finding))]:
            self._bar.live.stop()
            click.echo("\n".join(lines))
            self._bar.start()
        if self._bar.disable and time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            note(f"{self._done:,} of {self._total:,} done")

    def _line(self, finding: Finding) -> str:
        job, passed = finding.job, finding.verdict == "passed"
        again, evidence = self._book.again(job), None if passed else str(self._book.evidence(job))
        if self._as_json:
            told = {key: getattr(finding, key) for key in ("job", "verdict", "broken", "summary")}
            return json.dumps(told | {"folder": evidence, "command": again})
        self._told += not passed
        if passed or self._told > _MOST_TOLD:
            return ""
        lines = [*finding.summary.splitlines(), f"To repeat it: {again}"]
        return printable_lines("\n  ".join([f"job {job} {finding.verdict}", *lines]))


def print_totals(
    summary: Summary, folder: Path, resumed: int, seconds: float, as_json: bool
) -> None:
    totals = {
        "passed": summary.passed,
        "failed": len(summary.failed),
        "undecided": len(summary.undecided),
    }
    if as_json:
        rest = {"resumed": resumed, "seconds": round(seconds, 1), "counts": summary.counts}
        rest |= {"doubt": summary.doubt or None, "folder": str(folder)}
        click.echo(json.dumps({"campaign": summary.verdict, **totals, **rest}))
        return
    tally = ", ".join(f"{count:,} {word}" for word, count in totals.items())
    click.echo(f"{summary.verdict}: {tally}, in {seconds:,.0f} s")
    for name, count in summary.counts.items():
        click.echo(f"  {name}: {count:,}")
    if summary.doubt:
        click.echo(f"  undecided: {summary.doubt}")
    if summary.failed or summary.undecided:
        click.echo(f"Each one's history is under {printable(str(folder / 'failures'))}")
