"""`durcut cluster`."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import click

from durcut._cli import quantities
from durcut._cli.options import FOLDER, example
from durcut._cli.replicator import (
    events_option,
    log_option,
    telling,
    timeout_option,
    tuning,
    tuning_options,
)
from durcut.model._rollbaccine.runtime import cluster
from durcut.model._rollbaccine.runtime.device import Trusted
from durcut.model._rollbaccine.runtime.events import Say, event
from durcut.model._rollbaccine.runtime.operator import Operator
from durcut.model._rollbaccine.runtime.standalone import (
    NodeOptions,
    create_device,
    run_matchmaker,
    run_node,
)

_trusted = click.argument("trusted", type=FOLDER)
_matchmaker = click.option(
    "--matchmaker", required=True, metavar="HOST:PORT", help="Where the matchmaker listens."
)


@click.group(
    "cluster",
    epilog=example(
        "durcut cluster init trusted --size 1G --etcd http://127.0.0.1:2379",
        "durcut cluster matchmaker trusted --listen m:7000",
        "durcut cluster node trusted a --disk /srv/disk --listen a:7001 \\",
        "    --matchmaker m:7000 --socket disk.sock",
        "durcut cluster node trusted b --disk /srv/disk --listen b:7001 --matchmaker m:7000",
        "durcut cluster start trusted a b --matchmaker m:7000",
    ),
)
def command() -> None:
    """Run a rollback-resistant disk on several hosts. The TEE is simulated.

    Run `init` once, and copy the folder TRUSTED to each host. Then run one `matchmaker`, a `node`
    for each disk, and `start`.
    """


@command.command(
    epilog=example("durcut cluster init trusted --size 1G -f 1 --etcd http://127.0.0.1:2379")
)
@_trusted
@click.option(
    "--size", required=True, metavar="SIZE", callback=quantities.size, help="Such as 64M."
)
@click.option(
    "-f", "--f", "f", default=1, metavar="N", show_default=True, help="Failures that it survives."
)
@click.option("--etcd", required=True, metavar="URLS", help="Where the matchmaker's state goes.")
@events_option
def init(trusted: Path, size: int, f: int, etcd: str, as_json: bool) -> None:
    """Create a device: its keys, and the matchmaker's state."""
    with telling(as_json) as say:
        device = create_device(trusted, size, f, etcd)
        say(event("created", f"created device {device.id} in {trusted}", device=device.id))


@command.command(epilog=example("durcut cluster matchmaker trusted --listen m:7000"))
@_trusted
@click.option("--listen", required=True, metavar="HOST:PORT", help="Where nodes connect.")
@click.option("--etcd", default="", metavar="URLS", help="Where the device's etcd has moved to.")
@log_option
@events_option
def matchmaker(trusted: Path, listen: str, etcd: str, log: Path | None, as_json: bool) -> None:
    """Run the matchmaker, which may be restarted at any time."""
    with telling(as_json) as say:
        asyncio.run(run_matchmaker(Trusted(trusted, etcd), listen, log, say))


@command.command(
    epilog=example(
        "durcut cluster node trusted a --disk /srv/disk --listen a:7001 \\",
        "    --matchmaker m:7000 --socket disk.sock",
    )
)
@_trusted
@click.argument("name")
@click.option("--disk", required=True, type=FOLDER, metavar="FOLDER", help="Its untrusted disk.")
@click.option(
    "--listen",
    required=True,
    metavar="HOST:PORT",
    help="Where other nodes connect. Port 0 takes a free one.",
)
@_matchmaker
@click.option(
    "--socket",
    type=click.Path(path_type=Path),
    help="Where NBD clients connect. Only a node that has one can be the primary.",
)
@tuning_options
@events_option
def node(
    trusted: Path,
    name: str,
    disk: Path,
    listen: str,
    matchmaker: str,
    socket: Path | None,
    layers: int,
    replication: str | None,
    synchronous: bool,
    reads: str,
    log: Path | None,
    as_json: bool,
) -> None:
    """Run a node, which waits until `start` names it.

    Ctrl-C or SIGTERM to a member stops the whole device in order. SIGKILL is a failure.
    """
    options = NodeOptions(
        name, disk, listen, matchmaker, socket, tuning(layers, replication, synchronous, reads, log)
    )
    with telling(as_json) as say:
        asyncio.run(run_node(Trusted(trusted), options, say))


@command.command(epilog=example("durcut cluster start trusted a b --matchmaker m:7000"))
@_trusted
@click.argument("nodes", nargs=-1)
@_matchmaker
@timeout_option
@events_option
def start(
    trusted: Path, nodes: tuple[str, ...], matchmaker: str, timeout: float, as_json: bool
) -> None:
    """Start, restart, recover or fail over the device.

    NODES become its members, the first as primary. By default they are those of last time.

    Exit status 1 means that it refuses, because the data may have been rolled back.
    """
    _operate(trusted, matchmaker, as_json, lambda it, say: cluster.start(it, nodes, timeout, say))


@command.command(epilog=example("durcut cluster status trusted --matchmaker m:7000"))
@_trusted
@_matchmaker
@events_option
def status(trusted: Path, matchmaker: str, as_json: bool) -> None:
    """Show the device and each node."""
    _operate(trusted, matchmaker, as_json, cluster.status)


@command.command(epilog=example("durcut cluster stop trusted --matchmaker m:7000"))
@_trusted
@_matchmaker
@timeout_option
@events_option
def stop(trusted: Path, matchmaker: str, timeout: float, as_json: bool) -> None:
    """Stop the device in order. Its members then exit."""
    _operate(trusted, matchmaker, as_json, lambda it, say: cluster.stop(it, timeout, say))


def _operate(
    trusted: Path, matchmaker: str, as_json: bool, work: Callable[[Operator, Say], Awaitable[None]]
) -> None:
    async def run(say: Say) -> None:
        operator = Operator(Trusted(trusted), matchmaker)
        try:
            await work(operator, say)
        finally:
            await operator.close()

    with telling(as_json) as say:
        asyncio.run(run(say))
