"""All that a run of `durcut verify` found, and the words that its reports share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from durcut._cli.status import Status, worst
from durcut.harness._claims.settle import Report
from durcut.harness._claims.shard import Shard
from durcut.harness._regress.changes import KINDS, TO_REVIEW, Change
from durcut.harness._regress.since import Affected, Comparison

_STATUSES = ("passed", "failed", "undecided", "not-run")
_MOST_DIFF_LINES = 30
_MOST_TO_REVIEW = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_well(report: Report) -> bool:
    return report.outcome.status == "passed" or report.excused


def account(report: Report) -> list[str]:
    """The counterexample, and then what it shows or what else went wrong."""
    return [*report.story, *report.outcome.reason.splitlines()]


def revision_of(comparison: Comparison) -> str:
    short = comparison.commit[:7]
    is_hash = comparison.commit.startswith(comparison.revision)
    return short if is_hash else f"{comparison.revision} ({short})"


def scope(comparison: Comparison) -> str:
    since = revision_of(comparison)
    running = sum(each.runs for each in comparison.affected.values())
    if not running and not comparison.changed_files:
        return f"No file has changed since {since}, so no claim is affected."
    changed = f"{counted(comparison.changed_files, 'file')} changed since {since}"
    if not running:
        return f"{changed}, and no claim to run is affected."
    selected = counted(comparison.candidates, "selected claim")
    return f"{changed}, which can affect {running:,} of {selected}."


@dataclass(frozen=True)
class Group:
    """One change, and the claims that it was made to."""

    change: Change
    ids: list[str]

    def names(self, most: int) -> tuple[list[str], str]:
        """The first few ids, and words for the rest. A removed claim is named nowhere else."""
        shown = self.ids if self.change.kind in ("removed", "tier") else self.ids[:most]
        rest = len(self.ids) - len(shown)
        return shown, f" and {rest:,} more" if rest else ""

    @property
    def diff(self) -> list[str]:
        lines = list(self.change.diff)
        rest = len(lines) - _MOST_DIFF_LINES
        return (
            [*lines[:_MOST_DIFF_LINES], f"... and {counted(rest, 'line')}"] if rest > 0 else lines
        )


@dataclass(frozen=True)
class Result:
    reports: Sequence[Report]
    seconds: float
    allow_missing: Sequence[str]
    shard: Shard
    comparison: Comparison | None

    @property
    def status(self) -> Status:
        wrong = [report.outcome.status for report in self.reports if not is_well(report)]
        return worst(Status.VIOLATION if each == "failed" else Status.UNDECIDED for each in wrong)

    @property
    def totals(self) -> str:
        counts = Counter[str](report.outcome.status for report in self.reports)
        totals = [f"{counts[s]} {s}" for s in _STATUSES if counts[s] or s in ("passed", "failed")]
        cached = sum(report.cached for report in self.reports)
        notes = [f"{cached} from the cache"] * bool(cached)
        notes += [f"shard {self.shard}"] * (self.shard.count > 1)
        note = f" ({', '.join(notes)})" if notes else ""
        return f"{', '.join(totals)} in {self.seconds:.1f} s{note}"

    @property
    def affected(self) -> dict[str, Affected]:
        return self.comparison.affected if self.comparison else {}

    @property
    def groups(self) -> list[Group]:
        groups: dict[tuple[str, str, tuple[str, ...]], Group] = {}
        for name, entry in self.affected.items():
            for change in entry.changes:
                key = change.kind, change.text, change.diff
                groups.setdefault(key, Group(change, [])).ids.append(name)
        return sorted(groups.values(), key=lambda group: KINDS.index(group.change.kind))

    @property
    def unrun(self) -> list[Affected]:
        """The claims that were removed, and the deep ones that are affected."""
        return [entry for entry in self.affected.values() if not entry.runs]

    @property
    def warnings(self) -> list[str]:
        lines = [f"{r.claim.id}: {each}" for r in self.reports for each in r.outcome.warnings]
        if deep := sum(entry.version.check is not None for entry in self.unrun):
            lines.append(f"{counted(deep, 'deep claim')} can be affected too: add --deep")
        return lines + (self.comparison.warnings if self.comparison else [])

    @property
    def to_review(self) -> str:
        """A sentence if some claim may now say less than it did."""
        groups = [group for group in self.groups if group.change.kind in TO_REVIEW]
        if not groups:
            return ""
        ids = list(dict.fromkeys(name for group in groups for name in group.ids))
        kinds = ", ".join(dict.fromkeys(group.change.kind for group in groups))
        named = ", ".join(ids[:_MOST_TO_REVIEW]) + ", ..." * (len(ids) > _MOST_TO_REVIEW)
        return (
            f"Review {counted(len(ids), 'claim')} that may say less than before ({kinds}): {named}"
        )

    @property
    def excuses(self) -> list[str]:
        return [self._excuse(engine) for engine in dict.fromkeys(self.allow_missing)]

    def _excuse(self, engine: str) -> str:
        excused = [each for each in self.reports if each.excused and each.claim.engine == engine]
        if not excused:
            return f"Allowed to be missing: {engine}. No claim was excused by that."
        lines = dict.fromkeys(line for each in excused for line in each.outcome.reason.splitlines())
        claims = counted(len(excused), "claim")
        return "\n  ".join(
            [f"Allowed to be missing: {engine}. Excused, not run: {claims}.", *lines]
        )
