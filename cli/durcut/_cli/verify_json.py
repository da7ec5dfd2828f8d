"""`durcut verify --json`: one object for each claim."""

import dataclasses
import json
from collections.abc import Sequence

import click

from durcut._cli.verify_result import Result, scope
from durcut.harness._claims.claim import Claim
from durcut.harness._claims.settle import Report
from durcut.harness._regress.since import Affected, Comparison


class JsonView:
    """Each object comes as its claim is settled, unless it must wait for the old results."""

    def __init__(self) -> None:
        self._waits = False

    def begin(self, claims: Sequence[Claim], comparison: Comparison | None) -> None:
        self._waits = comparison is not None
        if comparison and not claims:
            click.echo(scope(comparison), err=True)

    def show_running(self, claims: list[Claim]) -> None:
        pass

    def show_report(self, report: Report) -> None:
        if not self._waits:
            click.echo(json.dumps(_of_report(report)))

    def show_rerun(self, count: int, comparison: Comparison) -> None:
        pass

    def stop(self) -> None:
        pass

    def finish(self, result: Result) -> None:
        if not result.comparison:
            return
        for report in result.reports:
            click.echo(json.dumps(_of_report(report) | _since(result.affected[report.claim.id])))
        for entry in result.unrun:
            if entry.changes:
                click.echo(json.dumps(_of_unrun(entry) | _since(entry), default=str))
        for warning in result.comparison.warnings:
            click.echo(f"warning: {warning}", err=True)


def _since(entry: Affected) -> dict[str, object]:
    return {"because": entry.because, "changes": list(map(dataclasses.asdict, entry.changes))}


def _of_report(report: Report) -> dict[str, object]:
    claim, outcome = report.claim, report.outcome
    return {
        "id": claim.id,
        "engine": claim.engine,
        "expect": claim.expect,
        "status": outcome.status,
        "seconds": round(report.seconds, 3),
        "cached": report.cached,
        "excused": report.excused,
        "states": outcome.states,
        "depth": outcome.depth,
        "reason": outcome.reason,
        "warnings": outcome.warnings,
        "story": report.story,
        "file": str(claim.file),
        "statement": claim.statement,
        "source": claim.source,
        "bounds": claim.bounds,
        "property": claim.named,
        "tier": claim.tier,
    }


def _of_unrun(entry: Affected) -> dict[str, object]:
    version = entry.version
    named = version.table.get("property", [])
    return {
        "id": version.id,
        **{key: version.table.get(key) for key in ("engine", "expect")},
        "status": "skipped" if version.check else "removed",
        "seconds": 0.0,
        "cached": False,
        "excused": False,
        "states": None,
        "depth": None,
        "reason": "",
        "warnings": [],
        "story": [],
        "file": str(version.file),
        **{key: version.table.get(key) for key in ("statement", "source", "bounds")},
        "property": named if isinstance(named, list) else [named],
        "tier": version.table.get("tier", "default"),
    }
