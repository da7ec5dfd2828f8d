"""`durcut sim`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from durcut._cli.check_progress import progress
from durcut._cli.report import printable
from durcut._cli.status import BadInput, Status
from durcut.model._rollbaccine.broken import BROKEN, CORES, REPAIRED
from durcut.model._rollbaccine.sim import story
from durcut.model._rollbaccine.sim.hard_states import HARD_STATES
from durcut.model._rollbaccine.sim.parameters import READS, REPLICATIONS, Fixed
from durcut.model._rollbaccine.sim.run import PROPERTIES
from durcut.model._rollbaccine.sim.search import Search, command_line, search
from durcut.model._rollbaccine.sim.shrink import shrink

_RUNS = 500
_STATUS = {"holds": Status.OK, "violation": Status.VIOLATION, "undecided": Status.UNDECIDED}


def _listing(title: str, entries: dict[str, str]) -> str:
    width = max(map(len, entries))
    return "\n".join(["\b", title, *(f"  {key:{width}}  {text}" for key, text in entries.items())])


@click.command(
    epilog=_listing("Properties:", PROPERTIES)
    + "\n\n"
    + _listing("Broken cores:", {name: core.flaw for name, core in BROKEN.items()})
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
    "core_name",
    type=click.Choice(list(CORES), case_sensitive=False),
    default=REPAIRED.name,
    metavar="NAME",
    help="One of the broken cores below, in place of the real one.",
)
@click.option(
    "--property",
    "only",
    type=click.Choice(list(PROPERTIES), case_sensitive=False),
    metavar="NAME",
    help="Look for a run that breaks this one, and pass over the others.",
)
@click.option("-f", "--f", "f", type=int, help="Failures to survive: 0 to 2.")
@click.option("--nodes", type=int, help="From f+1 to 2f+1.")
@click.option("--layers", type=int, help="Merkle layers on disk: 0 to 2.")
@click.option("--replication", type=click.Choice(REPLICATIONS))
@click.option("--reads", type=click.Choice(READS))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Write the last run's history.jsonl and protocol.jsonl there.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
def command(
    seed: int | None,
    runs: int | None,
    core_name: str,
    only: str | None,
    output: Path | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Run the replicator's core under seeded faults.

    Each seed draws a device and a schedule of requests, crashes, rollbacks, corruption, network
    faults and recoveries. It also draws whichever of f, nodes, layers, replication and reads is not
    given. The first run that breaks a property is shrunk and told.

    Exit status 3 means that a search of several seeds never reached some hard state.
    """
    try:
        fixed = Fixed(**chosen)
    except ValueError as error:
        raise BadInput(str(error)) from None
    if output:
        output.mkdir(parents=True, exist_ok=True)  # a bad path should not cost a whole search
    core, first = CORES[core_name], seed or 0
    count = runs or (_RUNS if seed is None else 1)
    with progress("") as update:
        show = update or (lambda phase, done, total: None)
        seeds = range(first, first + count)
        found = search(core, seeds, fixed, only or "", lambda done: show("simulating", done, count))
        assert found.run
        run, violation = found.run, None
        if found.broken:
            run = shrink(run, found.broken, lambda length: show("shrinking", 0, 0))
            violation = {
                "seed": found.seed,
                "property": found.broken,
                "summary": run.failures[found.broken],
                "story": story.tell(run, found.broken),
                "choices": len(run.schedule),
                "choices_before_shrinking": len(found.run.schedule),
                "command": command_line(core, found.seed, fixed, found.broken),
            }
    if output:
        run.write(output)
    doubt = "" if violation else _doubt(found)
    verdict = "violation" if violation else "undecided" if doubt else "holds"
    report = {
        "verdict": verdict,
        "core": core.name,
        "properties": [only] if only else list(PROPERTIES),
        "runs": found.runs,
        "requests": found.requests,
        "ballots": found.ballots,
        "hard_states": found.reached,
        "violation": violation,
        "undecided": doubt or None,
    }
    click.echo(json.dumps(report) if as_json else "\n".join(map(printable, _lines(report))))
    sys.exit(_STATUS[verdict])


def _doubt(found: Search) -> str:
    """One run is a replay, and is not expected to reach everything."""
    if found.runs > 1 and found.unreached and not found.unjudged:
        return f"no run reached {', '.join(found.unreached)}; try more --runs"
    return found.unjudged


def _lines(report: dict[str, Any]) -> Iterator[str]:
    if violation := report["violation"]:
        yield (
            f"violation of {violation['property']} at seed {violation['seed']}, shrunk from "
            f"{violation['choices_before_shrinking']} choices to {violation['choices']}"
        )
        yield from (f"  {line}" for line in violation["story"])
        yield f"To repeat it: {violation['command']}"
        return
    width = max(map(len, HARD_STATES))
    yield f"{'hard state':{width}}  {'runs':>7}"
    for name, state in HARD_STATES.items():
        if name in report["hard_states"]:
            yield f"{name:{width}}  {report['hard_states'][name]:7,}  {state.meaning}"
    yield ""
    tally = ", ".join(
        f"{report[noun]:,} {noun.removesuffix('s' * (report[noun] == 1))}"
        for noun in ("runs", "requests", "ballots")
    )
    held, *others = report["properties"]
    if report["undecided"]:
        yield f"undecided after {tally}: {report['undecided']}"
    else:
        yield f"{f'all {len(others) + 1} properties hold' if others else f'{held} holds'}: {tally}"
