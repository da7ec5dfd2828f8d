"""What `durcut mutate` prints."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import click

from durcut._cli.status import Status
from durcut.harness._mutate.guards import Guard
from durcut.harness._mutate.hunt import Fate, Verdict
from durcut.harness._mutate.reasons import Key, blank_entries
from durcut.harness._mutate.subject import Subject


def status_of(subject: Subject, verdict: Verdict) -> Status:
    has_reason = subject.reasons.of(verdict.guard) is not None
    if verdict.missed:
        return Status.VIOLATION if has_reason else Status.OK
    if has_reason:
        return Status.OK
    return Status.UNDECIDED if verdict.fate == "undecided" else Status.VIOLATION


def print_guard(subject: Subject, guard: Guard, as_json: bool) -> None:
    click.echo(json.dumps(_fields(subject, guard)) if as_json else _placed(subject, guard))


def print_verdict(subject: Subject, verdict: Verdict, progress: str, as_json: bool) -> None:
    if as_json:
        found = {
            "status": verdict.fate,
            "ok": status_of(subject, verdict) == Status.OK,
            "detail": verdict.detail,
            "claim": verdict.claim,
            "property": verdict.broken,
            "passed": verdict.passed,
            "unsettled": verdict.unsettled,
        }
        click.echo(json.dumps(_fields(subject, verdict.guard) | found))
        return
    click.echo(f"{progress:>7}  {verdict.fate:9}  {verdict.guard.name}")
    reason = subject.reasons.of(verdict.guard)
    for line in filter(None, [verdict.detail, reason and f"reason: {' '.join(reason.split())}"]):
        click.echo(f"{'':22}{line}")


def print_stale(subject: Subject, key: Key, as_json: bool) -> None:
    file = subject.reasons.file
    if as_json:
        named = {"module": key.module, "definition": key.definition, "guard": key.text}
        reason = subject.reasons.stated[key]
        found = {"file": str(file), **named, "reason": reason, "status": "stale", "ok": False}
        click.echo(json.dumps(found))
    else:
        name = f"{key.module}.{key.definition}: {key.text}"
        click.echo(f"\n{file}: a reason is stale, since there is no guard {name}")


def print_summary(subject: Subject, verdicts: Sequence[Verdict]) -> None:
    file = subject.reasons.file
    faults = [verdict for verdict in verdicts if status_of(subject, verdict) != Status.OK]
    needless = [verdict.guard for verdict in faults if verdict.missed]
    undecided = [verdict.guard for verdict in faults if verdict.fate == "undecided"]
    survivors = [v.guard for v in faults if v.guard not in needless and v.guard not in undecided]
    for heading, guards in [
        (f"A claim misses these now, so remove their reasons from {file}:", needless),
        ("Undecided. Run again to go on, raise --timeout or --growth, or state why:", undecided),
        ("No claim misses these:", survivors),
    ]:
        if guards:
            click.echo("\n  ".join([f"\n{heading}", *(_placed(subject, each) for each in guards)]))
    if survivors:
        click.echo(f"\nAdd a claim, remove the guard, or state the reason in {file}:\n")
        click.echo(blank_entries(survivors))
    fates = Counter(verdict.fate for verdict in verdicts)
    counts = ", ".join(f"{fates[fate]} {fate}" for fate in get_args(Fate) if fates[fate])
    summary = f"\n{len(verdicts)} guard{'' if len(verdicts) == 1 else 's'}: {counts}."
    if spared := sum(not verdict.missed for verdict in verdicts):
        explained = spared - len(survivors) - len(undecided)
        summary += f" Reasons stated: {explained} of {spared}."
    click.echo(summary)


def _placed(subject: Subject, guard: Guard) -> str:
    return f"{subject.files[guard.module]}:{guard.line}: {guard.definition}: {guard.text}"


def _fields(subject: Subject, guard: Guard) -> dict[str, object]:
    return {
        "file": str(subject.files[guard.module]),
        "line": guard.line,
        "module": guard.module.name,
        "definition": guard.definition,
        "guard": guard.text,
        "reason": subject.reasons.of(guard),
    }
