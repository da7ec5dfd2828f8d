"""`durcut probe`."""

import json
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

import click

from durcut._cli import quantities, result_text
from durcut._cli.status import OF_VERDICT, BadInput, Status
from durcut.harness._nbd.errors import SetupError
from durcut.harness._probe import CRASHES, PATIENCE, SECONDS, Interrupted, Outcome, probe
from durcut.harness._probe.commands import COMMAND_SECONDS, UserCommand
from durcut.harness._probe.cycles import CYCLES, Plan, probe_cycles
from durcut.harness._probe.manual import WRITING_SECONDS, Writer
from durcut.harness._probe.read_back import read_back
from durcut.harness._probe.session import DISK_PATIENCE
from durcut.harness._probe.settings import Settings
from durcut.harness._probe.target import SCRATCH_SIZE, Target, is_uri

# The ways to run, in order of precedence, and what each takes besides -o, --force and --timeout.
_WRITING = {"seed", "destroy_data", "seconds"}
_COMMANDED = {*_WRITING, "crash_command", "command_timeout", "buffered", "size"}
_MODES = {
    "serve": {*_WRITING, "cycles", "as_json"},
    "log": {"as_json"},
    "manual": _COMMANDED,
    "crash_command": {*_COMMANDED, "recover_command", "cycles", "as_json"},
}


def _seconds(*names: str, above_zero: bool, help: str) -> Callable[[Any], Any]:
    def checked(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
        return None if value is None else quantities.not_nan(ctx, param, value)

    kind = click.FloatRange(min=0, min_open=above_zero)
    return click.option(*names, type=kind, callback=checked, metavar="SECONDS", help=help)


@click.command("probe")
@click.argument("target")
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
@click.option("--read-back", "log", metavar="LOG", help="Judge the disk by the log of --manual.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the history goes. By default it is kept only if the disk does not pass.",
)
@click.option("--force", is_flag=True, help="Overwrite the output if it exists.")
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
@_seconds(
    "--seconds",
    above_zero=False,
    help="Start no new round after this long.  "
    f"[default: {SECONDS:g} with --serve; {WRITING_SECONDS:g} with --manual]",
)
@_seconds(
    "--timeout",
    above_zero=True,
    help="How long the disk may take to appear, or to answer a request.  "
    f"[default: {DISK_PATIENCE:g}; {PATIENCE:g} with --serve]",
)
@_seconds(
    "--command-timeout",
    above_zero=True,
    help=f"How long a crash or recover command may take.  [default: {COMMAND_SECONDS:g}]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as one line of JSON.")
@click.pass_context
def command(context: click.Context, /, **options: Any) -> None:
    """Test whether a disk honours flush and FUA.

    Writes, crashes the disk, reads back, and checks. TARGET is a block device, a file, a folder
    for a scratch file, nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH. A device
    that is mounted is always refused.

    \b
    durcut probe URI --serve 'nbdkit -f ...'
    durcut probe /dev/sdX --crash-command 'pdu off 3' --recover-command 'pdu on 3'
    durcut probe FOLDER --manual | ssh HOST 'cat > run.log'    # then pull the plug
    ssh HOST cat run.log | durcut probe FOLDER --read-back -
    """
    mode, run = _mode(context), _Invocation(**options)
    try:
        if mode == "manual":
            run.write_until_crash()
        judge = {"serve": run.kill_server, "log": run.read_back, "crash_command": run.cycle}[mode]
        outcome = judge()
    except SetupError as error:
        if run.as_json:
            click.echo(json.dumps({"uri": run.target, "verdict": "error", "error": str(error)}))
        raise BadInput("\n".join(map(result_text.printable, str(error).split("\n")))) from None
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


@dataclass
class _Invocation:
    target: str
    serve: str | None
    crash_command: str | None
    recover_command: str | None
    manual: bool
    log: str | None
    output: Path | None
    force: bool
    seed: int | None
    destroy_data: bool
    buffered: bool | None
    size: int | None
    cycles: int | None
    seconds: float | None
    timeout: float | None
    command_timeout: float | None
    as_json: bool
    disks: list[Settings] = field(default_factory=list)

    def kill_server(self) -> Outcome:
        if not is_uri(self.target) and Path(self.target).exists():
            raise SetupError("--serve is for an NBD URI; crash a path with --crash-command")
        crashes = CRASHES if self.cycles is None else self.cycles
        with _progress(crashes) as on_crash:
            return probe(
                self.target,
                self.serve or "",
                self.output,
                seed=self.seed,
                crashes=crashes,
                seconds=SECONDS if self.seconds is None else self.seconds,
                patience=self.timeout or PATIENCE,
                destroy_data=self.destroy_data,
                overwrite=self.force,
                on_crash=on_crash,
            )

    def cycle(self) -> Outcome:
        cycles = CYCLES if self.cycles is None else self.cycles

        def on_crash(done: int) -> None:  # no live bar, which would draw over a command's prompt
            if sys.stderr.isatty():
                click.echo(f"cycle {done} of {cycles} read back", err=True)

        plan = Plan(
            self._command("--crash-command", self.crash_command or ""),
            self._command("--recover-command", self.recover_command)
            if self.recover_command
            else None,
            cycles=cycles,
            seconds=float("inf") if self.seconds is None else self.seconds,
            patience=self.timeout or DISK_PATIENCE,
            size=self.size,
            destroy_data=self.destroy_data,
            on_disk=self._describe,
            on_crash=on_crash,
        )
        target = Target.named(self.target, self.buffered)
        return probe_cycles(target, plan, self.output, seed=self.seed, overwrite=self.force)

    def write_until_crash(self) -> NoReturn:
        if not self.output and sys.stdout.isatty():
            raise click.UsageError(
                "the log must outlive the crash: pipe it to another machine, as in "
                "`| ssh HOST 'cat > run.log'`, or name a file on another disk with -o"
            )
        output = None if self.output == Path("-") else self.output
        then = result_text.printable(
            shlex.join(["durcut", "probe", self.target, "--read-back", str(output or "LOG")])
        )
        crash = self._command("--crash-command", self.crash_command) if self.crash_command else None
        now = "running --crash-command" if crash else "cut the power now"
        writer = Writer(
            Target.named(self.target, self.buffered),
            crash,
            seconds=WRITING_SECONDS if self.seconds is None else self.seconds,
            patience=self.timeout or DISK_PATIENCE,
            size=self.size,
            destroy_data=self.destroy_data,
            on_disk=self._describe,
            on_ready=lambda: click.echo(f"writing; {now}, and afterwards run: {then}", err=True),
        )
        down = writer.run(output, seed=self.seed, overwrite=self.force)
        why = f"the disk is down: {down}" if down else "no crash came within --seconds"
        click.echo(f"{why}\nundecided until you run: {then}", err=True)
        sys.exit(Status.UNDECIDED)

    def read_back(self) -> Outcome:
        return read_back(
            self.target,
            self.log or "",
            self.output,
            patience=self.timeout or DISK_PATIENCE,
            overwrite=self.force,
            on_disk=self._describe,
        )

    def json_of(self, outcome: Outcome) -> str:
        file = outcome.history and str(outcome.history)
        extra = {"file": file, "uri": self.target, "seed": outcome.seed}
        disks = {"disks": [asdict(settings) for settings in self.disks]}
        return json.dumps(result_text.as_json(outcome.result) | extra | disks)

    def text_of(self, outcome: Outcome) -> str:
        # The report's advice on an undecided check names options that the probe does not have.
        result = outcome.result
        warnings = tuple(map(result_text.printable, result.warnings))
        verdict, *rest = result_text.text(replace(result, undecided=None, warnings=warnings)).split(
            "\n"
        )
        why = [f"  {result.undecided.reason}"] if result.undecided else []
        notes = [f"  note: --seed {outcome.seed} repeats the workload"]
        if self.log and Path(self.target).is_dir():
            notes.append(f"  note: you may now remove {result_text.printable(self.disks[0].name)}")
        return "\n".join([verdict, *why, *rest, *notes])

    def _command(self, option: str, text: str) -> UserCommand:
        return UserCommand(option, text, self.command_timeout or COMMAND_SECONDS)

    def _describe(self, settings: Settings) -> None:
        self.disks.append(settings)
        if not self.as_json:
            click.echo("\n".join(map(result_text.printable, settings.lines())), err=self.manual)


@contextmanager
def _progress(crashes: int) -> Iterator[Callable[[int], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console  # slow to import
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("crashes", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("", total=crashes)
        yield lambda done: progress.update(bar, completed=done)
