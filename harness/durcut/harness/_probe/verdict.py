"""What every kind of probe ends with: a history file, and a verdict that is not vacuous."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from durcut.checker import Result, Undecided

from .._nbd.errors import SetupError, cause
from .._record.logfile import LogFile
from .._tools.signals import until_signal
from .workload import Shape

PROBE_AGAIN = "remove that cause, and probe again"
CHECK_AGAIN = "give the history to `durcut check`, with a larger --timeout or --memory"


@dataclass(frozen=True)
class Outcome:
    """`history` is None where no file was asked for and none is needed as evidence."""

    result: Result
    seed: int
    history: Path | None


def chosen_seed(seed: int | None) -> int:
    return secrets.randbelow(1_000_000) if seed is None else seed


def judged(
    judge: Callable[[LogFile], Coroutine[Any, Any, Result]],
    name: str,
    seed: int,
    output: Path | None,
    *,
    overwrite: bool,
) -> Outcome:
    """Raises `SetupError` and `Interrupted`. Call it from the main thread."""
    path = output or _temporary_file()
    keep = output is not None
    try:
        with LogFile(path, overwrite=overwrite) as file:
            if not path.is_file():
                raise SetupError(f"{path} is not a regular file, and the history must be read back")
            result = asyncio.run(until_signal(judge(file)))
        keep = keep or not result
        if keep:
            return Outcome(result, seed, path)
        return Outcome(replace(result, file=name), seed, None)
    finally:
        if not keep:
            path.unlink(missing_ok=True)


def doubted(result: Result, reason: str | None) -> Result:
    """A pass that is in doubt is undecided. A violation stands."""
    if result.undecided:
        return replace(result, undecided=replace(result.undecided, advice=CHECK_AGAIN))
    if not (reason and result):
        return result
    undecided = Undecided(None, reason, PROBE_AGAIN)
    return replace(result, verdict="undecided", undecided=undecided, other_models={})


def vacuity(shape: Shape, result: Result) -> str | None:
    if not result.tested.crashes:
        return "there was no crash"
    if not (shape.flush or shape.fua):
        return "the server offers neither flush nor FUA, so no write is ever durable"
    if not result.tested.durable_writes_read_back:
        return "no durable write was read back after a crash"
    return None


def _temporary_file() -> Path:
    try:
        descriptor, name = tempfile.mkstemp(prefix="durcut-probe-", suffix=".jsonl")
    except OSError as error:
        raise SetupError(f"cannot make a temporary file: {cause(error)}") from None
    os.close(descriptor)
    return Path(name)
