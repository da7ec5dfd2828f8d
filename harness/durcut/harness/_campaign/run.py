"""Hands a campaign's jobs out in batches, and sums up what comes back."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from importlib.metadata import version

from .._nbd.errors import SetupError
from .campaign import Campaign, Finding
from .ledger import Ledger
from .workers import Workers

_BATCHES_PER_WORKER = 4  # handed out at a time, so that a worker that joins late has work
_RESUME = "the same command resumes it"


@dataclass(frozen=True)
class Summary:
    passed: int
    failed: list[Finding]
    undecided: list[Finding]
    counts: dict[str, int]
    doubt: str

    @property
    def verdict(self) -> str:
        return (
            "violation" if self.failed else "undecided" if self.undecided or self.doubt else "holds"
        )


def summarize(campaign: Campaign, findings: Sequence[Finding]) -> Summary:
    counts: Counter[str] = Counter()
    for finding in findings:
        counts.update(finding.counts)
    passed, failed, undecided = (
        [finding for finding in findings if finding.verdict == verdict]
        for verdict in ("passed", "failed", "undecided")
    )
    doubt = "" if failed or undecided else campaign.doubt(counts)
    return Summary(len(passed), failed, undecided, dict(counts), doubt)


def run(
    campaign: Campaign,
    jobs: Sequence[int],
    workers: Workers,
    ledger: Ledger,
    on_findings: Callable[[list[Finding]], None],
) -> Summary:
    """Runs the jobs that the ledger has not settled. Raises `SetupError`."""
    left = [job for job in jobs if not ledger.is_settled(job)]
    size = max(1, min(campaign.batch, len(left) // workers.count))
    batches = (left[at : at + size] for at in range(0, len(left), size))
    running: dict[Future[list[Finding]], list[int]] = {}
    release = version("durcut")
    while True:
        room = workers.count * _BATCHES_PER_WORKER - len(running)
        for batch in itertools.islice(batches, room):
            running[workers.executor.submit(_work, release, campaign, batch)] = batch
        if not running:
            return summarize(campaign, [ledger.findings[job] for job in jobs])
        for done in wait(running, return_when=FIRST_COMPLETED).done:
            findings = _collect(done, running.pop(done), workers)
            ledger.add(findings)
            on_findings(findings)


def _work(release: str, campaign: Campaign, jobs: list[int]) -> list[Finding]:
    if version("durcut") != release:
        raise SetupError(f"a worker has durcut {version('durcut')}, and this is {release}")
    return campaign.run(jobs)


def _collect(done: Future[list[Finding]], jobs: list[int], workers: Workers) -> list[Finding]:
    try:
        return done.result()
    except workers.deaths:
        return [Finding(job, "undecided", summary="each worker that ran it died") for job in jobs]
    except BrokenProcessPool:
        raise SetupError(f"a worker has died, and the campaign with it; {_RESUME}") from None
    except CancelledError:
        raise SetupError(f"the scheduler has gone, and the campaign with it; {_RESUME}") from None
