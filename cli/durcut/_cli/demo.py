"""`durcut demo`."""

import sys
import tempfile
from pathlib import Path

import click

from durcut._cli.options import example
from durcut._cli.replicator import events_option, telling
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import Status
from durcut.model._rollbaccine.runtime.demo import play


@click.command("demo", epilog=example("durcut demo"))
@events_option
def command(as_json: bool) -> None:
    """Play a rollback attack on a password counter, against three disks.

    It succeeds on a plain disk, is detected with f = 0, and is survived with f = 1. Any other
    outcome is exit status 1. The nodes are real processes, in a temporary folder.
    """
    exit_on_signals()
    with telling(as_json) as say, tempfile.TemporaryDirectory(prefix="durcut-") as folder:
        as_expected = play(Path(folder), say)
    sys.exit(Status.OK if as_expected else Status.VIOLATION)
