"""`durcut check`."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from durcut._cli import check_model, html, quantities, result_text, text_timeline
from durcut._cli.options import FILE, example, json_option, time_option
from durcut._cli.outputs import would_overwrite
from durcut._cli.progress import progress
from durcut._cli.status import OF_VERDICT, BadInput, Status, worst
from durcut.checker import MODELS, GeneralResult, HistoryError, ModelError, Result
from durcut.checker._api import NotABlockHistory
from durcut.checker._general import Written, check_any
from durcut.checker._snapshot import Snapshot

Opened = str | Snapshot


@dataclass(frozen=True)
class Options:
    model: str | None
    initial: Written | None
    as_json: bool
    witness: str | None
    html: str | None
    certify: bool
    timeout: float | None
    memory: int | None
    image: str | None
    base: str | None
    in_order: bool

    @property
    def reads_twice(self) -> bool:
        """Is the history needed again after its check?"""
        return self.html is not None


@click.command(
    epilog=example(
        "durcut check history.jsonl --html history.html",
        "durcut check history.edn --model cas-register",
        "durcut check log.img --image disk.img",
    )
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
@click.option(
    "--model",
    metavar="MODEL",
    callback=check_model.name,
    shell_complete=check_model.complete,
    help=check_model.HELP,
)
@click.option(
    "--initial",
    metavar="VALUE",
    callback=check_model.initial,
    help="What a Jepsen history's registers or keys start as, in EDN or JSON. [default: nil]",
)
@json_option("file")
@click.option(
    "--witness", metavar="FILE", type=FILE, help="Write a small history that still violates."
)
@html.option
@click.option(
    "--certify", is_flag=True, help="Confirm each verdict with code that is proved right in Coq."
)
@time_option("--timeout", help="Time for each file's search. [default: 60]")
@click.option(
    "--memory",
    metavar="SIZE",
    callback=quantities.size,
    help="Memory for a history and its search. [default: 4G]",
)
@click.option(
    "--image",
    metavar="IMAGE",
    type=FILE,
    help="Judge this disk against a dm-log-writes or blklogwrites FILE.",
)
@click.option(
    "--base", metavar="IMAGE", type=FILE, help="With --image: the disk when the log began."
)
@click.option("--in-order", is_flag=True, help="With --image: one request ran at a time.")
def command(files: tuple[str, ...], **given: Any) -> None:
    """Check block histories for crash consistency, and Jepsen histories for linearizability.

    A FILE is JSON Lines, or Jepsen's EDN, JSON or log, plain or compressed.
    The standard input is -.
    """
    options = Options(**given)
    if options.image is not None or options.base is not None or options.in_order:
        sys.exit(_check_image(files, given))
    if options.witness is not None:
        _refuse_bad_output("--witness", options.witness, files)
    if options.html is not None:
        _refuse_bad_output("--html", options.html, files)
        if options.witness and os.path.realpath(options.witness) == os.path.realpath(options.html):
            raise click.UsageError("--html and --witness name one file")
    judge = _choose_judge(options)
    sys.exit(worst([_check_file(file, judge, options) for file in files]))


def _check_image(files: tuple[str, ...], given: dict[str, Any]) -> Status:
    from durcut._cli.check_image import check_image  # a plain check must not wait for it

    try:
        return check_image(files, **given)
    except HistoryError as error:
        _print_error(error, given["model"], given["as_json"])
        return Status.ERROR


def _check_file(
    file: str, judge: Callable[..., Result | GeneralResult], options: Options
) -> Status:
    try:
        history = _open(file, options)
        result = _judge(history, judge, options)
        _print(history, result, options)
        _write_files(history, result, options)
    except NotABlockHistory:
        option = "--certify" if options.certify else f"--model {options.model}"
        cause = f"this is a Jepsen history, and {option} is only for block histories"
        _print_error(HistoryError(file, None, cause), options.model, options.as_json)
        return Status.ERROR
    except ModelError as error:
        if os.environ.get("DURCUT_DEBUG"):
            raise
        _print_error(HistoryError(file, None, str(error)), options.model, options.as_json)
        return Status.ERROR
    except HistoryError as error:
        _print_error(error, options.model, options.as_json)
        return Status.ERROR
    # Undecided is the least that a pass without its proof can be.
    return worst([OF_VERDICT[result.verdict], Status.OK if result else Status.UNDECIDED])


def _open(file: str, options: Options) -> Opened:
    """A pipe can be read only once, so it is kept in memory if it is needed again."""
    is_pipe = file == "-" or not os.path.isfile(file)
    history = Snapshot.of(file) if is_pipe and options.reads_twice else file
    return html.drawable(history) if options.html is not None else history


def _judge(
    history: Opened, judge: Callable[..., Result | GeneralResult], options: Options
) -> Result | GeneralResult:
    # What a user's model prints must not mix with the report.
    file = history if isinstance(history, str) else history.file
    with redirect_stdout(sys.stderr), progress(file) as update:
        return judge(history, timeout=options.timeout, memory=options.memory, progress=update)


def _print(history: Opened, result: Result | GeneralResult, options: Options) -> None:
    if options.as_json:
        click.echo(json.dumps(result_text.as_json(result)))
    else:
        click.echo(result_text.text(result, text_timeline.draw))


def _write_files(history: Opened, result: Result | GeneralResult, options: Options) -> None:
    if options.witness is not None and result.violations:
        _write_witness(options.witness, result.violations[0].witness)
    if options.html is not None:
        html.write_verdict(options.html, history, result, options.memory)


def _choose_judge(options: Options) -> Callable[..., Result | GeneralResult]:
    is_general = options.model not in (None, *MODELS) or options.initial is not None
    if options.model in MODELS and is_general:
        raise click.UsageError("--initial is for Jepsen histories; a block history has a header")
    if options.certify and is_general:
        raise click.UsageError("--certify is only for block histories and their models")
    if options.certify:
        return partial(_certifier(), model=options.model)
    model = check_model.resolve(options.model)
    return partial(check_any, model=model, initial=options.initial, listing=options.reads_twice)


def _certifier() -> Callable[..., Result]:
    # A plain check must not wait for these imports.
    from durcut.harness._certify import CannotCertify, certify, prepare

    try:
        prepare(lambda: click.echo("Checking the proofs, once, for --certify.", err=True))
    except CannotCertify as error:
        raise BadInput(f"cannot certify: {error}") from None
    return certify


def _print_error(error: HistoryError, model: str | None, as_json: bool) -> None:
    click.echo(f"Error: {result_text.printable(str(error))}", err=True)
    if as_json:
        fields = {"file": error.file, "model": model, "verdict": "error", "line": error.line}
        click.echo(json.dumps(fields | {"error": error.cause}))


def _refuse_bad_output(option: str, path: str, files: tuple[str, ...]) -> None:
    if len(files) > 1:
        raise click.UsageError(f"{option} takes one history at a time")
    if would_overwrite(path, files):
        raise click.UsageError(f"{option} names the history itself, and would overwrite it")


def _write_witness(path: str, witness: str) -> None:
    try:
        with click.open_file(path, "w", encoding="utf-8") as file:
            file.write(witness)
    except OSError as error:
        cause = f"cannot write the witness to {result_text.printable(path)}: {error.strerror}"
        raise BadInput(cause) from None
