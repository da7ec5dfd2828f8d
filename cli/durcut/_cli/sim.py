"""`durcut sim`."""

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from durcut._cli.completion import among
from durcut._cli.options import (
    FOLDER,
    chosen_replication,
    example,
    json_option,
    needless_force_option,
    replication_options,
)
from durcut._cli.progress import progress
from durcut._cli.result_text import printable
from durcut._cli.sim_names import ListingCommand, completer
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.model._rollbaccine.broken import CORES
from durcut.model._rollbaccine.sim.parameters import READS, Fixed
from durcut.model._rollbaccine.sim.trial import ReplicatorTrial
from durcut.model._sim import registry
from durcut.model._sim.search import Search, search
from durcut.model._sim.shrink import shrink
from durcut.model._sim.system import REPAIRED, SystemTrial, one_of
from durcut.model._sim.trial import Trial, command_line

_RUNS = 500


@click.command(
    cls=ListingCommand,
    epilog=example("durcut sim --runs 100", "durcut sim --system anchor --seed 7 -o run"),
)
@click.option(
    "--system",
    metavar="NAME",
    default=registry.ROLLBACCINE,
    show_default=True,
    shell_complete=among(lambda _: registry.names()),
    help=f"One of {', '.join(registry.names())}. With --help, lists its names below.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The first seed.  [default: 0]")
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many seeds to try.  [default: {_RUNS}, or 1 with --seed]",
)
@click.option(
    "--core",
    default=REPAIRED,
    metavar="NAME",
    shell_complete=completer("Broken cores"),
    help="One of the broken cores below, in place of the real one.",
)
@click.option(
    "--property",
    "only",
    metavar="NAME",
    shell_complete=completer("Properties"),
    help="Look for a run that breaks this one, and pass over the others.",
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    help="Fix a setting that each seed would draw. May be repeated. The settings of rollbaccine "
    "are the next five options.",
)
@click.option("-f", "--f", "f", type=int, metavar="N", help="Failures to survive: 0 to 2.")
@click.option("--nodes", type=int, metavar="N", help="From f+1 to 2f+1.")
@click.option("--layers", type=int, metavar="N", help="Merkle layers on disk: 0 to 2.")
@replication_options("Whether every write is treated as FUA.")
@click.option("--reads", type=click.Choice(READS), help="Whether a read asks the backups.")
@click.option(
    "-o",
    "--output",
    type=FOLDER,
    metavar="FOLDER",
    help="Write the last run's history.jsonl and protocol.jsonl there.",
)
@needless_force_option
@json_option()
def command(
    system: str,
    seed: int | None,
    runs: int | None,
    core: str,
    only: str | None,
    settings: tuple[str, ...],
    output: Path | None,
    as_json: bool,
    synchronous: bool,
    **chosen: Any,
) -> None:
    """Run a system's core under seeded faults.

    Each seed draws a schedule of requests, crashes, attacks and recoveries, and each setting that
    is not given. The first run that breaks a property is shrunk and told.

    Exit status 3 means that a search of several seeds never reached some hard state.
    """
    chosen["replication"] = chosen_replication(chosen["replication"], synchronous)
    try:
        system = one_of(registry.names(), system, "--system")
        trial = _trial(system, core, settings, chosen)
        only = "" if only is None else str(one_of(trial.properties, only, "--property"))
    except ValueError as error:
        raise BadInput(printable(str(error))) from None
    if output:
        output.mkdir(parents=True, exist_ok=True)  # a bad path should not cost a whole search
    first = seed or 0
    count = runs or (_RUNS if seed is None else 1)
    with progress("") as update:
        show = update or (lambda phase, done, total: None)
        seeds = range(first, first + count)
        found = search(trial, seeds, only, lambda done: show("simulating", done, count))
        assert found.run
        run, violation = found.run, None
        if found.broken:
            run = shrink(run, found.broken, lambda length: show("shrinking", 0, 0))
            violation = {
                "seed": found.seed,
                "property": found.broken,
                "summary": run.failures[found.broken],
                "story": run.tell(found.broken),
                "choices": len(run.schedule),
                "choices_before_shrinking": len(found.run.schedule),
                "command": command_line(trial, found.seed, found.broken),
            }
    if output:
        run.write(output)
    doubt = "" if violation else _doubt(found)
    verdict = "violation" if violation else "undecided" if doubt else "holds"
    report = {
        "verdict": verdict,
        **({} if system == registry.ROLLBACCINE else {"system": system}),
        "core": trial.core.name,
        "properties": [only] if only else list(trial.properties),
        **found.counts,
        "hard_states": found.reached,
        "violation": violation,
        "undecided": doubt or None,
    }
    lines = map(printable, _lines(report, trial, found.tally))
    click.echo(json.dumps(report) if as_json else "\n".join(lines))
    sys.exit(OF_VERDICT[verdict])


def _trial(
    system: str, core: str, settings: tuple[str, ...], chosen: Mapping[str, Any]
) -> ReplicatorTrial | SystemTrial:
    if system == registry.ROLLBACCINE:
        if settings:
            options = ", ".join(f"--{name}" for name in chosen)
            raise ValueError(f"{system} takes no --set: its settings are {options}")
        return ReplicatorTrial(CORES[one_of(CORES, core, "--core")], Fixed(**chosen))
    for name, value in chosen.items():
        if value is not None:
            raise ValueError(f"--{name} is for {registry.ROLLBACCINE}; {system} takes --set")
    fixed = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        fixed[name.strip()] = value.strip()
    return registry.load(system).trial(core, fixed)


def _doubt(found: Search) -> str:
    """One run is a replay, and is not expected to reach everything."""
    if found.runs > 1 and found.unreached and not found.unjudged:
        return f"no run reached {', '.join(found.unreached)}; try more --runs"
    return found.unjudged


def _lines(report: dict[str, Any], trial: Trial, tally: str) -> Iterator[str]:
    if violation := report["violation"]:
        yield (
            f"violation of {violation['property']} at seed {violation['seed']}, shrunk from "
            f"{violation['choices_before_shrinking']} choices to {violation['choices']}"
        )
        yield from (f"  {line}" for line in violation["story"])
        yield f"To repeat it: {violation['command']}"
        return
    width = max(map(len, ["hard state", *trial.hard_states]))
    yield f"{'hard state':{width}}  {'runs':>7}"
    for name, meaning in trial.hard_states.items():
        if name in report["hard_states"]:
            yield f"{name:{width}}  {report['hard_states'][name]:7,}  {meaning}"
    yield ""
    held, *others = report["properties"]
    if report["undecided"]:
        yield f"undecided after {tally}: {report['undecided']}"
    else:
        yield f"{f'all {len(others) + 1} properties hold' if others else f'{held} holds'}: {tally}"
