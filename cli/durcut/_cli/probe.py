"""`durcut probe`."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import click

from durcut._cli import quantities, result_text
from durcut._cli.options import FILE, example, force_option, json_option, time_option
from durcut._cli.probe_run import Invocation
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.harness._nbd.errors import SetupError
from durcut.harness._probe import CRASHES, PATIENCE, SECONDS, Interrupted
from durcut.harness._probe.commands import COMMAND_SECONDS
from durcut.harness._probe.cycles import CYCLES
from durcut.harness._probe.manual import WRITING_SECONDS
from durcut.harness._probe.session import DISK_PATIENCE
from durcut.harness._probe.target import SCRATCH_SIZE

# The ways to run, in order of precedence, and what each takes besides -o, --force and --timeout.
_WRITING = {"seed", "destroy_data", "seconds"}
_COMMANDED = {*_WRITING, "crash_command", "command_timeout", "buffered", "size"}
_MODES = {
    "serve": {*_WRITING, "cycles", "as_json"},
    "log": {"as_json"},
    "manual": _COMMANDED,
    "crash_command": {*_COMMANDED, "recover_command", "cycles", "as_json"},
}


@click.command(
    "probe",
    epilog=example(
        "durcut probe 'nbd+unix:///?socket=d.sock' --serve 'nbdkit -f -U d.sock file d.img'",
        "durcut probe /dev/sdX --crash-command 'pdu off 3' --recover-command 'pdu on 3'",
        "durcut probe /mnt --manual | ssh HOST 'cat > run.log'    # then pull the plug",
        "ssh HOST cat run.log | durcut probe /mnt --read-back -",
    ),
)
@click.argument("target", type=FILE)
@click.option(
    "--serve",
    metavar="COMMAND",
    help="A shell command that serves the URI. It runs again after each kill, on the same disk.",
)
@click.option(
    "--crash-command",
    metavar="COMMAND",
    help="A shell command that crashes the disk. It must not return before the crash.",
)
@click.option(
    "--recover-command",
    metavar="COMMAND",
    help="Brings the disk back. Its last line of output may name the one that takes over.",
)
@click.option(
    "--manual",
    is_flag=True,
    help="Write until the power goes, and stream the log to standard output or -o.",
)
@click.option(
    "--read-back", "log", metavar="LOG", type=FILE, help="Judge the disk by the log of --manual."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the history goes. By default it is kept only if the disk does not pass.",
)
@force_option
@click.option("--seed", type=int, metavar="N", help="Fixes the workload.  [default: random]")
@click.option("--destroy-data", is_flag=True, help="Write on a disk that holds data.")
@click.option(
    "--buffered/--direct",
    default=None,
    help="Buffered writes and fsync, or O_DIRECT.  [default: buffered in a folder, else direct]",
)
@click.option(
    "--size",
    callback=quantities.size,
    metavar="SIZE",
    help=f"Of the scratch file in a folder.  [default: {SCRATCH_SIZE >> 20}M]",
)
@click.option(
    "--cycles",
    "--crashes",
    "cycles",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Stop after this many crashes.  [default: {CYCLES}; {CRASHES} with --serve]",
)
@time_option(
    "--duration",
    "--seconds",
    "seconds",
    zero=True,
    most=math.inf,
    help="Start no new round after this long.  "
    f"[default: {SECONDS:g} with --serve; {WRITING_SECONDS:g} with --manual]",
)
@time_option(
    "--timeout",
    most=math.inf,
    help="How long the disk may take to appear, or to answer a request.  "
    f"[default: {DISK_PATIENCE:g}; {PATIENCE:g} with --serve]",
)
@time_option(
    "--command-timeout",
    most=math.inf,
    help=f"How long a crash or recover command may take.  [default: {COMMAND_SECONDS:g}]",
)
@json_option()
@click.pass_context
def command(context: click.Context, /, **options: Any) -> None:
    """Test whether a disk honours flush and FUA.

    Writes, crashes the disk, reads back, and checks. TARGET is a block device, a file, a folder
    for a scratch file, nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH. A device
    that is mounted is always refused.
    """
    mode, run = _mode(context), Invocation(**options)
    try:
        if mode == "manual":
            run.write_until_crash()
        judge = {"serve": run.kill_server, "log": run.read_back, "crash_command": run.cycle}[mode]
        outcome = judge()
    except SetupError as error:
        if run.as_json:
            click.echo(json.dumps({"uri": run.target, "verdict": "error", "error": str(error)}))
        raise BadInput(result_text.printable_lines(str(error))) from None
    except Interrupted as interruption:
        sys.exit(128 + interruption.number)
    click.echo(run.json_of(outcome) if run.as_json else run.text_of(outcome))
    sys.exit(OF_VERDICT[outcome.result.verdict])


def _mode(context: click.Context) -> str:
    """An option that would have no effect is an error."""
    given = {
        str(param.name): "/".join((*param.opts, *param.secondary_opts))
        for param in context.command.params
        if context.get_parameter_source(str(param.name)) != click.core.ParameterSource.DEFAULT
    }
    mode = next((mode for mode in _MODES if mode in given), None)
    if not mode:
        raise click.UsageError(
            "say how the disk is to crash: --serve, --crash-command or --manual (then --read-back)"
        )
    for name, spelling in given.items():
        if name not in {mode, "target", "output", "force", "timeout", *_MODES[mode]}:
            raise click.UsageError(f"{spelling} does not go with {given[mode]}")
    for name in ("crash_command", "recover_command"):
        if name in given and not context.params[name].strip():
            raise click.UsageError(f"{given[name]} is empty")
    return mode
