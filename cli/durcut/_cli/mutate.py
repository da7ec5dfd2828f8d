"""`durcut mutate`."""

import contextlib
import sys
from pathlib import Path

import click

from durcut._cli import mutate_view as view
from durcut._cli import options
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import BadInput, Status, worst
from durcut.harness._claims.claim import ClaimError
from durcut.harness._mutate.bench import BaselineError
from durcut.harness._mutate.guards import Guard
from durcut.harness._mutate.hunt import Hunt, Limits, Verdict
from durcut.harness._mutate.subject import Subject, find_subject
from durcut.harness._tools.process import cores
from durcut.harness._tools.programs import ToolMissing


@click.command(
    "mutate",
    epilog=options.example("durcut mutate specs/bfs", "durcut mutate Cache.tla -k Flush --deep"),
)
@click.argument("spec", type=click.Path(path_type=Path))
@click.option(
    "-k",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="Only guards with this in their name. May be repeated.",
)
@click.option("--list", "only_list", is_flag=True, help="List the guards, and run nothing.")
@click.option(
    "--claims",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Use these claims, and not the nearest claims.toml. May be repeated.",
)
@click.option(
    "--using",
    "ids",
    metavar="ID",
    multiple=True,
    help="Use only the claims with this id, in which * is any text. May be repeated.",
)
@click.option("--deep", is_flag=True, help="Use the deep claims too.")
@options.time_option(
    "--timeout", default="10m", help="The most to spend on one mutant, over all its claims."
)
@click.option(
    "--growth",
    metavar="N",
    default=3,
    show_default=True,
    type=click.IntRange(1, 1_000_000),
    help="Give up on a claim once the mutant has N times the states of the spec.",
)
@click.option(
    "-j",
    "--jobs",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many mutants to run at once.  [default: one for each core]",
)
@click.option("--no-cache", is_flag=True, help="Run mutants that have been run before.")
@options.json_option("guard")
def command(
    spec: Path,
    patterns: tuple[str, ...],
    only_list: bool,
    claims: tuple[Path, ...],
    ids: tuple[str, ...],
    deep: bool,
    timeout: float,
    growth: int,
    jobs: int | None,
    no_cache: bool,
    as_json: bool,
) -> None:
    """Find the guards of a spec that no claim misses.

    Drops each guard in turn from a copy of SPEC, a TLA+ module or a folder of them, and runs the
    tlc claims that hold. A guard that none of them misses needs a reason in guards.toml.

    Exit status: 0 each guard is missed or has a reason, 1 one is not or a reason is stale, 2 bad
    input or a claim fails before any mutation, 3 a guard with no reason is undecided.
    """
    try:
        subject = find_subject(spec, claims, deep, ids)
    except ClaimError as error:
        raise BadInput(str(error)) from None
    names: set[str] = set()
    for pattern in patterns or [""]:
        matching = {guard.name for guard in subject.guards if pattern.lower() in guard.name.lower()}
        if not matching:
            raise BadInput(f"no guard of {spec} has {pattern!r} in its name: --list shows them")
        names |= matching
    guards = [guard for guard in subject.guards if guard.name in names]
    if only_list:
        for guard in guards:
            view.print_guard(subject, guard, as_json)
        return
    exit_on_signals()
    hunt = Hunt(subject.checks, Limits(timeout, growth, jobs or cores()), not no_cache)
    verdicts = _run(hunt, subject, guards, as_json)
    for key in subject.stale:
        view.print_stale(subject, key, as_json)
    if not as_json:
        view.print_summary(subject, verdicts)
    statuses = [view.status_of(subject, verdict) for verdict in verdicts]
    sys.exit(Status.VIOLATION if subject.stale else worst(statuses))


def _run(hunt: Hunt, subject: Subject, guards: list[Guard], as_json: bool) -> list[Verdict]:
    verdicts = []
    try:
        with contextlib.closing(hunt.run(guards)) as coming:
            for verdict in coming:
                verdicts.append(verdict)
                view.print_verdict(subject, verdict, f"{len(verdicts)}/{len(guards)}", as_json)
    except BaselineError as error:
        raise BadInput(str(error)) from None
    except ToolMissing as missing:
        click.echo(f"Nothing was run: {missing}", err=True)
        sys.exit(Status.UNDECIDED)
    return sorted(verdicts, key=lambda verdict: guards.index(verdict.guard))
