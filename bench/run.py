"""Runs durcut beside Porcupine, as whole processes on the same files, and prints the ratios.

The exit status is 0 if every target is met, 1 if one is missed, and 2 if a verdict is wrong or the
benchmark could not run. The histories take about 2 GB under .cache/bench.
"""

import os
import sys
from pathlib import Path

import click
from cases import Case, select
from measure import BenchError, Limits, Measurement, measure
from prepare import Planted, build_generator, build_porcupine, generate, go_version
from rich.console import Console
from tables import measurement_table, ratio_table, ratios

DURCUT = Path(sys.executable).with_name("durcut")
PORCUPINE_RUNS = 3
WIDTH = 110


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--only", default="", metavar="TEXT", help="Only histories whose name holds TEXT.")
@click.option(
    "--runs", default=5, type=click.IntRange(1), help="Runs per median; Porcupine gets 3 at most."
)
@click.option("--timeout", default=30, type=click.IntRange(1), help="Seconds allowed for one run.")
@click.option("--memory", default=8, type=click.IntRange(1), help="GB allowed for one run.")
def main(only: str, runs: int, timeout: int, memory: int) -> None:
    cases, costs = select(only)
    if not cases:
        names = ", ".join(case.name for case in select("")[0])
        raise click.UsageError(f"no history matches {only!r}; there are {names}")
    try:
        ours, theirs = run_cases(cases, runs, Limits(timeout, memory * 10**9))
    except BenchError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)

    console = Console(width=WIDTH, highlight=False)
    cores = len(os.sched_getaffinity(0))
    console.print(f"\n{cores} cores; median of {runs}; at most {timeout} s and {memory} GB a run")
    if theirs:
        console.print(f"Porcupine: built by {go_version()}; median of {min(runs, PORCUPINE_RUNS)}")
    rows = ratios(ours, theirs, costs)
    console.print(measurement_table(ours, theirs), ratio_table(rows))
    outcomes = [row.met for row in rows if row.met is not None]
    console.print(f"{sum(outcomes)} of {len(outcomes)} targets met.")
    sys.exit(0 if all(outcomes) else 1)


def run_cases(
    cases: list[Case], runs: int, limits: Limits
) -> tuple[dict[Case, Measurement], dict[Case, Measurement]]:
    if not DURCUT.exists():
        raise BenchError(f"{DURCUT} is missing; run `make setup`")
    generator = build_generator()
    porcupine = build_porcupine() if any(case.porcupine for case in cases) else None
    ours, theirs = {}, {}
    for number, case in enumerate(cases, 1):
        click.echo(f"[{number}/{len(cases)}] {case.name}", err=True)
        history, planted = generate(case, generator)
        ours[case] = measure([DURCUT, "check", history, "--json"], runs, limits)
        require_verdict("durcut", case, ours[case])
        if planted:
            require_explanation(case, ours[case], planted)
        if porcupine and case.porcupine:
            theirs[case] = measure([porcupine, history], min(runs, PORCUPINE_RUNS), limits)
            # A Porcupine that never got to say no would show nothing about its driver.
            if planted or not theirs[case].stopped_by:
                require_verdict("Porcupine", case, theirs[case])
    return ours, theirs


def require_verdict(checker: str, case: Case, run: Measurement) -> None:
    expected = "violation" if case.fault else "consistent"
    verdict = run.report.get("verdict", f"no answer within the {run.stopped_by} limit")
    if verdict != expected:
        raise BenchError(f"{checker} on {case.name}: expected {expected}, got {verdict}")


def require_explanation(case: Case, run: Measurement, planted: Planted) -> None:
    found = [(violation["block"], violation["lines"]) for violation in run.report["violations"]]
    if not any(block == planted.block and {*planted.lines} <= {*lines} for block, lines in found):
        raise BenchError(f"durcut on {case.name}: expected {planted}, got {found}")


if __name__ == "__main__":
    main()
