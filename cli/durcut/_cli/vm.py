"""`durcut vm`."""

import asyncio
import json
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from durcut._cli import result_text
from durcut._cli.guest_options import as_typed, chosen, disk_options, fault_option, printable_lines
from durcut._cli.result_text import printable
from durcut._cli.status import BadInput, Status
from durcut.harness._nbd.errors import SetupError
from durcut.harness._tools.signals import Interrupted, until_signal
from durcut.harness._vm import faults, scenario_file
from durcut.harness._vm.guest import prepare
from durcut.harness._vm.outcome import Outcome
from durcut.harness._vm.run import FILES, run
from durcut.harness._vm.scenario import Scenario

_STATUS = {
    "holds": Status.OK,
    "violation": Status.VIOLATION,
    "refused": Status.VIOLATION,
    "undecided": Status.UNDECIDED,
}


def _list(ctx: click.Context, param: click.Parameter, wanted: bool) -> None:
    if wanted:
        files = scenario_file.bundled()
        for name, file in files.items():
            click.echo(f"{name:{max(map(len, files))}}  {scenario_file.load(file).description}")
        click.echo(f"\nTo change one, copy it from {file.parent}")
        ctx.exit()


@click.command(
    "vm",
    epilog="\n".join(
        [
            f"\b\nA fault is {faults.FORM}:",
            *(f"  {kind:22} {meaning}" for kind, meaning in faults.KINDS.items()),
        ]
    ),
)
@click.argument("name", metavar="SCENARIO")
@click.option(
    "--list",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list,
    help="List the bundled scenarios.",
)
@disk_options
@fault_option
@click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Places the faults.  [default: random]"
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="For the history and the console log. By default they are kept only if it does not pass.",
)
@click.option("--force", is_flag=True, help="Overwrite an earlier run's files there.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts as one line of JSON.")
def command(
    name: str, seed: int | None, output: Path | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Run Linux and an application on a disk, under faults.

    SCENARIO is a file, or the name of a bundled one. There are two verdicts: the checker's on the
    block history, and the application's on what it had acknowledged.

    \b
    durcut vm sqlite
    durcut vm sqlite --target plain --fault 'rollback at flush 20'
    """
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
        click.echo(json.dumps(_json(name, outcome, again)))
    else:
        click.echo(printable_lines("\n".join(_lines(scenario, outcome, again))))
    sys.exit(_STATUS[outcome.verdict])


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
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{printable(step)[:79]}\r", err=True, nl=False)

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


def _json(name: str, outcome: Outcome, again: str) -> dict[str, object]:
    histories = {"history": outcome.history, "guest_history": outcome.guest_history}
    return {
        "scenario": name,
        "seed": outcome.seed,
        "verdict": outcome.verdict,
        "broken": outcome.broken,
        **{key: None if r is None else result_text.as_json(r) for key, r in histories.items()},
        "application": {
            "verdict": outcome.application,
            "reason": outcome.broken_promise or None,
            "acknowledged": outcome.acknowledged,
            "checked": outcome.checked,
        },
        "refusal": outcome.refusal or None,
        "undecided": outcome.doubts,
        "warnings": outcome.warnings,
        "story": outcome.story,
        "folder": outcome.folder and str(outcome.folder),
        "command": again,
    }


def _lines(scenario: Scenario, outcome: Outcome, again: str) -> Iterator[str]:
    yield f"{scenario.name} on {scenario.disk}: {outcome.verdict}"
    yield from (f"  {step}" for step in outcome.story)
    for label, result in (("history", outcome.history), ("guest's history", outcome.guest_history)):
        if result is not None:
            yield f"\n{result_text.text(replace(result, file=label))}"
    if scenario.scripts:
        promises = f"{outcome.checked:,} of {outcome.acknowledged:,} acknowledgements"
        yield f"\napplication: {outcome.application}"
        yield f"  {outcome.broken_promise or f'checked after a crash: {promises}'}"
    yield ""
    if outcome.refusal:
        yield f"The disk has stopped: {outcome.refusal}"
    yield from (f"undecided: {doubt}" for doubt in outcome.doubts)
    yield from (f"warning: {warning}" for warning in outcome.warnings)
    if outcome.folder:
        yield f"Its files are in {outcome.folder}"
    yield f"To repeat it: {again}"
