"""`durcut probe`."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from durcut._cli import report
from durcut._cli.quantities import not_nan
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.harness._nbd.errors import SetupError
from durcut.harness._probe import CRASHES, PATIENCE, SECONDS, Interrupted, Outcome, probe


@click.command("probe")
@click.argument("uri")
@click.option(
    "--serve",
    required=True,
    metavar="COMMAND",
    help="A shell command that serves URI. It runs again after each kill, on the same disk.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the history goes. By default it is kept only if the server does not pass.",
)
@click.option("--force", is_flag=True, help="Overwrite the output if it exists.")
@click.option("--seed", type=int, metavar="N", help="Fixes the workload.  [default: random]")
@click.option("--destroy-data", is_flag=True, help="Write on an export that holds data.")
@click.option(
    "--crashes",
    default=CRASHES,
    show_default=True,
    type=click.IntRange(min=0),
    metavar="N",
    help="Stop after this many kills.",
)
@click.option(
    "--seconds",
    default=SECONDS,
    show_default=True,
    type=click.FloatRange(min=0),
    callback=not_nan,
    metavar="SECONDS",
    help="Start no new round after this long.",
)
@click.option(
    "--timeout",
    default=PATIENCE,
    show_default=True,
    type=click.FloatRange(min=0, min_open=True),
    callback=not_nan,
    metavar="SECONDS",
    help="How long the server may take to start, or to answer a request.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as one line of JSON.")
def command(
    uri: str,
    serve: str,
    output: Path | None,
    force: bool,
    seed: int | None,
    destroy_data: bool,
    crashes: int,
    seconds: float,
    timeout: float,
    as_json: bool,
) -> None:
    """Test whether an NBD server honours flush and FUA.

    Starts the server, writes, kills its process group, restarts it, reads back, and checks.

    \b
    URI is nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH.
    """
    columns = ("crashes", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    )
    try:
        with progress:
            bar = progress.add_task("", total=crashes)
            outcome = probe(
                uri,
                serve,
                output,
                seed=seed,
                crashes=crashes,
                seconds=seconds,
                patience=timeout,
                destroy_data=destroy_data,
                overwrite=force,
                on_crash=lambda done: progress.update(bar, completed=done),
            )
    except SetupError as error:
        if as_json:
            click.echo(json.dumps({"uri": uri, "verdict": "error", "error": str(error)}))
        raise BadInput(str(error)) from None
    except Interrupted as interruption:
        sys.exit(128 + interruption.number)
    if as_json:
        file = outcome.history and str(outcome.history)
        extra = {"file": file, "uri": uri, "seed": outcome.seed}
        click.echo(json.dumps(report.as_json(outcome.result) | extra))
    else:
        click.echo(_text(outcome))
    sys.exit(OF_VERDICT[outcome.result.verdict])


def _text(outcome: Outcome) -> str:
    # The report's advice on an undecided check names options that the probe does not have.
    verdict, *rest = report.text(replace(outcome.result, undecided=None)).split("\n")
    why = [f"  {outcome.result.undecided.reason}"] if outcome.result.undecided else []
    return "\n".join([verdict, *why, *rest, f"  note: --seed {outcome.seed} repeats the workload"])
