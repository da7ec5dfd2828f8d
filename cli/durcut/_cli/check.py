"""`durcut check`."""

import json
import os
import sys
from collections.abc import Callable

import click

from durcut._cli import quantities, report
from durcut._cli.check_progress import progress
from durcut._cli.status import OF_VERDICT, BadInput, Status, worst
from durcut.checker import MODELS, HistoryError, Model, Result, Violation, check


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--model",
    type=click.Choice(MODELS, case_sensitive=False),
    help="The promise to check. [default: the header's, or else durable-cut]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file.")
@click.option("--witness", metavar="FILE", help="Write a minimal history that still violates.")
@click.option(
    "--certify", is_flag=True, help="Confirm each verdict with code that is proved right in Coq."
)
@click.option(
    "--timeout",
    metavar="TIME",
    callback=quantities.seconds,
    help="Time for each file's search. [default: 60]",
)
@click.option(
    "--memory",
    metavar="SIZE",
    callback=quantities.size,
    help="Memory for a history and its search. [default: 4G]",
)
def command(
    files: tuple[str, ...],
    model: Model | None,
    as_json: bool,
    witness: str | None,
    certify: bool,
    timeout: float | None,
    memory: int | None,
) -> None:
    """Check block histories for crash consistency.

    A FILE is JSON Lines, plain or compressed; - is the standard input.
    """
    if witness is not None:
        _refuse_bad_witness(witness, files)
    judge = _certifier() if certify else check
    statuses = []
    for file in files:
        try:
            with progress(file) as update:
                result = judge(file, model, timeout=timeout, memory=memory, progress=update)
        except HistoryError as error:
            _print_error(error, model, as_json)
            statuses.append(Status.ERROR)
            continue
        click.echo(json.dumps(report.as_json(result)) if as_json else report.text(result))
        statuses.append(OF_VERDICT[result.verdict])
        if not result:
            statuses.append(Status.UNDECIDED)  # the least that a pass without its proof can be
        if witness is not None and result.violations:
            _write_witness(witness, result.violations[0])
    sys.exit(worst(statuses))


def _certifier() -> Callable[..., Result]:
    # A plain check must not wait for these imports.
    from durcut.harness._certify import CannotCertify, certify, prepare

    try:
        prepare(lambda: click.echo("Checking the proofs, once, for --certify.", err=True))
    except CannotCertify as error:
        raise BadInput(f"cannot certify: {error}") from None
    return certify


def _print_error(error: HistoryError, model: Model | None, as_json: bool) -> None:
    click.echo(f"Error: {report.printable(str(error))}", err=True)
    if as_json:
        fields = {"file": error.file, "model": model, "verdict": "error", "line": error.line}
        click.echo(json.dumps(fields | {"error": error.cause}))


def _refuse_bad_witness(witness: str, files: tuple[str, ...]) -> None:
    if len(files) > 1:
        raise click.UsageError("--witness takes one history at a time")
    try:
        history = os.fstat(0) if files[0] == "-" else os.stat(files[0])
        overwrites = os.path.isfile(witness) and os.path.samestat(os.stat(witness), history)
    except OSError:
        return  # The check will say what is wrong with the history.
    if overwrites:
        raise click.UsageError("--witness names the history itself, and would overwrite it")


def _write_witness(path: str, violation: Violation) -> None:
    try:
        with click.open_file(path, "w", encoding="utf-8") as file:
            file.write(violation.witness)
    except OSError as error:
        cause = f"cannot write the witness to {report.printable(path)}: {error.strerror}"
        raise BadInput(cause) from None
