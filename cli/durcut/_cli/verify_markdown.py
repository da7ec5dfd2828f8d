"""`durcut verify --markdown`: a summary for a pull request, with what matters most at the top."""

import re
from collections.abc import Iterable, Iterator, Sequence

from durcut._cli.status import Status
from durcut._cli.verify_result import Group, Result, account, counted, is_well, revision_of, scope
from durcut.harness._claims.settle import Report
from durcut.harness._regress.changes import TO_REVIEW

OPENING = "## durcut verify"

_HEADLINES = {Status.OK: "passed", Status.VIOLATION: "failed", Status.UNDECIDED: "undecided"}
_MOST_CHARACTERS = 60_000  # GitHub takes a comment of up to 65,536
_MOST_LINES = 100
_MOST_COLUMNS = 400
_MOST_IDS = 20


def markdown(result: Result) -> str:
    kept, size, blocks = [], 0, list(_blocks(result))
    for block in blocks:
        if size + len(block) <= _MOST_CHARACTERS:
            kept.append(block)
            size += len(block) + 2
    if left := len(blocks) - len(kept):
        kept.append(f"**Left out, for length: {counted(left, 'part')}.** The log has all.")
    return "\n\n".join(kept) + "\n"


def _blocks(result: Result) -> Iterator[str]:
    review = ", with claims to review" * bool(result.to_review)
    yield f"{OPENING}: {_HEADLINES[result.status]}{review}"
    since = [scope(result.comparison)] if result.comparison else []
    yield _text(" ".join([*since, f"{result.totals}."]))
    if result.to_review:
        yield f"**{_text(result.to_review)}**"
    groups = result.groups
    urgent = [group for group in groups if group.change.kind in ("verdict", *TO_REVIEW)]
    if urgent and result.comparison:
        yield f"### Changes since {_text(revision_of(result.comparison))}"
        yield from map(_change, urgent)
    wrong = [report for report in result.reports if not is_well(report)]
    for report in sorted(wrong, key=lambda report: report.outcome.status != "failed"):
        yield f"### {report.outcome.status}: {_code(report.claim.id)}\n\n{_details(report)}"
    if others := [group for group in groups if group not in urgent]:
        yield "### Other changes" if urgent else "### Changes"
        yield from map(_change, others)
    if notes := [*result.warnings, *result.excuses]:
        yield "### Notes\n\n" + "\n".join(f"- {_text(note)}" for note in notes)
    if result.reports:
        yield _folded(counted(len(result.reports), "claim"), _table(result.reports))
    for report in result.reports:
        if report.story and is_well(report):
            yield _folded(f"refuted, as expected: {report.claim.id}", _details(report))


def _change(group: Group) -> str:
    ids, rest = group.names(_MOST_IDS)
    claims = ", ".join(map(_code, ids)) + rest
    line = f"- **{group.change.kind}**: {_text(group.change.text)}, in {claims}"
    diff = _fenced(group.diff, "diff").split("\n") if group.diff else []
    return "\n  ".join([line, *diff])


def _details(report: Report) -> str:
    claim = report.claim
    said = f"{_text(claim.statement)} Bounds: {_text(claim.bounds)}"
    return f"{said}\n\n{_fenced(lines)}" if (lines := account(report)) else said


def _table(reports: Sequence[Report]) -> str:
    rows = ["| claim | engine | expect | status | states | time |", "| - | - | - | - | -: | -: |"]
    for report in reports:
        claim, outcome = report.claim, report.outcome
        states = "" if outcome.states is None else f"{outcome.states:,}"
        time = "cached" if report.cached else f"{report.seconds:.1f} s"
        cells = _code(claim.id), claim.engine, claim.expect, outcome.status, states, time
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _text(text: str) -> str:
    """One line in which nothing is markup, a link, or a mention of a user or an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$#!]|^[-+=]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped).replace("@", "@\u200b")


def _code(claim_id: str) -> str:
    return f"`{claim_id}`" if re.fullmatch(r"[\w.-]+", claim_id) else _text(claim_id)


def _fenced(lines: Iterable[str], language: str = "text") -> str:
    kept = [
        line if len(line) <= _MOST_COLUMNS else f"{line[:_MOST_COLUMNS]}..."
        for line in "\n".join(lines).splitlines()
    ]
    if len(kept) > _MOST_LINES:
        half = _MOST_LINES // 2
        kept[half:-half] = [f"... {counted(len(kept) - _MOST_LINES, 'line')} ..."]
    body = "\n".join(kept)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"
