"""`durcut replay`."""

import json
import os
import sys
from pathlib import Path

import click

from durcut._cli import write_logs
from durcut._cli.losses import parse_losses
from durcut._cli.options import FILE, example, force_option, json_option
from durcut._cli.outputs import would_overwrite
from durcut._cli.status import BadInput, Status
from durcut.checker._words import count, printable
from durcut.harness._cuts.log import DISCARD, FLUSH, FUA, Entry, Log
from durcut.harness._cuts.order import order_warnings
from durcut.harness._cuts.replay import replay


@click.command(
    epilog=example(
        "durcut replay log.img --list", "durcut replay log.img --size 1G --mark mkfs -o disk.img"
    )
)
@click.argument("file", metavar="LOG", type=FILE)
@click.option("-o", "--output", metavar="IMAGE", type=FILE, help="The raw image to write.")
@write_logs.size_option
@write_logs.base_option
@click.option("--mark", metavar="NAME", help="Stop at this mark.")
@click.option(
    "--entry", metavar="N", type=click.IntRange(0), help="Stop after this entry. The first is 1."
)
@click.option(
    "--lose",
    metavar="N[:BLOCK-BLOCK],...",
    multiple=True,
    help="Leave out these writes, or these blocks of them.",
)
@force_option
@click.option("--list", "lists", is_flag=True, help="Print the entries, and write no image.")
@json_option("image or entry")
def command(
    file: str,
    output: str | None,
    size: int | None,
    base: str | None,
    mark: str | None,
    entry: int | None,
    lose: tuple[str, ...],
    force: bool,
    lists: bool,
    as_json: bool,
) -> None:
    """Rebuild a disk from a log of its writes.

    LOG is from dm-log-writes or QEMU's blklogwrites, plain or compressed.
    """
    if mark is not None and entry is not None:
        raise click.UsageError("give --mark or --entry, not both")
    if lists == (output is not None):
        raise click.UsageError("give either -o IMAGE or --list")
    target = None if output is None else _target(output, force, file, base)
    with write_logs.open_log(file, base) as log:
        end, warnings = _end(log, mark, entry)
        if target is None:
            for each in log.entries[:end]:
                text = f"{each.number:>{len(str(end))}}  {_describe(log, each)}"
                click.echo(json.dumps(_entry_json(log, each)) if as_json else text)
        else:
            lost = [*parse_losses(log, end, lose)]
            disk_size = log.disk_size(size)
            try:
                replay(log, target, disk_size, end, lost)
            except OSError as error:
                raise BadInput(f"cannot write {printable(str(output))}: {error.strerror}") from None
            warnings += write_logs.size_warnings(log, size) + order_warnings(log)
            applied = f"{end:,} of {len(log.entries):,} entries"
            text = f"{printable(str(output))}: {count(disk_size, 'byte')}, from {applied}"
            told: dict[str, object] = {"file": file, "output": output, "bytes": disk_size}
            told |= {
                "entries": end,
                "of_entries": len(log.entries),
                "warnings": log.warnings + warnings,
            }
            click.echo(json.dumps(told) if as_json else text)
        for warning in log.warnings + warnings:
            click.echo(f"warning: {warning}", err=True)
        if log.truncated and mark is None and entry is None:
            sys.exit(Status.UNDECIDED)


def _target(output: str, force: bool, *inputs: str | None) -> Path:
    if output in ("", "-"):
        raise click.UsageError("-o needs the name of a file")
    target = Path(os.path.realpath(output))
    if would_overwrite(output, inputs):
        raise click.UsageError("-o names an input, and would overwrite it")
    if os.path.exists(output) and not target.is_file():
        raise BadInput(f"{printable(output)} is not a regular file")
    if target.exists() and not force:
        raise BadInput(f"{printable(output)} exists; --force overwrites it")
    return target


def _end(log: Log, mark: str | None, entry: int | None) -> tuple[int, list[str]]:
    if mark is None:
        return len(log.entries) if entry is None else log.numbered(entry), []
    first, *others = log.marked(mark)
    again = f"the mark occurs {len(others) + 1} times, and this is the first; see --list"
    return first, [again] if others else []


def _describe(log: Log, entry: Entry) -> str:
    if entry.mark is not None:
        return f"mark {write_logs.quoted(entry.mark)}"
    steps = ["flush"] if entry.flags & FLUSH else []
    if entry.writes:
        verb = "discard" if entry.flags & DISCARD else "write"
        blocks = write_logs.span("block", entry.start, entry.end, log.sector)
        steps.append(f"{verb} {blocks}{', FUA' if entry.flags & FUA else ''}")
    return ", then ".join(steps) or "write nothing"


def _entry_json(log: Log, entry: Entry) -> dict[str, object]:
    first, end = entry.start // log.sector, entry.end // log.sector
    names = {FLUSH: "flush", FUA: "fua", DISCARD: "discard"}
    return {
        "entry": entry.number,
        "mark": entry.mark,
        "flags": [name for flag, name in names.items() if entry.flags & flag],
        "block": first if entry.writes else None,
        "count": end - first if entry.writes else 0,
        "block_size": log.sector,
    }
