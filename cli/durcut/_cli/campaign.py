"""`durcut campaign`."""

import json
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from durcut._cli import campaign_view as view
from durcut._cli.guest_options import (
    as_typed,
    chosen,
    disk_options,
    fault_option,
    scenario_argument,
)
from durcut._cli.options import FOLDER, Decorated, example, json_option, together
from durcut._cli.result_text import printable_lines
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import OF_VERDICT, BadInput
from durcut.harness._ace import workloads
from durcut.harness._ace.trial import FILESYSTEMS
from durcut.harness._campaign import kinds, ledger, workers
from durcut.harness._campaign.campaign import Campaign
from durcut.harness._campaign.run import run
from durcut.harness._nbd.errors import SetupError
from durcut.harness._tools import process
from durcut.harness._vm import scenario_file
from durcut.harness._vm.scenario import Disk, Scenario
from durcut.model._rollbaccine.broken import CORES, REPAIRED

_MOST_JOBS = 10_000_000
_SHARED = {
    "output": click.option(
        "-o",
        "--output",
        type=FOLDER,
        metavar="FOLDER",
        help="For the results. An unfinished campaign there is resumed.  [default: a new folder]",
    ),
    "force": click.option("--force", is_flag=True, help="Start afresh in that folder."),
    "processes": click.option(
        "-j",
        "--jobs",
        "processes",
        type=click.IntRange(1),
        metavar="N",
        help="Local processes.  [default: one for each core, or 1 if they might share an export]",
    ),
    "scheduler": click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead."
    ),
    "as_json": json_option("job, and one of totals"),
}
_shared_options = together(*_SHARED.values())


def _take_shared(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in _SHARED}


def _runs_option(default: int) -> Callable[[Decorated], Decorated]:
    count = click.IntRange(1, _MOST_JOBS)
    return click.option(
        "--runs",
        default=default,
        show_default=True,
        type=count,
        metavar="N",
        help="How many seeds to try.",
    )


def _seed_option(meaning: str) -> Callable[[Decorated], Decorated]:
    seed = click.IntRange(0, 10**15)
    return click.option(
        "--seed", default=0, show_default=True, type=seed, metavar="N", help=meaning
    )


@click.group(
    "campaign",
    epilog=example("durcut campaign ace --sample 20", "durcut campaign vm sqlite --runs 50"),
)
def command() -> None:
    """Run many independent crash tests, here or on a cluster.

    Each failure leaves its history, and one command that repeats it.
    """


@command.command(epilog=example("durcut campaign ace --length 2 --sample 20 -o results"))
@click.option(
    "--length",
    default=1,
    show_default=True,
    type=click.IntRange(1, workloads.LONGEST),
    metavar="N",
    help="The operations in a workload.",
)
@click.option(
    "--sample", type=click.IntRange(1, _MOST_JOBS), metavar="N", help="Only so many, at random."
)
@_seed_option("Draws the sample.")
@click.option(
    "--only", type=click.IntRange(0), metavar="N", help="Only the workload of this number."
)
@click.option("--list", "listing", is_flag=True, help="Print the workloads, and run nothing.")
@click.option(
    "--filesystem",
    type=click.Choice(list(FILESYSTEMS)),
    help="What the guest runs.  [default: ext4]",
)
@click.option("--no-rollback", is_flag=True, help="Only crash the disk, as for an ordinary one.")
@disk_options
@_shared_options
def ace(
    length: int, sample: int | None, seed: int, only: int | None, listing: bool, **options: Any
) -> None:
    """File-system workloads, each across a crash and a rollback."""
    shared, total = _take_shared(options), workloads.count(length)
    if only is not None and (only >= total or sample):
        raise BadInput(f"--only takes a number below {total}, and no --sample")
    if only is None and not sample and total > _MOST_JOBS:
        raise BadInput(f"there are {total:,} workloads of length {length}; give --sample")
    jobs = workloads.chosen(length, sample, seed) if only is None else [only]
    if listing:
        for job in jobs:
            listed = {"job": job, "workload": str(workloads.workload(length, job))}
            click.echo(json.dumps(listed) if shared["as_json"] else f"{job}  {listed['workload']}")
        return
    typed = as_typed({"length": length if length > 1 else None, **options})
    filesystem, roll_back = options.pop("filesystem") or "ext4", not options.pop("no_rollback")
    scenario = chosen(Scenario("ace", disk=Disk(size=FILESYSTEMS[filesystem])), **options)
    if roll_back and not scenario.disk.can_be_attacked:
        raise BadInput("your command does not serve $IMAGE, so it needs --no-rollback")
    campaign = kinds.Workloads(scenario, filesystem, length, roll_back)
    _conduct(campaign, jobs, lambda job: f"durcut campaign ace --only {job} {typed}", **shared)


@command.command(
    epilog=example(
        "durcut campaign vm sqlite --runs 50",
        "durcut campaign vm sqlite --runs 500 --scheduler tcp://HOST:8786",
    )
)
@scenario_argument(required=True)
@_runs_option(20)
@_seed_option("The first.")
@disk_options
@fault_option
@_shared_options
def vm(name: str, runs: int, seed: int, **options: Any) -> None:
    """A scenario of `durcut vm`, with one seed after another."""
    shared = _take_shared(options)
    try:
        file = scenario_file.find(name)
        campaign = kinds.Scenarios(chosen(scenario_file.load(file), **options))
    except SetupError as error:
        raise BadInput(printable_lines(str(error))) from None
    named = shlex.quote(os.path.abspath(name) if os.path.isfile(name) else name)

    def again(job: int) -> str:
        return f"durcut vm {named} {as_typed({'seed': job, **options})}"

    _conduct(campaign, range(seed, seed + runs), again, **shared)


@command.command(epilog=example("durcut campaign sim --runs 2000 -j 2"))
@_runs_option(10_000)
@_seed_option("The first.")
@click.option(
    "--core",
    type=click.Choice(list(CORES), case_sensitive=False),
    default=REPAIRED.name,
    metavar="NAME",
    help="A broken core of `durcut sim`, in place of the real one.",
)
@_shared_options
def sim(runs: int, seed: int, core: str, **shared: Any) -> None:
    """Seeds of the simulator."""

    def again(job: int) -> str:
        return f"durcut sim --seed {job} --core {core}"

    _conduct(kinds.Simulations(core), range(seed, seed + runs), again, **shared)


def _conduct(
    campaign: Campaign,
    jobs: Sequence[int],
    again: Callable[[int], str],
    output: Path | None,
    force: bool,
    processes: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    if scheduler and processes:
        raise BadInput("--jobs is for local processes, and --scheduler for a cluster; give one")
    exit_on_signals()
    start = time.monotonic()
    try:
        with ExitStack() as stack:
            if not scheduler:
                campaign.prepare(view.note)
            cores = processes or (process.cores() if campaign.can_overlap else 1)
            pool = stack.enter_context(
                workers.cluster(scheduler) if scheduler else workers.local(cores)
            )
            folder = output or Path(tempfile.mkdtemp(prefix="durcut-campaign-"))
            book = stack.enter_context(
                ledger.opened(folder, campaign, jobs, lambda job: again(job).strip(), force)
            )
            resumed = sum(map(book.is_settled, jobs))
            if resumed:
                view.note(f"resuming, with {resumed:,} of {len(jobs):,} done")
            elif not output:
                view.note(f"if this is interrupted, add -o {shlex.quote(str(folder))} to resume it")
            meter = view.Meter(stack, book, resumed, len(jobs), as_json)
            summary = run(campaign, jobs, pool, book, meter.show)
    except SetupError as error:
        raise BadInput(printable_lines(str(error))) from None
    view.print_totals(summary, folder, resumed, time.monotonic() - start, as_json)
    sys.exit(OF_VERDICT[summary.verdict])
