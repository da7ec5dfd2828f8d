"""`durcut conform`."""

import json
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from durcut._cli import quantities
from durcut._cli.report import printable
from durcut._cli.status import BadInput, Status
from durcut.harness._conform import story
from durcut.harness._conform.log import LogError, read_log
from durcut.harness._conform.validate import Case, Progress, TlcFailed, Validator
from durcut.harness._conform.verdict import READINGS, Refusal, Verdict
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import ToolMissing

_STATUS = {"conforms": Status.OK, "violation": Status.VIOLATION, "undecided": Status.UNDECIDED}
_LEAST_MEMORY = 16 << 20


def _readings(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> set[str]:
    names = {name.strip().upper() for text in given for name in text.split(",")}
    if unknown := names - {*READINGS, "PUBLISHED"}:
        raise click.BadParameter(f"{min(unknown)!r} is none of {', '.join(READINGS)}, published")
    return set(READINGS) if "PUBLISHED" in names else names


@click.command(epilog="\b\n" + "\n".join(f"{name:4}{text}" for name, text in READINGS.items()))
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option(
    "--reading",
    "readings",
    metavar="NAME",
    multiple=True,
    callback=_readings,
    help="A reading of the paper to use in place of its repair, or `published` for all of those "
    "below. May be repeated.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as one JSON object.")
@click.option(
    "--timeout", metavar="TIME", default="10m", show_default=True, callback=quantities.seconds
)
@click.option(
    "--memory",
    metavar="SIZE",
    default="2G",
    show_default=True,
    callback=quantities.size,
    help="TLC's heap.",
)
def command(
    logs: tuple[str, ...], readings: set[str], as_json: bool, timeout: float, memory: int
) -> None:
    """Check that a protocol log is a behaviour of the spec.

    A LOG is a JSON Lines file, or a folder of .jsonl files. Together they are one run of one
    replicated disk.
    """
    if memory < _LEAST_MEMORY:
        raise click.BadParameter("TLC needs at least 16M", param_hint="--memory")
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that the temporary folder is removed
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: sys.exit(128 + number))
    deadline = Deadline(timeout)
    try:
        case = Case(read_log([Path(log) for log in logs]), readings)
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch, _progress() as progress:
            [verdict] = Validator(memory >> 20).validate([case], Path(scratch), deadline, progress)
    except (LogError, ToolMissing, TlcFailed) as error:
        missing = isinstance(error, ToolMissing)
        if as_json:
            report: dict[str, object] = {"verdict": "undecided" if missing else "error"}
            if isinstance(error, LogError):
                report |= {"file": error.file, "line": error.line, "error": error.cause}
            click.echo(json.dumps({"logs": logs, "error": str(error)} | report))
        BadInput(str(error) if isinstance(error, TlcFailed) else printable(str(error))).show()
        sys.exit(Status.UNDECIDED if missing else Status.ERROR)
    if as_json:
        click.echo(json.dumps({"logs": logs} | _as_json(verdict)))
    else:
        click.echo("\n".join(map(printable, story.tell(verdict))))
    sys.exit(_STATUS[verdict.name])


def _as_json(verdict: Verdict) -> dict[str, object]:
    return {
        "verdict": verdict.name,
        "readings": verdict.readings,
        "steps": verdict.steps,
        "checked": verdict.checked,
        "actions": verdict.actions,
        "violation": verdict.refusal and _refusal_json(verdict.refusal),
        "gaps": [asdict(gap) for gap in verdict.gaps],
        "silent": verdict.silent,
        "limit": verdict.limit or None,
    }


def _refusal_json(refusal: Refusal) -> dict[str, object]:
    place = {key: getattr(refusal.step, key) for key in ("file", "line", "node", "seq", "action")}
    return place | {key: value for key, value in asdict(refusal).items() if key != "step"}


@contextmanager
def _progress() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting TLC", total=None)

        def show(done: int, total: int) -> None:
            if done:
                text = f"step {min(done, total):,} of {total:,}"
                bar.update(task, description=text, completed=done, total=total)

        yield show
