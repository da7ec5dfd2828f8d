"""Each way to run `durcut probe`, and its verdict as text and as JSON."""

import json
import shlex
import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import click

from durcut._cli import result_text
from durcut._cli.progress import bar
from durcut._cli.status import Status
from durcut.harness._nbd.errors import SetupError
from durcut.harness._probe import CRASHES, PATIENCE, SECONDS, Outcome, probe
from durcut.harness._probe.commands import COMMAND_SECONDS, UserCommand
from durcut.harness._probe.cycles import CYCLES, Plan, probe_cycles
from durcut.harness._probe.manual import WRITING_SECONDS, Writer
from durcut.harness._probe.read_back import read_back
from durcut.harness._probe.session import DISK_PATIENCE
from durcut.harness._probe.settings import Settings
from durcut.harness._probe.target import Target, is_uri


@dataclass
class Invocation:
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
        with bar() as show:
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
                on_crash=lambda done: show(f"crash {done:,} of {crashes:,}", done, crashes),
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
        why = f"the disk is down: {down}" if down else "no crash came within --duration"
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
