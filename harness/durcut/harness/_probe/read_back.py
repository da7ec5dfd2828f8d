"""The second half of a manual probe: read the disk, and judge it by the log. It writes nothing.

The last lines of the log died with the machine. Losing an answer only weakens a promise. Losing a
request leaves data that the log cannot explain, so a sector that holds such data is not judged.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from durcut.checker import HistoryError, Result, check

from .._nbd.errors import SetupError
from .._record.journal import ZERO, Journal
from .._record.logfile import Line, LogFile
from .campaign import Stalled
from .manual_log import STOPPED, ManualLog, boot_id
from .payload import Payloads, write_named
from .session import (
    CLOSING_SECONDS,
    DISK_PATIENCE,
    STRANGER,
    Session,
    refuse_another_device,
    require_fit,
)
from .settings import Settings
from .target import Target
from .verdict import Outcome, doubted, judged, vacuity

# A pass says nothing of a cache that holds fewer writes than the log lacks.
MOST_UNLOGGED = 64


def read_back(
    name: str,
    log_file: str,
    output: Path | None = None,
    *,
    patience: float = DISK_PATIENCE,
    overwrite: bool = False,
    on_disk: Callable[[Settings], None] = lambda _: None,
) -> Outcome:
    """Raises `SetupError` and `Interrupted`. Call it from the main thread."""
    with suppress(OSError):
        if output and os.path.samefile(output, log_file):
            raise SetupError(f"the history cannot go to {log_file}, the log that it is made from")
    log = ManualLog.read(log_file)
    manifest = log.manifest
    if os.path.isdir(name) and not manifest.scratch:
        raise SetupError(f"{name} is a folder, and {log_file} is not the log of a scratch file")
    target = replace(Target.named(name), buffered=manifest.buffered, scratch=manifest.scratch)
    target.refuse_as_output(output)

    async def judge(file: LogFile) -> Result:
        disk, settings = await target.open_to_read(patience)
        reading, trouble = _Reading(log, file), None
        try:
            on_disk(settings)
            require_fit(disk, settings, manifest.shape)
            events = log.events()
            while some := list(itertools.islice(events, 1000)):
                file.append(some)
            journal = Journal(reading, name=reading.payloads.name)
            journal.crash()
            session = Session(disk, manifest.shape, journal, reading.payloads, patience)
            await session.read(manifest.windows)
            if not reading.payloads.recognised:
                refuse_another_device(settings, manifest.serial)
        except Stalled as stalled:
            trouble = str(stalled)
        finally:
            await disk.release(CLOSING_SECONDS)
        try:
            result = check(file.path)
        except HistoryError as error:
            raise SetupError(f"{log_file} is damaged: {error.cause}") from None
        result = replace(result, warnings=tuple(reading.caveats(result, settings)))
        return doubted(result, trouble or reading.doubt(result))

    return judged(judge, name, manifest.seed, output, overwrite=overwrite)


class _Reading:
    """A log for the reads, in which a sector that must not be judged has no value."""

    def __init__(self, log: ManualLog, file: LogFile) -> None:
        self.payloads = Payloads(log.manifest.salt)
        self._log = log
        self._file = file
        self._unlogged = 0  # writes, at least
        self._foreign = False

    def append(self, lines: Iterable[Line]) -> None:
        self._file.append(self._censored(dict(line)) for line in lines if "durcut" not in line)

    def doubt(self, result: Result) -> str | None:
        if self._unlogged > MOST_UNLOGGED:
            return f"{self._lack()}, and those are the ones that a cache would lose"
        if self._foreign:
            return (
                "the disk holds data that is neither old nor the probe's: it is damaged, or it is "
                "another disk, or a write failed after the log's end"
            )
        if reason := vacuity(self._log.manifest.shape, result):
            return reason
        if not self._saw_crash(result):
            return (
                "nothing shows that there was a crash: the machine has not restarted, no request "
                "failed, and no unflushed write was lost"
            )
        return None

    def caveats(self, result: Result, settings: Settings) -> Iterator[str]:
        log = self._log
        if log.flaw:
            yield log.flaw
        if settings.serial and log.manifest.serial not in (None, settings.serial):
            yield f"the log is of serial {log.manifest.serial}, and the disk is {settings.serial}"
        if log.writes and not self.payloads.recognised:
            yield STRANGER
        if not result or self.doubt(result):
            return
        if self._unlogged:
            yield f"{self._lack()}, which went untested"
        if log.ending == STOPPED:
            yield "the writes had stopped before the crash, so a cache had time to drain"
        if not result.tested.unflushed_writes_lost:
            yield (
                "flush went untested: the crash lost no unflushed write, so the disk has no "
                "volatile cache, or the crash did not reach it"
            )

    def _saw_crash(self, result: Result) -> bool:
        has_restarted = self._log.manifest.boot != boot_id()
        went_down = self._log.ending not in (None, STOPPED)
        return has_restarted or went_down or result.tested.unflushed_writes_lost > 0

    def _lack(self) -> str:
        return f"the log ends early: it lacks {self._unlogged:,} or more of the last writes"

    def _censored(self, line: dict[str, Any]) -> Line:
        if "value" in line:
            line["value"] = self._judgeable(line["value"])
        if "values" in line:
            line["values"] = [self._judgeable(value) for value in line["values"]]
        return line

    def _judgeable(self, value: str) -> str | None:
        log = self._log
        if (write := write_named(value)) is not None:
            self._unlogged = max(self._unlogged, write - log.writes)
            return value if write <= log.writes else None
        # A write that fails may leave anything, and one may have failed beyond the log's end.
        if log.ending is None and value != ZERO and value not in log.found:
            self._foreign |= log.writes > 0
            return None
        return value
