"""`durcut serve`."""

import asyncio
from pathlib import Path

import click

from durcut._cli import quantities
from durcut._cli.options import FILE, FOLDER, example
from durcut._cli.replicator import events_option, telling, tuning, tuning_options
from durcut.model._rollbaccine.runtime.supervisor import Options, serve


@click.command("serve", epilog=example("durcut serve device --size 64M --socket disk.sock"))
@click.argument("folder", metavar="FOLDER", type=FOLDER)
@click.option(
    "--socket", required=True, metavar="PATH", type=FILE, help="Where NBD clients connect."
)
@click.option(
    "--size", metavar="SIZE", callback=quantities.size, help="Of a new device, such as 64M."
)
@click.option(
    "-f",
    "--f",
    "f",
    type=int,
    metavar="N",
    help="Failures that a new device survives.  [default: 1]",
)
@click.option(
    "--nodes", type=int, metavar="N", help="From f+1 to 2f+1.  [default: as last time, or f+1]"
)
@tuning_options
@click.option("--etcd", default="", metavar="URLS", help="Keep the matchmaker's state in etcd.")
@click.option(
    "--auto-recover/--no-auto-recover",
    default=True,
    help="Replace a process that fails, without waiting for `durcut ctl recover`.  [default: yes]",
)
@events_option
def command(
    folder: Path,
    socket: str,
    size: int | None,
    f: int | None,
    nodes: int | None,
    layers: int,
    replication: str | None,
    synchronous: bool,
    reads: str,
    log: Path | None,
    etcd: str,
    auto_recover: bool,
    as_json: bool,
) -> None:
    """Serve a rollback-resistant disk over NBD. The TEE is simulated.

    Starts a matchmaker, a primary and its backups, with their disks and keys in FOLDER. Ctrl-C or
    SIGTERM stops them in order, and the same command then serves the same data again.

    Exit status 1 means that it refuses to serve, because the data may have been rolled back.
    """
    options = Options(
        socket,
        size,
        f,
        nodes,
        etcd,
        auto_recover,
        tuning(layers, replication, synchronous, reads, log),
    )
    with telling(as_json) as say:
        asyncio.run(serve(folder, options, say))
