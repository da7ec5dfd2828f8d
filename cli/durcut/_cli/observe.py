"""`durcut observe`."""

import json
from pathlib import Path

import click

from durcut._cli.options import example, force_option, json_option, time_option
from durcut._cli.status import BadInput
from durcut._cli.trusted_store import if_exists, open_store, say, store_options
from durcut.model._dog.proxy import Proxy, Settings
from durcut.model.dog import ObserverError, Trace

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(
    "observe",
    context_settings={"show_default": True},
    epilog=example(
        "durcut observe --listen 127.0.0.1:8443 --upstream http://127.0.0.1:8000 \\",
        "    --cert cert.pem --key key.pem -o web.jsonl --trusted-store /safe/web.store",
    ),
)
@click.option("--listen", required=True, metavar="HOST:PORT", help="Where HTTPS clients connect.")
@click.option("--upstream", required=True, metavar="URL", help="The server: http://HOST[:PORT].")
@click.option("--cert", required=True, type=_INPUT, help="The certificate chain, in PEM.")
@click.option("--key", type=_INPUT, help="Its private key, unless that is in the same file.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Where the trace goes.",
)
@store_options(required=True)
@force_option
@click.option("--append", is_flag=True, help="Continue the output, if it passes its audit.")
@click.option(
    "--connections",
    default=Settings.connections,
    type=click.IntRange(min=1),
    metavar="N",
    help="The most clients at once. Others wait.",
)
@time_option(
    "--timeout",
    default=f"{Settings.timeout:g}",
    most=1e6,
    help="How long a connection may be silent.",
)
@json_option()
def command(
    listen: str,
    upstream: str,
    cert: Path,
    key: Path | None,
    output: Path,
    trusted_store: str,
    etcd: str | None,
    force: bool,
    append: bool,
    connections: int,
    timeout: float,
    as_json: bool,
) -> None:
    """Record an HTTP server's traffic for audit, as a TLS proxy.

    No byte of a request or a response is passed on before its hash is in the trusted store.
    Runs until Ctrl-C or SIGTERM. `durcut audit` checks the trace.
    """
    store, mode = open_store(trusted_store, etcd), if_exists(force=force, append=append)
    try:
        proxy = Proxy(Settings(listen, upstream, cert, key, connections, timeout), say)
        # The trace holds the clients' cookies and passwords.
        with Trace(output, store, if_exists=mode, permissions=0o600) as trace:
            proxy.run(trace)
    except ObserverError as error:
        raise BadInput(str(error)) from None
    if as_json:
        click.echo(json.dumps({"file": str(output), "lines": trace.committed}))
    else:
        say(f"{output}: lines {trace.committed}")
