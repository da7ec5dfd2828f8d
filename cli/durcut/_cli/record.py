"""`durcut record`."""

import json
import math
from dataclasses import asdict
from pathlib import Path

import click

from durcut._cli import quantities
from durcut._cli.options import example, force_option, json_option, time_option
from durcut._cli.status import BadInput
from durcut._cli.trusted_store import if_exists, open_store, say, store_options
from durcut.harness._nbd.errors import SetupError
from durcut.harness._record.recorder import record


@click.command(
    "record",
    epilog=example(
        "durcut record --listen 'nbd+unix:///?socket=front.sock' \\",
        "    --upstream 'nbd+unix:///?socket=disk.sock' -o history.jsonl",
    ),
)
@click.option("--listen", required=True, metavar="URI", help="Where clients connect.")
@click.option("--upstream", required=True, metavar="URI", help="The server under test.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Where the history goes.",
)
@force_option
@store_options(required=False)
@click.option("--append", is_flag=True, help="Continue the output, if it passes its audit.")
@click.option(
    "--block-size",
    default="512",
    show_default=True,
    callback=quantities.byte_count,
    metavar="SIZE",
    help="The unit that the server never tears.",
)
@time_option(
    "--wait",
    default="5",
    zero=True,
    most=math.inf,
    help="How long to wait for a server that is down, at the start and for each client.",
)
@json_option()
def command(
    listen: str,
    upstream: str,
    output: Path,
    force: bool,
    trusted_store: str | None,
    etcd: str | None,
    append: bool,
    block_size: int,
    wait: float,
    as_json: bool,
) -> None:
    """Record the history of an NBD server, as a proxy in front of it.

    Runs until Ctrl-C or SIGTERM, and logs a crash each time that the server goes away.
    With --trusted-store, `durcut audit` can later show that the history was not tampered with.

    \b
    A URI is nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH.
    """
    if etcd is not None and trusted_store is None:
        raise click.UsageError("--etcd needs --trusted-store, to name the history there")
    store = None if trusted_store is None else open_store(trusted_store, etcd)
    mode = if_exists(force=force, append=append)
    try:
        summary = record(
            listen,
            upstream,
            output,
            block_size=block_size,
            wait=wait,
            if_exists=mode,
            store=store,
            say=say,
        )
    except SetupError as error:
        raise BadInput(str(error)) from None
    if as_json:
        click.echo(json.dumps({"file": str(output), **asdict(summary)}))
    else:
        say(f"{output}: " + ", ".join(f"{what} {n}" for what, n in asdict(summary).items()))
