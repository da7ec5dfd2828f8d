"""Times `durcut check --certify` on histories with crashes, at two sizes.

The exit status is 0 if every target is met, 1 if one is missed, and 2 if a verdict is wrong or not
certified, or the benchmark could not run.
"""

import os
import resource
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import click
from cases import FLAGS, LOSS, Case
from measure import BenchError, Limits, measure
from prepare import build_generator, generate
from rich import box
from rich.console import Console
from rich.table import Column, Table

from durcut.harness._certify import CannotCertify, prepare

DURCUT = Path(sys.executable).with_name("durcut")
LIMITS = Limits(seconds=600, memory_bytes=8 * 10**9)

REQUESTS = 100_000
SECONDS = 30.0
FEW = 10  # the time for so few requests is all start-up
GROWTH = 4
GROWTH_COST = 6.0  # n log n would cost 4.5 times as much, and n squared 16


@dataclass(frozen=True)
class Shape:
    """A history of any size. It crashes once in `era` requests."""

    name: str
    options: str = ""
    era: int = 1000
    model: str = "durable-cut"
    fault: str | None = None

    def case(self, requests: int) -> Case:
        options = f"--crashes {max(1, requests // self.era)} {self.options}"
        return Case(f"certify-{self.name}-{requests}", requests, options, self.fault)


SHAPES = [
    Shape("wide"),
    Shape("wide-linux", model="linux"),
    Shape("16-blocks", f"--blocks 16 {FLAGS}"),
    Shape("one-block", f"--blocks 1 {FLAGS}"),
    Shape("one-block-one-crash", f"--blocks 1 {FLAGS}", era=sys.maxsize),
    Shape("short-eras", f"--blocks 16 {FLAGS}", era=20),
    Shape("mixed", f"--blocks 1024 --max-count 8 --discard 0.02 --fail 0.01 {FLAGS}"),
    Shape("wide-violation", fault=LOSS),
    Shape("one-block-violation", f"--blocks 1 {FLAGS}", fault=LOSS),
]


@dataclass(frozen=True)
class Cost:
    """Medians. Processor time includes the proved code, and depends little on other load."""

    seconds: float
    processor_seconds: float
    peak_bytes: float


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--only", default="", metavar="TEXT", help="Only histories whose name holds TEXT.")
@click.option("--runs", default=3, type=click.IntRange(1), help="Runs per median.")
def main(only: str, runs: int) -> None:
    shapes = [shape for shape in SHAPES if only in shape.name]
    if not shapes:
        names = ", ".join(shape.name for shape in SHAPES)
        raise click.UsageError(f"no history matches {only!r}; there are {names}")
    sizes = (REQUESTS // GROWTH, REQUESTS)
    headings = ["wall, s", "processor, s", "peak, MB", f"{sizes[0]:,}: processor, s", "growth", ""]
    table = Table("history", *(Column(it, justify="right") for it in headings), box=box.MARKDOWN)
    outcomes = []
    try:
        prepare(lambda: click.echo("Checking the proofs, which is not timed.", err=True))
        generator = build_generator()
        start_up = cost(SHAPES[0], FEW, generator, runs).processor_seconds
        for number, shape in enumerate(shapes, 1):
            click.echo(f"[{number}/{len(shapes)}] {shape.name}", err=True)
            small, full = (cost(shape, requests, generator, runs) for requests in sizes)
            growth = (full.processor_seconds - start_up) / (small.processor_seconds - start_up)
            outcomes.append(full.seconds <= SECONDS and growth <= GROWTH_COST)
            table.add_row(
                shape.name,
                f"{full.seconds:.1f}",
                f"{full.processor_seconds:.1f}",
                f"{full.peak_bytes / 1e6:,.0f}",
                f"{small.processor_seconds:.1f}",
                f"{growth:.1f}x",
                "[green]met" if outcomes[-1] else "[bold red]MISSED",
            )
    except (BenchError, CannotCertify) as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)

    console = Console(width=120, highlight=False)
    cores = len(os.sched_getaffinity(0))
    console.print(f"\n{cores} cores; median of {runs}; {REQUESTS:,} requests", table)
    console.print(f"Growth leaves out the start-up, {start_up:.1f} s of processor time.")
    targets = f"at most {SECONDS:g} s of wall time, and growth of at most {GROWTH_COST:g}"
    console.print(f"{sum(outcomes)} of {len(outcomes)} histories meet the targets: {targets}.")
    sys.exit(0 if all(outcomes) else 1)


def cost(shape: Shape, requests: int, generator: Path, runs: int) -> Cost:
    case = shape.case(requests)
    history, _ = generate(case, generator)
    options = ["--certify", "--json", f"--model={shape.model}", f"--timeout={LIMITS.seconds}"]
    expected = "violation" if shape.fault else "consistent"
    samples = []
    for _ in range(runs):
        before = processor_seconds()
        run = measure([DURCUT, "check", history, *options], 1, LIMITS)
        if run.stopped_by:
            raise BenchError(f"{case.name}: no answer within the {run.stopped_by} limit")
        if (run.report["verdict"], run.report["certified"]) != (expected, True):
            found = f"{run.report['verdict']}: {run.report['certification']}"
            raise BenchError(f"{case.name}: expected a certified verdict, {expected}; got {found}")
        samples.append((run.seconds, processor_seconds() - before, run.peak_bytes))
    return Cost(*map(statistics.median, zip(*samples, strict=True)))


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
