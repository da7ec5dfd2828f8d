"""`durcut audit`."""

import json
import shlex
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import asdict

import click

from durcut._cli.options import FILE, example, json_option
from durcut._cli.status import OF_VERDICT, BadInput
from durcut._cli.trusted_store import open_store, store_options
from durcut.model.dog import ObserverError, Report, audit


@click.command(
    "audit",
    epilog=example(
        "durcut audit run.jsonl --trusted-store /safe/run.store && durcut check run.jsonl"
    ),
)
@click.argument("history", type=FILE)
@store_options(required=True)
@json_option()
def command(history: str, trusted_store: str, etcd: str | None, as_json: bool) -> None:
    """Check that a history is the one that was recorded.

    Holds a file of `durcut record` or `durcut observe` against its trusted store, and names the
    first line that was edited, moved, removed or added.

    Exit status: 0 intact, 1 tampered, 2 bad input or the wrong store, 3 intact but for last lines
    that a crash may have left.
    """
    try:
        report = audit("/dev/stdin" if history == "-" else history, open_store(trusted_store, etcd))
    except ObserverError as error:
        raise BadInput(str(error)) from None
    if as_json:
        click.echo(json.dumps({"file": history, **asdict(report)}))
    else:
        click.echo("\n".join(_describe(history, report)))
    sys.exit(OF_VERDICT[report.verdict])


def _describe(history: str, report: Report) -> Iterator[str]:
    if report.verdict == "intact":
        yield f"{history}: intact, {report.verified} line{'s' * (report.verified != 1)}"
    else:
        verdict = f"tampered ({report.fault})" if report.fault else report.verdict
        yield f"{history}:{report.first_bad_line}: {verdict}"
    notes = [report.explanation]
    if report.verdict != "intact" and report.verified:
        notes.append(f"All is intact up to line {report.verified}.")
    if report.starts > 1:
        notes.append(f"The observer was started {report.starts} times.")
    if report.resaved:
        changes = ", ".join(report.resaved)
        notes.append(f"The file was saved again ({changes}), which changes no line.")
    yield from textwrap.wrap(" ".join(notes), 100, initial_indent="  ", subsequent_indent="  ")
    if report.verdict == "unconfirmed" and history != "-" and not report.resaved:
        yield f"  The evidence alone: head -n {report.verified} < {shlex.quote(history)}"
