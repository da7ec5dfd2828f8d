"""Runs claims side by side, within the machine's cores and memory."""

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import psutil

from durcut.harness._claims import cache
from durcut.harness._claims.claim import Check, Claim
from durcut.harness._claims.settle import Options, Report, settle
from durcut.harness._claims.siblings import unrefuted


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(
    selected: Sequence[Check],
    loaded: Sequence[Check],
    options: Options,
    on_running: Callable[[list[Claim]], None],
    on_report: Callable[[Report], None],
) -> list[Report]:
    """Reports in the order of `selected`. Whatever is raised, no tool is left running."""
    cores, memory = _cores(), psutil.virtual_memory().available >> 20
    waiting = sorted(selected, key=_size, reverse=True)  # small ones fill the gaps at the end
    running: dict[Future[Report], Check] = {}
    reports: dict[Check, Report] = {}
    cancelled = threading.Event()

    def fits(check: Check) -> bool:
        together = [check, *running.values()]
        return not running or (
            sum(each.cores for each in together) <= cores
            and sum(each.memory for each in together) <= memory
        )

    with ThreadPoolExecutor(cores) as pool:
        try:
            while waiting or running:
                for check in list(waiting):
                    if fits(check):
                        waiting.remove(check)
                        running[pool.submit(settle, check, options, cancelled)] = check
                on_running([check.claim for check in running.values()])
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    check = running.pop(done)
                    reports[check] = _with_sibling_warning(done.result(), check, loaded)
                    on_report(reports[check])
        finally:
            cancelled.set()
    return [reports[check] for check in selected]


def _size(check: Check) -> tuple[int, float, bool]:
    # With no past run to go by, a full search outlasts one that stops at a counterexample.
    seconds = cache.last_duration(check.claim)
    return check.cores, math.inf if seconds is None else seconds, check.claim.expect == "holds"


def _with_sibling_warning(report: Report, check: Check, loaded: Sequence[Check]) -> Report:
    if report.outcome.status == "passed" and (names := unrefuted(check, loaded)):
        return report.warning(f"no refuted claim shows that {', '.join(names)} can break")
    return report
