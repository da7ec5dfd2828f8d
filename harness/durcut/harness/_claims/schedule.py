"""Runs claims side by side, within the machine's cores and memory."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import psutil

from durcut.harness._claims import latest
from durcut.harness._claims.claim import Check, Claim
from durcut.harness._claims.settle import Options, Report, settle
from durcut.harness._claims.siblings import unrefuted
from durcut.harness._tools import process


def run_all(
    selected: Sequence[Check],
    loaded: Sequence[Check],
    options: Options,
    on_running: Callable[[list[Claim]], None],
    on_report: Callable[[Report], None],
) -> list[Report]:
    """Reports in the order of `selected`. Whatever is raised, no tool is left running."""
    cores, memory = process.cores(), psutil.virtual_memory().available >> 20
    waiting = sorted(selected, key=_size, reverse=True)
    quick: Future[Report] | None = None
    running: dict[Future[Report], Check] = {}
    reports: dict[Check, Report] = {}
    cancelled = threading.Event()

    def fits(check: Check) -> bool:
        together = [check, *running.values()]
        return not running or (
            sum(each.cores for each in together) <= cores
            and sum(each.memory for each in together) <= memory
        )

    def start(check: Check) -> Future[Report]:
        waiting.remove(check)
        future = pool.submit(settle, check, options, cancelled)
        running[future] = check
        return future

    with ThreadPoolExecutor(cores) as pool:
        try:
            while waiting or running:
                # One core takes the quickest claims, so that results come from the start. The
                # others take the longest, so that none of those is left to run alone at the end.
                if waiting and quick not in running and fits(waiting[-1]):
                    quick = start(waiting[-1])
                for check in list(waiting):
                    if len(running) < cores and fits(check):
                        start(check)
                on_running([check.claim for check in running.values()])
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    check = running.pop(done)
                    reports[check] = _with_sibling_warning(done.result(), check, loaded)
                    on_report(reports[check])
        finally:
            cancelled.set()
    return [reports[check] for check in selected]


def _size(check: Check) -> tuple[int, float]:
    seconds = latest.seconds(check.claim)
    if seconds is None:  # a full search outlasts one that stops at a counterexample
        seconds = check.usual_seconds * (3 if check.claim.expect == "holds" else 1)
    return check.cores, seconds


def _with_sibling_warning(report: Report, check: Check, loaded: Sequence[Check]) -> Report:
    if report.outcome.status == "passed" and (names := unrefuted(check, loaded)):
        return report.warning(f"no refuted claim shows that {', '.join(names)} can break")
    return report
