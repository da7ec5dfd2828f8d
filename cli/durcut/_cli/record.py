"""`durcut record`."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import click

from durcut._cli.quantities import not_nan
from durcut._cli.status import BadInput
from durcut.harness._nbd.errors import SetupError
from durcut.harness._record import record


def _say(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not take the disk from its clients
        click.echo(message, err=True)


@click.command("record")
@click.option("--listen", required=True, metavar="URI", help="Where clients connect.")
@click.option("--upstream", required=True, metavar="URI", help="The server under test.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Where the history goes.",
)
@click.option("--force", is_flag=True, help="Overwrite the output if it exists.")
@click.option(
    "--block-size",
    default=512,
    show_default=True,
    metavar="BYTES",
    help="The unit that the server never tears.",
)
@click.option(
    "--wait",
    default=5.0,
    show_default=True,
    type=click.FloatRange(min=0),
    callback=not_nan,
    metavar="SECONDS",
    help="How long to wait for a server that is down, at the start and for each client.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a summary as JSON at the end.")
def command(
    listen: str,
    upstream: str,
    output: Path,
    force: bool,
    block_size: int,
    wait: float,
    as_json: bool,
) -> None:
    """Record the history of an NBD server, as a proxy in front of it.

    Runs until Ctrl-C or SIGTERM, and logs a crash each time that the server goes away.

    \b
    A URI is nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH.
    """
    try:
        summary = record(
            listen, upstream, output, block_size=block_size, wait=wait, overwrite=force, say=_say
        )
    except SetupError as error:
        raise BadInput(str(error)) from None
    if as_json:
        click.echo(json.dumps({"file": str(output), **asdict(summary)}))
    else:
        _say(f"{output}: " + ", ".join(f"{what} {n}" for what, n in asdict(summary).items()))
