"""`durcut cuts`."""

import json
import sys

import click

from durcut._cli import cuts_report, quantities, write_logs
from durcut._cli.options import FILE, example, json_option, time_option
from durcut._cli.progress import progress
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.checker._words import printable
from durcut.harness._cuts.disk import CHUNK
from durcut.harness._cuts.explore import Plan, explore
from durcut.harness._cuts.log import Log
from durcut.harness._cuts.order import order_warnings
from durcut.harness._cuts.shell import CannotRun, shell_judge


@click.command(
    epilog=example(
        "durcut cuts log.img --size 1G --from mkfs --atomic 4K \\",
        "    --run 'e2fsck -p -E journal_only {} && e2fsck -fn {}'",
    )
)
@click.argument("file", metavar="LOG", type=FILE)
@click.option(
    "--run",
    metavar="COMMAND",
    required=True,
    help="A shell command that exits with 0 if the image {} is sound.",
)
@write_logs.size_option
@write_logs.base_option
@click.option("--from", "since", metavar="MARK", help="Crash only after this mark, or entry.")
@click.option("--to", "until", metavar="MARK", help="Crash no later than this mark, or entry.")
@click.option(
    "--sample",
    "--limit",
    "limit",
    metavar="N",
    type=click.IntRange(1, 1_000_000),
    default=500,
    help="Try all images if there are no more than this, or else this many. [default: 500]",
)
@click.option(
    "--seed", metavar="N", type=click.IntRange(0), default=0, help="Picks the sample. [default: 0]"
)
@click.option(
    "--atomic",
    metavar="SIZE",
    callback=quantities.byte_count,
    help="Tear writes only at multiples of this. [default: the log's sector size]",
)
@time_option("--timeout", default="60", help="Time for one run of the command.")
@click.option("--keep-going", is_flag=True, help="Go on after the first failure, and count them.")
@json_option()
def command(
    file: str,
    run: str,
    size: int | None,
    base: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    seed: int,
    atomic: int | None,
    timeout: float,
    keep_going: bool,
    as_json: bool,
) -> None:
    """Run a command on the disks that a crash could leave.

    LOG is from dm-log-writes or QEMU's blklogwrites. COMMAND gets a writable copy of each image as
    {}, and the last mark before the crash as $DURCUT_MARK. A failure is shrunk to the few writes
    whose loss causes it.
    """
    if not run.strip():
        raise click.UsageError("--run is empty, and would pass every image")
    with write_logs.open_log(file, base) as log:
        start = 0 if since is None else _point(log, since)[0]
        stop = len(log.entries) if until is None else _point(log, until)[-1]
        if start > stop:
            raise click.UsageError(f"--from is entry {start}, which is after --to, entry {stop}")
        plan = Plan(log.disk_size(size), _atom(log, atomic), start, stop, limit, seed, keep_going)
        warnings = log.warnings + write_logs.size_warnings(log, size) + order_warnings(log)
        if "{}" not in run and "DURCUT_IMAGE" not in run:
            warnings.append("the command has no {}, so it sees the image only as $DURCUT_IMAGE")
        try:
            with progress(file) as update:
                found = explore(log, plan, shell_judge(run, timeout), update)
        except CannotRun as error:
            raise BadInput(f"the command cannot be run: {printable(str(error))}") from None
        if found.never_passes:
            warnings.append(
                "the command passed no image, not even the disk with every write on it, so "
                "the fault may be in the command, or in --base or --size"
            )
        report = cuts_report.Report(log, plan, found, warnings, needs_whole_log=until is None)
        click.echo(json.dumps(report.as_json()) if as_json else report.text())
        sys.exit(OF_VERDICT[report.verdict])


def _point(log: Log, name: str) -> list[int]:
    is_number = name.isascii() and name.isdigit() and len(name) < 20
    if is_number and not any(entry.mark == name for entry in log.entries):
        return [log.numbered(int(name))]
    return log.marked(name)


def _atom(log: Log, given: int | None) -> int:
    if given is not None and (given.bit_count() != 1 or not log.sector <= given <= CHUNK):
        raise click.UsageError(f"--atomic must be a power of two from {log.sector} to 64K")
    return given or log.sector
