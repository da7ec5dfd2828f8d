"""`durcut ctl`."""

import re
from pathlib import Path

import click

from durcut._cli.completion import among
from durcut._cli.options import FOLDER, example
from durcut._cli.replicator import events_option, telling, timeout_option
from durcut.model._rollbaccine.runtime.control import Command, Verb, send
from durcut.model._rollbaccine.runtime.events import counted, event
from durcut.model._rollbaccine.runtime.tampering import Attacker

_folder = click.argument("folder", metavar="FOLDER", type=FOLDER)
_ROLES = among(lambda _: ("primary", "backup", "matchmaker"))
_name = click.option(
    "--name", default="last", metavar="NAME", show_default=True, help="Of the snapshot."
)


def _blocks(ctx: click.Context, param: click.Parameter, text: str | None) -> range | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    if not match or not (blocks := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise click.BadParameter(f"{text!r} is not a block or a range of them, such as 7 or 0-15")
    return blocks


@click.group(
    "ctl",
    epilog=example(
        "durcut ctl snapshot device primary",
        "durcut ctl crash device primary",
        "durcut ctl rollback device primary",
        "durcut ctl recover device",
    ),
)
def command() -> None:
    """Watch, break and recover what `durcut serve FOLDER` runs.

    A NODE is primary, backup, the letter of a disk, or matchmaker.
    """


@command.command(epilog=example("durcut ctl status device"))
@_folder
@events_option
def status(folder: Path, as_json: bool) -> None:
    """Show each process, and how far it has come."""
    with telling(as_json) as say:
        send(folder, Command("status"), say)


def _add_fault(verb: Verb, summary: str, needs_node: bool = True) -> None:
    @command.command(verb, help=summary, epilog=example(f"durcut ctl {verb} device primary"))
    @_folder
    @click.argument("nodes", nargs=-1, required=needs_node, shell_complete=_ROLES)
    @events_option
    def _(folder: Path, nodes: tuple[str, ...], as_json: bool) -> None:
        with telling(as_json) as say:
            send(folder, Command(verb, nodes), say)


def _add_recovery(verb: Verb, summary: str) -> None:
    @command.command(verb, help=summary, epilog=example(f"durcut ctl {verb} device"))
    @_folder
    @timeout_option
    @click.option("--no-wait", is_flag=True, help="Only start it.")
    @events_option
    def _(folder: Path, timeout: float, no_wait: bool, as_json: bool) -> None:
        with telling(as_json) as say:
            send(folder, Command(verb, seconds=0 if no_wait else timeout), say)


_add_fault("crash", "Kill nodes. Nothing is replaced until `recover`.")
_add_fault("pause", "Freeze nodes, with SIGSTOP.")
_add_fault("resume", "Undo `pause`, by default for all.", needs_node=False)
_add_fault("partition", "Cut nodes off from all but their clients.")
_add_fault("heal", "Undo `partition`, by default for all.", needs_node=False)
_add_recovery("recover", "Start a new node on the disk of each that is down.")
_add_recovery("failover", "Start a second primary, on a spare disk, while the first lives.")


@command.command(epilog=example("durcut ctl snapshot device primary --name before"))
@_folder
@click.argument("nodes", nargs=-1, shell_complete=_ROLES)
@_name
@events_option
def snapshot(folder: Path, nodes: tuple[str, ...], name: str, as_json: bool) -> None:
    """Copy the disks of nodes, by default of all."""
    with telling(as_json) as say:
        attacker = Attacker(folder)
        for disk in attacker.disks(nodes):
            path = attacker.snapshot(disk, name)
            say(event("snapshot", f"copied disk {disk} to {path}", disk=disk, path=str(path)))


@command.command(epilog=example("durcut ctl rollback device primary --name before --blocks 0-15"))
@_folder
@click.argument("nodes", nargs=-1, required=True, shell_complete=_ROLES)
@_name
@click.option("--blocks", callback=_blocks, metavar="FIRST-LAST", help="Only these 4 KiB blocks.")
@events_option
def rollback(
    folder: Path, nodes: tuple[str, ...], name: str, blocks: range | None, as_json: bool
) -> None:
    """Overwrite the disks of nodes with a snapshot, running or not."""
    with telling(as_json) as say:
        attacker = Attacker(folder)
        for disk in attacker.disks(nodes):
            attacker.roll_back(disk, name, blocks)
            say(event("rollback", f"rolled disk {disk} back to {name!r}", disk=disk))


@command.command(epilog=example("durcut ctl corrupt device backup --blocks 7"))
@_folder
@click.argument("nodes", nargs=-1, required=True, shell_complete=_ROLES)
@click.option(
    "--blocks", required=True, callback=_blocks, metavar="FIRST-LAST", help="Blocks of 4 KiB."
)
@events_option
def corrupt(folder: Path, nodes: tuple[str, ...], blocks: range, as_json: bool) -> None:
    """Overwrite pages on the disks of nodes with random bytes."""
    with telling(as_json) as say:
        attacker = Attacker(folder)
        for disk in attacker.disks(nodes):
            attacker.corrupt(disk, blocks)
            pages = counted(len(blocks), "page")
            say(event("corrupt", f"damaged {pages} of disk {disk}", disk=disk))
