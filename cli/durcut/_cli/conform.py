"""`durcut conform`."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from durcut._cli import options, quantities
from durcut._cli.progress import bar
from durcut._cli.result_text import printable
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import OF_VERDICT, BadInput, Status
from durcut.harness._claims.claim import ClaimError
from durcut.harness._conform import story
from durcut.harness._conform.lines import LogError, read_files, shown
from durcut.harness._conform.log import parse_log
from durcut.harness._conform.ordered.log import OrderedLog, is_ordered, only_log
from durcut.harness._conform.ordered.trace_spec import TraceSpec, bundled
from durcut.harness._conform.ordered.validate import OrderedValidator
from durcut.harness._conform.reports import Progress, TlcFailed
from durcut.harness._conform.validate import Case, Validator
from durcut.harness._conform.verdict import READINGS, Refusal, Verdict
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import ToolMissing
from durcut.model._sim import registry

_LEAST_MEMORY = 16 << 20


def _split(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in given for name in text.split(",")]


@click.command(
    epilog="\b\nReadings of rollbaccine, all of which `published` stands for:\n"
    + "\n".join(f"  {name:4}{text}" for name, text in READINGS.items())
    + "\n\n"
    + options.example(
        "durcut sim --system anchor --seed 3 -o run && durcut conform run",
        "durcut conform run.jsonl --spec my-proto/trace/TraceMyProto.tla",
    )
)
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--reading",
    "readings",
    metavar="NAME",
    multiple=True,
    callback=_split,
    help="A reading of the paper to use in place of its repair. May be repeated.",
)
@click.option(
    "--spec",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A trace spec of your own, in place of the one for the system that the log names.",
)
@options.json_option()
@options.time_option("--timeout", default="10m", help="Past it, the verdict is undecided.")
@click.option(
    "--memory",
    metavar="SIZE",
    default="2G",
    show_default=True,
    callback=quantities.size,
    help="TLC's heap.",
)
def command(
    logs: tuple[str, ...],
    readings: list[str],
    spec: Path | None,
    as_json: bool,
    timeout: float,
    memory: int,
) -> None:
    """Check that a protocol log is a behaviour of the spec.

    A LOG is a JSON Lines file, or a folder of .jsonl files. Together they are one run of the
    system that their header names. Only the replicator's run may have several files.
    """
    if memory < _LEAST_MEMORY:
        raise click.BadParameter("TLC needs at least 16M", param_hint="--memory")
    exit_on_signals()
    deadline = Deadline(timeout)
    try:
        files = read_files([Path(log) for log in logs])
        with tempfile.TemporaryDirectory(prefix="durcut-") as folder, _progress() as progress:
            scratch, heap = Path(folder), memory >> 20
            if spec or any(is_ordered(*file) for file in files):
                log = only_log(files)
                trace = TraceSpec(spec or _bundled_spec(log))
                chosen = _system_readings(trace, readings)
                validator = OrderedValidator(trace, heap)
                [verdict] = validator.validate([log], chosen, scratch, deadline, progress)
                more = {"system": log.system, "unchecked": verdict.unchecked}
            else:
                case = Case(readings=_replicator_readings(readings), log=parse_log(files))
                [verdict] = Validator(heap).validate([case], scratch, deadline, progress)
                more = {}
    except (LogError, ClaimError, ToolMissing, TlcFailed) as error:
        missing = isinstance(error, ToolMissing)
        if as_json:
            report: dict[str, object] = {"verdict": "undecided" if missing else "error"}
            if isinstance(error, LogError):
                report |= {"file": error.file, "line": error.line, "error": error.cause}
            click.echo(json.dumps({"logs": logs, "error": str(error)} | report))
        BadInput(str(error) if isinstance(error, TlcFailed) else printable(str(error))).show()
        sys.exit(Status.UNDECIDED if missing else Status.ERROR)
    if as_json:
        click.echo(json.dumps({"logs": logs} | _as_json(verdict) | more))
    else:
        click.echo("\n".join(map(printable, story.tell(verdict))))
    sys.exit(OF_VERDICT[verdict.name])


def _bundled_spec(log: OrderedLog) -> Path:
    if log.system not in registry.MODULES:
        known = ", ".join(registry.names())
        raise log.header_error(f"{shown(log.system)} is none of {known}; give its --spec")
    return bundled(log.system)


def _system_readings(trace: TraceSpec, given: list[str]) -> tuple[str, ...]:
    try:
        return trace.chosen(given)
    except ValueError as error:
        meanings = [f"\n  {name}: {reading.meaning}" for name, reading in trace.readings.items()]
        raise click.BadParameter(
            "".join([str(error), *meanings]), param_hint="'--reading'"
        ) from None


def _replicator_readings(given: list[str]) -> set[str]:
    names = {name.upper() for name in given}
    if unknown := names - {*READINGS, "PUBLISHED"}:
        cause = f"{min(unknown)!r} is none of {', '.join(READINGS)}, published"
        raise click.BadParameter(cause, param_hint="'--reading'")
    return set(READINGS) if "PUBLISHED" in names else names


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
    with bar() as update:
        update("starting TLC", 0, 0)

        def show(done: int, total: int) -> None:
            if done:
                update(f"step {min(done, total):,} of {total:,}", done, total)

        yield show
