"""`durcut vm`."""

import asyncio
import json
import secrets
import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from durcut._cli import vm_report
from durcut._cli.guest_options import (
    as_typed,
    chosen,
    disk_options,
    fault_option,
    scenario_argument,
)
from durcut._cli.options import FOLDER, example, json_option
from durcut._cli.result_text import printable, printable_lines
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.harness._nbd.errors import SetupError
from durcut.harness._tools.signals import Interrupted, until_signal
from durcut.harness._vm import faults, scenario_file
from durcut.harness._vm.guest import prepare
from durcut.harness._vm.outcome import Outcome
from durcut.harness._vm.run import FILES, run
from durcut.harness._vm.scenario import Scenario


def _list(as_json: bool) -> None:
    files = scenario_file.bundled()
    for name, file in files.items():
        about = scenario_file.load(file).description
        told = {"scenario": name, "description": about, "file": str(file)}
        click.echo(json.dumps(told) if as_json else f"{name:{max(map(len, files))}}  {about}")
    if not as_json:
        click.echo(f"\nTo change one, copy it from {file.parent}")


@click.command(
    "vm",
    epilog="\n".join(
        [
            f"\b\nA fault is {faults.FORM}:",
            *(f"  {kind:22} {meaning}" for kind, meaning in faults.KINDS.items()),
            "",
            example(
                "durcut vm sqlite", "durcut vm sqlite --target plain --fault 'rollback at flush 20'"
            ),
        ]
    ),
)
@scenario_argument(required=False)
@click.option("--list", "listing", is_flag=True, help="List the bundled scenarios.")
@disk_options
@fault_option
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Places the faults.  [default: random]"
)
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    metavar="FOLDER",
    help="For the history and the console log. By default they are kept only if it does not pass.",
)
@click.option("--force", is_flag=True, help="Overwrite an earlier run's files there.")
@json_option()
def command(
    name: str | None,
    listing: bool,
    seed: int | None,
    output: Path | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run Linux and an application on a disk, under faults.

    SCENARIO is a file, or the name of a bundled one. There are two verdicts: the checker's on the
    block history, and the application's on what it had acknowledged.
    """
    if listing:
        return _list(as_json)
    if name is None:
        raise click.UsageError("Missing argument 'SCENARIO'; --list names the bundled ones.")
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    try:
        scenario = chosen(scenario_file.load(scenario_file.find(name)), **options)
        outcome = _run(scenario, seed, output, force)
    except SetupError as error:
        if as_json:
            click.echo(json.dumps({"scenario": name, "verdict": "error", "error": str(error)}))
        raise BadInput(printable_lines(str(error))) from None
    except Interrupted as interruption:
        sys.exit(128 + interruption.number)
    again = f"durcut vm {shlex.quote(name)} {as_typed({'seed': seed, **options})}"
    if as_json:
        click.echo(json.dumps(vm_report.as_json(name, outcome, again)))
    else:
        click.echo(printable_lines("\n".join(vm_report.lines(scenario, outcome, again))))
    sys.exit(OF_VERDICT[outcome.verdict])


def _run(scenario: Scenario, seed: int, output: Path | None, force: bool) -> Outcome:
    if output:
        output.mkdir(parents=True, exist_ok=True)
        if not force and (taken := [name for name in FILES if (output / name).exists()]):
            raise SetupError(f"{output / taken[0]} exists; choose another folder, or pass --force")
    saved = prepare(scenario.machine, lambda step: click.echo(step, err=True))
    folder = output or Path(tempfile.mkdtemp(prefix="durcut-vm-"))
    for name in FILES:
        (folder / name).unlink(missing_ok=True)

    def show(step: str) -> None:
        if sys.stderr.isatty():  # with NO_COLOR, Click would strip the code that clears the line
            click.echo(f"\r\x1b[K{printable(step)[:79]}\r", err=True, nl=False, color=True)

    keep = bool(output)
    try:
        show("setting up")
        outcome = asyncio.run(until_signal(run(scenario, saved, seed, folder, show)))
        keep = keep or outcome.verdict != "holds"
    finally:
        show("")
        if not keep:
            shutil.rmtree(folder)
    return outcome if keep else replace(outcome, folder=None)
