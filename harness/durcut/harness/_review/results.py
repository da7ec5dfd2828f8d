"""What is known of each claim, and how: from a run here, or from the release record."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from durcut.harness._claims import cache, latest, record
from durcut.harness._claims.claim import Check, Claim, ClaimError
from durcut.harness._claims.load import load
from durcut.harness._review import recorded
from durcut.harness._review.catalogue import ReviewError
from durcut.harness._review.fingerprint import fingerprint, needs_coq

# The worst first. Only the last two are passes.
Label = Literal["failed", "undecided", "stale", "never", "here", "release"]
LABELS: tuple[Label, ...] = ("failed", "undecided", "stale", "never", "here", "release")


@dataclass(frozen=True)
class Result:
    label: Label
    tool: str = ""
    date: str = ""
    version: str = ""  # of the release, if the run was not here
    states: int | None = None
    depth: int | None = None
    detail: str = ""
    has_changed: bool = False  # the claim's inputs, since that run
    is_reworded: bool = False  # its statement or bounds, since the release

    @property
    def is_pass(self) -> bool:
        return self.label in ("here", "release")


class Entry:
    """A claim of the bundled suite. Its inputs are read only when its result is asked for."""

    def __init__(self, check: Check, released: recorded.Pass | None) -> None:
        self.check = check
        self.released = released

    @property
    def claim(self) -> Claim:
        return self.check.claim

    @property
    def command(self) -> str:
        deep = " --deep" if self.claim.tier == "deep" else ""
        stories = " --stories" if self.claim.expect == "refuted" else ""
        return f"durcut verify -k {self.claim.id}{deep}{stories} --no-cache"

    @functools.cached_property
    def _inputs(self) -> Mapping[str, str] | None:
        return self.check.inputs()

    @functools.cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.claim, None if needs_coq(self.claim) else self._inputs)

    @functools.cached_property
    def digest(self) -> str:
        return "" if self._inputs is None else cache.digest(self._inputs)

    @property
    def wording(self) -> str:
        return cache.digest({"statement": self.claim.statement, "bounds": self.claim.bounds})[:8]

    @functools.cached_property
    def local(self) -> latest.Result | None:
        run = latest.recall(self.claim)
        return run if run and run.outcome.status != "not-run" else None

    @functools.cached_property
    def result(self) -> Result:
        try:
            return self._judged()
        except ClaimError as error:  # it names a file that cannot be read, say
            return Result("failed", detail=str(error))

    def _judged(self) -> Result:
        here, released = self._here(), self._released()
        if here and here.label != "stale":
            return here
        if released and released.is_pass:
            return released
        if self.check.recorded and (tool := record.vouching_tool(self.claim, self.digest)):
            return Result("release", tool)
        return here or released or Result("never")

    def _here(self) -> Result | None:
        if not (run := self.local):
            return None
        # If the claim cannot list its inputs, nothing ties that run to the files as they are.
        outcome, has_changed = run.outcome, not run.inputs or run.inputs != self.digest
        label: Label = "stale" if has_changed else "here"
        # A failure stands until the claim is run again, since an edit need not be a cure.
        if outcome.status == "failed":
            label = "failed"
        elif outcome.status != "passed":
            if has_changed:
                return None
            label = "undecided"
        counts = outcome.states, outcome.depth
        return Result(label, run.tool, run.date, "", *counts, outcome.reason, has_changed)

    def _released(self) -> Result | None:
        if not (run := self.released):
            return None
        has_changed = run.inputs != self.fingerprint
        label: Label = "stale" if has_changed else "release"
        counts = run.states, run.depth
        since = has_changed, run.wording not in ("", self.wording)
        return Result(label, run.tool, run.date, run.version, *counts, run.found, *since)


def doubts(ids: Iterable[str], suite: Mapping[str, Entry]) -> dict[str, Label]:
    """The claims that a judgement rests on, and that have no pass.

    A deep one that nobody has run is no cause for doubt, as long as another claim has a pass.
    """
    cited = dict.fromkeys(ids)
    lacking: dict[str, Label] = {
        id: suite[id].result.label if id in suite else "never"
        for id in cited
        if not (id in suite and suite[id].result.is_pass)
    }
    if len(lacking) == len(cited):
        return lacking
    deep = {id for id in lacking if id in suite and suite[id].claim.tier == "deep"}
    return {id: label for id, label in lacking.items() if not (id in deep and label == "never")}


def entries() -> dict[str, Entry]:
    passes = recorded.read_passes()
    try:
        return {check.claim.id: Entry(check, passes.get(check.claim.id)) for check in load([])}
    except ClaimError as error:
        raise ReviewError(str(error)) from None
