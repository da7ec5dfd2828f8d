"""Settles one claim: from the cache, from the record, or by running it."""

import dataclasses
import json
import tempfile
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._claims import cache, latest, record
from durcut.harness._claims.claim import Check, Claim, ClaimError, Outcome
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import ToolMissing

_STORY_SECONDS = 60


@dataclass(frozen=True)
class Options:
    use_cache: bool = True
    stories: bool = False
    allow_missing: Collection[str] = ()


@dataclass(frozen=True)
class Report:
    claim: Claim
    outcome: Outcome
    seconds: float = 0
    cached: bool = False
    excused: bool = False  # not run, and allowed not to be
    story: tuple[str, ...] = ()

    def warning(self, text: str) -> "Report":
        outcome = dataclasses.replace(self.outcome, warnings=(*self.outcome.warnings, text))
        return dataclasses.replace(self, outcome=outcome)


def settle(check: Check, options: Options, cancelled: threading.Event) -> Report:
    start = time.monotonic()
    claim = check.claim
    try:
        report = _decide(check, options, cancelled)
        wanted = options.stories or claim.show or report.outcome.status != "passed"
        if wanted and report.outcome.counterexample is not None:
            story = _tell(check, report.outcome, options, Deadline(_STORY_SECONDS, cancelled))
            report = dataclasses.replace(report, story=tuple(story))
    except ClaimError as error:
        report = Report(claim, Outcome("failed", str(error)))
    except OSError as error:  # a full disk, say
        report = Report(claim, Outcome("undecided", str(error)))
    return dataclasses.replace(report, seconds=time.monotonic() - start)


def _tell(check: Check, outcome: Outcome, options: Options, deadline: Deadline) -> list[str]:
    def tell() -> list[str]:
        with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
            return check.tell(outcome.counterexample, Path(scratch), deadline)

    inputs = _digest_of_inputs(check)
    if not (inputs and options.use_cache and outcome.status == "passed"):
        return tell()
    told = json.dumps([outcome.counterexample, dict(check.claim.story)])
    content = {"story": told, "inputs": inputs, "tool": check.tool()}
    # A story that ran out of time is a poorer one.
    return cache.derived(content, tell, is_final=lambda: deadline.remaining() > 0)


def _digest_of_inputs(check: Check) -> str:
    content = check.inputs()
    return "" if content is None else cache.digest(content)


def _decide(check: Check, options: Options, cancelled: threading.Event) -> Report:
    claim = check.claim
    inputs = _digest_of_inputs(check)
    try:
        tool = check.tool()
    except ToolMissing as missing:
        return _not_run(check, inputs, str(missing), options)

    entry = cache.entry(inputs, tool) if inputs else None
    # Only a real run may write the record, so a stale record rules out the cache.
    on_record = not check.recorded or record.vouching_tool(claim, inputs)
    if entry and options.use_cache and on_record and (found := cache.recall(entry)):
        latest.note_cached(claim, found, inputs, tool)
        return Report(claim, found.outcome, cached=True)

    start = time.monotonic()
    report = Report(claim, _run(check, cancelled))
    seconds = time.monotonic() - start
    if not cancelled.is_set():
        latest.note(claim, report.outcome, inputs, tool, seconds)
    # A script that was edited as the claim ran may have passed in its new form only.
    if entry and (report.outcome.status != "passed" or _digest_of_inputs(check) == inputs):
        cache.remember(entry, report.outcome, seconds)
    try:
        if check.recorded and report.outcome.status == "passed":
            record.note_pass(claim, inputs, tool)
        elif check.recorded and report.outcome.status == "failed":
            record.withdraw(claim)
    except OSError as error:
        return report.warning(f"cannot write {record.path(claim)}: {error.strerror}")
    return report


def _run(check: Check, cancelled: threading.Event) -> Outcome:
    timeout = check.claim.timeout
    with tempfile.TemporaryDirectory(prefix="durcut-") as scratch:
        try:
            return check.run(Path(scratch), Deadline(timeout, cancelled))
        except OutOfTime:
            return Outcome("undecided", f"no answer in {timeout:g} s: raise `timeout`")
        except ClaimError as error:
            return Outcome("failed", str(error))


def _not_run(check: Check, inputs: str, reason: str, options: Options) -> Report:
    claim = check.claim
    if check.recorded:
        tool = record.vouching_tool(claim, inputs)
        if tool is None:
            stale = f"{reason}\nIt cannot be excused: {record.why_stale(claim)}."
            return Report(claim, Outcome("not-run", stale))
        reason += f"\nOn record: {tool} passed it on these inputs."
    return Report(claim, Outcome("not-run", reason), excused=claim.engine in options.allow_missing)
