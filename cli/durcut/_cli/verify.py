"""`durcut verify`."""

import signal
import sys
import time
from pathlib import Path
from types import FrameType

import click

from durcut._cli import verify_view as view
from durcut._cli.status import BadInput, Status, worst
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load, select
from durcut.harness._claims.schedule import run_all
from durcut.harness._claims.settle import Options, Report
from durcut.harness._engines import ENGINES


@click.command("verify")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("-k", "pattern", metavar="PATTERN", help="Only claims with this in their id or path.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per claim.")
@click.option("--deep", is_flag=True, help="Run the deep claims too.")
@click.option(
    "--allow-missing",
    metavar="ENGINE",
    multiple=True,
    type=click.Choice(list(ENGINES)),
    help="Excuse this engine's claims if its tool is absent. May be repeated.",
)
@click.option("--no-cache", is_flag=True, help="Run claims that passed before on the same inputs.")
@click.option("--stories", is_flag=True, help="Tell the counterexample of each refuted claim.")
def command(
    paths: tuple[Path, ...],
    pattern: str | None,
    as_json: bool,
    deep: bool,
    allow_missing: tuple[str, ...],
    no_cache: bool,
    stories: bool,
) -> None:
    """Run the claims of specs and traces.

    Each PATH is a claims.toml, or a folder to search for them. With none, the bundled suite runs.

    Exit status: 0 all passed, 1 a claim failed, 2 bad input, 3 a claim is undecided or not run.
    """
    start = time.monotonic()
    try:
        loaded = load(paths)
        selected = select(loaded, pattern, deep)
    except ClaimError as error:
        raise BadInput(str(error)) from None
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _exit_and_clean_up)
    options = Options(use_cache=not no_cache, stories=stories, allow_missing=allow_missing)
    with view.Meter(len(selected), as_json) as meter:
        reports = run_all(selected, loaded, options, meter.show_running, meter.show_report)
    if not as_json:
        view.print_results(reports, allow_missing, time.monotonic() - start)
    sys.exit(worst(map(_status, reports)))


def _exit_and_clean_up(number: int, frame: FrameType | None) -> None:
    sys.exit(128 + number)


def _status(report: Report) -> Status:
    if report.outcome.status == "passed" or report.excused:
        return Status.OK
    return Status.VIOLATION if report.outcome.status == "failed" else Status.UNDECIDED
