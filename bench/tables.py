"""Turns measurements into tables, and judges them against the targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cases import MEMORY_RATIO, RACES, SPEEDUP, Case, Cost
from measure import Measurement
from rich import box
from rich.table import Table

Measurements = Mapping[Case, Measurement]

OUTCOMES = {True: "[green]met", False: "[bold red]MISSED", None: ""}


@dataclass(frozen=True)
class Ratio:
    """The target applies to `whole`, the figure of the whole process."""

    what: str
    whole: str
    check_alone: str
    target: str
    met: bool | None


def ratios(ours: Measurements, theirs: Measurements, costs: Sequence[Cost]) -> list[Ratio]:
    rows = [row for case in theirs for row in _against_porcupine(case, ours[case], theirs[case])]
    for cost in costs:
        case, base = ours[cost.case], ours[cost.base]
        whole = case.seconds / base.seconds
        what = f"{cost.case.name}: time, to {cost.base.name}"
        target = f"<= {cost.limit:g}x"
        rows.append(
            Ratio(what, f"{whole:.1f}x", _check_ratio(case, base), target, whole <= cost.limit)
        )
    return rows


def _against_porcupine(case: Case, ours: Measurement, theirs: Measurement) -> list[Ratio]:
    # Where Porcupine was stopped, a target is met only if what it had used by then is enough.
    bound = "> " if theirs.stopped_by else ""

    def row(what: str, ratio: float, check_alone: str, least: float) -> Ratio:
        target, met = (f">= {least:g}x", ratio >= least) if case in RACES else ("", None)
        return Ratio(f"{case.name}: {what}", f"{bound}{ratio:.1f}x", check_alone, target, met)

    return [
        row(
            "Porcupine's time, to ours",
            theirs.seconds / ours.seconds,
            _check_ratio(theirs, ours),
            SPEEDUP,
        ),
        row("Porcupine's memory, to ours", theirs.peak_bytes / ours.peak_bytes, "", MEMORY_RATIO),
    ]


def _check_ratio(one: Measurement, other: Measurement) -> str:
    if not (one.check_seconds and other.check_seconds):
        return ""
    return f"{one.check_seconds / other.check_seconds:.1f}x"


def measurement_table(ours: Measurements, theirs: Measurements) -> Table:
    table = new_table(["history", "checker", "verdict"], ["process, s", "check, s", "peak, MB"])
    for case in ours:
        table.add_row(case.name, "durcut", *_figures(ours[case]))
        if case in theirs:
            table.add_row("", "Porcupine", *_figures(theirs[case]))
    return table


def ratio_table(rows: Sequence[Ratio]) -> Table:
    table = new_table(["ratio"], ["check alone", "process", "target", ""])
    for row in rows:
        table.add_row(row.what, row.check_alone, row.whole, row.target, OUTCOMES[row.met])
    return table


def _figures(run: Measurement) -> list[str]:
    seconds, megabytes = f"{run.seconds:.2f}", f"{run.peak_bytes / 1e6:,.0f}"
    if run.stopped_by:
        return [f"no answer ({run.stopped_by})", f"> {seconds}", "", f"> {megabytes}"]
    return [run.report["verdict"], seconds, f"{run.check_seconds:.3f}", megabytes]


def new_table(words: list[str], figures: list[str]) -> Table:
    table = Table(*words, box=box.MARKDOWN)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table
