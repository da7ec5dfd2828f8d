"""What the replicator's commands share: options, output and exit statuses."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from durcut._cli.options import (
    FOLDER,
    chosen_replication,
    json_option,
    replication_options,
    time_option,
    together,
)
from durcut._cli.status import Status
from durcut.model._rollbaccine.runtime.errors import NodeFailed, Refused, SetupError, Unreachable
from durcut.model._rollbaccine.runtime.events import Event, Say, event
from durcut.model._rollbaccine.runtime.host import MAX_LAYERS, Tuning

_ENDINGS = {
    Refused: ("refused", "Refused", Status.VIOLATION),
    NodeFailed: ("failed", "Failed", Status.VIOLATION),
    SetupError: ("error", "Error", Status.ERROR),
    Unreachable: ("undecided", "Undecided", Status.UNDECIDED),
}

events_option = json_option("event")
timeout_option = time_option(
    "--timeout", default="10m", help="After this long, exit with status 3. What has begun goes on."
)
log_option = click.option(
    "--log", type=FOLDER, metavar="FOLDER", help="Write protocol logs there, for `durcut conform`."
)


tuning_options = together(
    click.option(
        "--layers",
        default=0,
        type=click.IntRange(0, MAX_LAYERS),
        metavar="N",
        help="Merkle layers to keep on disk, in place of memory.",
    ),
    replication_options("Whether every write is treated as FUA.  [default: asynchronous]"),
    click.option(
        "--reads",
        default="fenced",
        show_default=True,
        type=click.Choice(["fenced", "local"]),
        help="A local read does not ask the backups whether the primary has been deposed.",
    ),
    log_option,
)


def tuning(
    layers: int, replication: str | None, synchronous: bool, reads: str, log: Path | None
) -> Tuning:
    synchronous = chosen_replication(replication, synchronous) == "synchronous"
    return Tuning(layers, synchronous, reads == "fenced", str(log.absolute()) if log else "")


@contextmanager
def telling(as_json: bool) -> Iterator[Say]:
    """Prints events, and turns the runtime's errors into the exit status."""

    def say(told: Event) -> None:
        line = json.dumps(told) if as_json else told["message"]
        # A closed terminal must not take the disk from its clients, or cut short the orderly stop.
        with suppress(OSError):
            os.write(sys.stdout.fileno(), os.fsencode(line + "\n"))

    try:
        yield say
    except (NodeFailed, Refused, SetupError, Unreachable) as error:
        kind, heading, status = _ENDINGS[type(error)]
        if as_json:
            say(event(kind, str(error)))
        with suppress(OSError):
            click.echo(f"{heading}: {error}", err=True)
        sys.exit(status)
