"""Runs a checker as a whole process, and takes its time, its memory and its verdict."""

import json
import math
import os
import resource
import signal
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any


class BenchError(Exception):
    """The benchmark could not run, or a checker gave a wrong answer."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: int
    processor_seconds: int | None = None


@dataclass(frozen=True)
class Measurement:
    """If a limit stopped the run, `report` is empty and the figures are lower bounds."""

    seconds: float
    peak_bytes: float
    report: dict[str, Any]
    stopped_by: str | None = None
    check_seconds: float | None = None


def measure(command: Sequence[str | Path], runs: int, limits: Limits) -> Measurement:
    """The median of each figure. A run that meets a limit is not repeated."""
    samples: list[Measurement] = []
    for _ in range(runs):
        sample = _run_once(command, limits)
        if sample.stopped_by:
            return sample
        samples.append(sample)
    if len({sample.report["verdict"] for sample in samples}) > 1:
        raise BenchError(f"{command[0]} changed its verdict between runs")
    return replace(
        samples[0],
        seconds=statistics.median(sample.seconds for sample in samples),
        peak_bytes=statistics.median(sample.peak_bytes for sample in samples),
        check_seconds=statistics.median(sample.report["check_seconds"] for sample in samples),
    )


def _run_once(command: Sequence[str | Path], limits: Limits) -> Measurement:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        # Not RLIMIT_AS: Go reserves far more address space than it uses.
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (limits.memory_bytes,) * 2)
        if limits.processor_seconds:
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (limits.processor_seconds,) * 2)
        timer = threading.Timer(limits.seconds, os.kill, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            # The child is reaped only once the timer is gone, so its pid cannot be reused first.
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            timer.join()
            os.kill(process.pid, signal.SIGKILL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        printed, complaint = output.read(), errors.read()

    # A child inherits this script's own peak, about 25 MB, so no figure is lower than that.
    peak_bytes = usage.ru_maxrss * 1024
    # The kernel enforces the limit on processor time by its ticks, which are not exact.
    is_spent = usage.ru_utime + usage.ru_stime >= (limits.processor_seconds or math.inf) / 2
    if process.returncode == -signal.SIGKILL and (seconds >= limits.seconds or is_spent):
        return Measurement(seconds, peak_bytes, {}, "time")
    if any(sign in complaint for sign in ("out of memory", "cannot allocate", "allocation of")):
        return Measurement(seconds, peak_bytes, {}, "memory")
    if process.returncode not in (0, 1) or not printed:
        raise BenchError(
            f"{command[0]} ended with status {process.returncode}:\n{printed}{complaint[:2000]}"
        )
    return Measurement(seconds, peak_bytes, json.loads(printed))
