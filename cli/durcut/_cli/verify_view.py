"""`durcut verify` as text: a row for each claim as it is settled, and then what it all comes to."""

from collections.abc import Sequence

from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column
from rich.text import Text

from durcut._cli.console import PlainConsole
from durcut._cli.verify_result import Group, Result, account, counted, is_well, revision_of, scope
from durcut.harness._claims.claim import Claim
from durcut.harness._claims.settle import Report
from durcut.harness._regress.changes import TO_REVIEW
from durcut.harness._regress.since import Comparison

_STYLES = {"passed": "green", "failed": "bold red", "undecided": "yellow", "not-run": "yellow"}
_DIFF_STYLES = {"-": "red", "+": "green"}
_HEADINGS = ("claim", "engine", "expect", "status", "states", "depth", "time")
_ROW_BUT_FOR_ID = 58
_MOST_IDS = 8


class TextView:
    def __init__(self) -> None:
        self._console = PlainConsole()
        self._progress = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
            ),
            console=self._console,
            expand=True,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not self._console.is_interactive,
        )
        self._task = self._progress.add_task("")
        self._id_width = 0

    def begin(self, claims: Sequence[Claim], comparison: Comparison | None) -> None:
        if comparison:
            self._console.print(scope(comparison), end="\n\n")
        if claims:
            # The rows cannot wait for each other, so the columns are fixed from the start.
            widest = max(len(claim.id) for claim in claims)
            self._id_width = max(min(widest, self._console.width - _ROW_BUT_FOR_ID), len("claim"))
            self._print_row(_HEADINGS, "", "bold")
            self._progress.update(self._task, total=len(claims))
            self._progress.start()

    def show_running(self, claims: list[Claim]) -> None:
        self._progress.update(self._task, description=", ".join(claim.id for claim in claims))

    def show_report(self, report: Report) -> None:
        claim, outcome = report.claim, report.outcome
        states = "" if outcome.states is None else f"{outcome.states:,}"
        depth = "" if outcome.depth is None else str(outcome.depth)
        time = "cached" if report.cached else f"{report.seconds:.1f} s"
        self._progress.advance(self._task)
        cells = claim.id, claim.engine, claim.expect, outcome.status, states, depth, time
        self._print_row(cells, _STYLES[outcome.status])

    def _print_row(self, cells: Sequence[str], status_style: str, style: str = "") -> None:
        name, engine, expect, status, states, depth, time = cells
        if len(name) > self._id_width:  # on a narrow terminal
            name += "\n" + " " * self._id_width
        row = Text.assemble(
            f"{name:{self._id_width}}  {engine:8}  {expect:7}  ",
            (f"{status:9}", status_style),
            f" {states:>10}  {depth:>5}  {time:>8}",
            style=style,
        )
        self._console.print(row, soft_wrap=True)

    def show_rerun(self, count: int, comparison: Comparison) -> None:
        if count:
            claims = counted(count, "claim")
            doing = f"Taking the old results of {claims} from the cache, or a run of the old tree."
            self._console.print(f"\n{doing}")
            self._progress.update(self._task, description=f"at {revision_of(comparison)}")

    def stop(self) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def finish(self, result: Result) -> None:
        console = self._console
        if result.reports:
            console.print()
        # What went wrong comes last, where it is seen.
        for report in sorted(result.reports, key=lambda report: report.outcome.status != "passed"):
            if report.story or not is_well(report):
                self._print_details(report)
        if result.comparison and result.affected:
            self._print_changes(result.groups, result.comparison)
        for warning in result.warnings:
            console.print(Text.assemble(("warning", "yellow"), f": {warning}"))
        if result.to_review:
            console.print(result.to_review, style="bold yellow")
        console.print(result.totals, style="bold")
        for excuse in result.excuses:
            console.print(excuse)

    def _print_details(self, report: Report) -> None:
        claim, outcome = report.claim, report.outcome
        label = "refuted" if outcome.status == "passed" else outcome.status
        heading = Text.assemble((label, _STYLES[outcome.status]), " ", (claim.id, "bold"))
        self._console.print(heading)
        for line in (" ".join(claim.statement.split()), *account(report)):
            words = line.lstrip()
            self._print_indented(Text(words), 2 + len(line) - len(words))
        self._console.print()

    def _print_changes(self, groups: Sequence[Group], comparison: Comparison) -> None:
        since = revision_of(comparison)
        if not groups:
            self._console.print(f"No verdict, state count or claim has changed since {since}.\n")
            return
        self._console.print(f"Changes since {since}", style="bold")
        for group in groups:
            kind = group.change.kind
            style = "bold" if kind == "verdict" else "yellow" if kind in TO_REVIEW else ""
            self._print_indented(Text.assemble((f"{kind:9}", style), group.change.text), 2)
            for line in group.diff:
                self._print_indented(Text(line, _DIFF_STYLES.get(line[:1], "")), 13)
            ids, rest = group.names(_MOST_IDS)
            self._print_indented(Text(f"in {', '.join(ids)}{rest}"), 11)
        self._console.print()

    def _print_indented(self, text: Text, indent: int) -> None:
        self._console.print(Padding.indent(text, indent))
