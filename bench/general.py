"""Runs durcut's general checker beside Porcupine, on Jepsen histories, and prints the ratios.

The exit status is 0 if every target is met, 1 if one is missed, and 2 if a verdict is wrong or the
benchmark could not run.
"""

import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click
import timeouts
from measure import BenchError, Limits, measure
from prepare import ROOT, build_example, build_porcupine, go_version
from rich.console import Console
from rich.table import Table
from tables import OUTCOMES, new_table

SPEEDUP = 5.0
NOTICEABLE_SECONDS = 0.001
# No limit on processor time here: with one, the kernel counts that time only in ticks.
AMPLE = Limits(600, 8 * 10**9)
TIGHT = Limits(10, 10**9)
TIGHT_WHEN_BUSY = Limits(1000, 10**9, processor_seconds=10)
SIZES = (30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000)
CHECKERS = ("durcut", "Porcupine")


@dataclass(frozen=True)
class Figures:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Drivers:
    ours: Path
    theirs: Path
    by_processor_time: bool

    def run(
        self, checker: str, model: str, file: Path, verdict: str, runs: int, limits: Limits
    ) -> Figures | str:
        """Or the limit that it met. Both are held to them from outside; ours is told its memory."""
        arguments = [model, str(file), str(runs)]
        command = [str(self.theirs), *arguments]
        if checker == "durcut":
            command = [str(self.ours), *arguments, str(limits.memory_bytes)]
        result = measure(command, 1, limits)
        if result.stopped_by or result.report["verdict"] == "undecided":
            return result.stopped_by or "memory"
        if (found := result.report["verdict"]) != verdict:
            raise BenchError(f"{checker} on {file}: expected {verdict}, got {found}")
        clock = "cpu_seconds" if self.by_processor_time else "check_seconds"
        return Figures(result.report[clock], result.report["peak_bytes"])


@dataclass(frozen=True)
class Race:
    name: str
    ours: Figures
    theirs: Figures

    @property
    def speedup(self) -> float:
        return self.theirs.seconds / self.ours.seconds


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--only", default="", metavar="NAME", help="Only `published`, or the shape NAME.")
@click.option("--runs", default=5, type=click.IntRange(1), help="Checks per median.")
@click.option("--busy", is_flag=True, help="For a busy machine: one core, and processor time.")
@click.option(
    "--published",
    type=click.Path(path_type=Path),
    default=ROOT.parent / "shared" / "histories" / "porcupine",
    show_default="../shared/histories/porcupine",
    help="Porcupine's test histories, with verdicts.tsv: file, model and verdict.",
)
def main(only: str, runs: int, busy: bool, published: Path) -> None:
    shapes = [shape for shape in timeouts.SHAPES if only in ("", shape.name)]
    if not shapes and only != "published":
        names = ", ".join(shape.name for shape in timeouts.SHAPES)
        raise click.UsageError(f"nothing is called {only!r}; there are published, {names}")
    console = Console(width=120, highlight=False)
    outcomes: list[bool] = []
    try:
        drivers = Drivers(build_example("jepsen"), build_porcupine("jepsen"), busy)
        if busy:
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        clock = "processor time on one core" if busy else "wall time"
        console.print(f"Checking alone, in {clock}. Porcupine: built by {go_version()}")
        if only in ("", "published") and not published.is_dir():
            console.print(f"Skipped the published histories: there is no {published}", markup=False)
        elif only in ("", "published"):
            table, outcomes = judge(list(run_published(drivers, published, runs)))
            console.print(table, f"{sum(outcomes)} of {len(outcomes)} targets met.")
        if shapes:
            console.print(reach_table(drivers, shapes))
    except BenchError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)
    sys.exit(0 if all(outcomes) else 1)


def run_published(drivers: Drivers, folder: Path, runs: int) -> Iterator[Race]:
    with (folder / "verdicts.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        ours, theirs = (
            drivers.run(name, row["model"], folder / row["file"], row["verdict"], runs, AMPLE)
            for name in CHECKERS
        )
        if isinstance(ours, str) or isinstance(theirs, str):
            raise BenchError(f"{row['file']}: a checker met a limit")
        yield Race(row["file"], ours, theirs)


def total(figures: list[Figures]) -> Figures:
    return Figures(sum(one.seconds for one in figures), max(one.peak_bytes for one in figures))


def judge(races: list[Race]) -> tuple[Table, list[bool]]:
    table = new_table(["history"], ["ms", "Porcupine", "ratio", "MB", "Porcupine", "target", ""])
    outcomes = []

    def add(name: str, race: Race, target: str, met: bool) -> None:
        times = (f"{1000 * one.seconds:,.2f}" for one in (race.ours, race.theirs))
        peaks = (f"{one.peak_bytes / 1e6:,.1f}" for one in (race.ours, race.theirs))
        table.add_row(name, *times, f"{race.speedup:,.1f}x", *peaks, target, OUTCOMES[met])
        outcomes.append(met)

    headline = [race for race in races if race.name.startswith("c50")]
    if etcd := [race for race in races if race.name.startswith("etcd")]:
        ours, theirs = total([race.ours for race in etcd]), total([race.theirs for race in etcd])
        headline.insert(0, Race(f"{len(etcd)} etcd logs", ours, theirs))
    for race in headline:
        met = race.speedup >= SPEEDUP and race.ours.peak_bytes < race.theirs.peak_bytes
        add(race.name, race, f">= {SPEEDUP:g}x, less memory", met)
    if slow := [race for race in races if race.theirs.seconds > NOTICEABLE_SECONDS]:
        worst = min(slow, key=lambda race: race.speedup)
        add(f"{worst.name}, closest of {len(slow)} over 1 ms", worst, ">= 1x", worst.speedup >= 1)
    return table, outcomes


def reach_table(drivers: Drivers, shapes: list[timeouts.Shape]) -> Table:
    table = new_table(["in 10 s and 1 GB", "checker"], ["operations", "check, s", "MB", "next"])
    for shape in shapes:
        click.echo(shape.name, err=True)
        with tempfile.TemporaryDirectory() as folder:
            for checker in CHECKERS:
                row = reach(drivers, checker, shape, Path(folder))
                table.add_row(shape.name if checker == CHECKERS[0] else "", checker, *row)
    return table


def reach(drivers: Drivers, checker: str, shape: timeouts.Shape, folder: Path) -> list[str]:
    """The longest history that it decides along with all shorter ones, and what stops it."""
    row, verdict = ["none", "", ""], "violation" if shape.stale else "consistent"
    limits = TIGHT_WHEN_BUSY if drivers.by_processor_time else TIGHT
    for size in SIZES:
        file = folder / f"{size}.edn"
        if not file.exists():
            file.write_text("".join(timeouts.history(shape, size)))
        found = drivers.run(checker, shape.model, file, verdict, 1, limits)
        if isinstance(found, str):
            return [*row, f"out of {found}"]
        row = [f"{size:,}", f"{found.seconds:.2f}", f"{found.peak_bytes / 1e6:,.0f}"]
    return [*row, ""]


if __name__ == "__main__":
    main()
